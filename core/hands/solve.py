"""The entry to hands: gives a solved body its fingers, and turns its wrists."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..blas import one_thread
from ..body import rotations
from ..body.camera import Camera
from ..body.edits import OnFloor, Pin, Touch
from ..body.hand_skeleton import HAND_SIZE, from_angles, to_angles
from ..body.hands import Hands
from ..body.landmarks import Landmarks
from ..body.motion import Motion
from ..body.skeleton import ARMS, BONE_NAMES, SIDES
from ..body.solution import Hints, Solution
from ..body.surface import support_columns
from ..editing.table import row_finder
from ..sequence.smoothing import moving_mean, odd_window
from ..threads import in_chunks, mapped
from .clips import along_shot
from .network import Shape
from .shaping import agreed, fitted, read_near, read_together
from .sights import Arms, Sight, mirrored
from .trust import Held

SeenBy = tuple[Landmarks, Camera]

_CHUNK = 512
_LETTING_GO = 0.2
"""In seconds, how long a wrist takes to pass from the floor's hold to the picture's."""
_RESTING = np.reshape(support_columns("hand", "fingers"), (2, 2))


def start_shape(motion: Motion) -> tuple[Shape, np.ndarray]:
    """The left hands of a motion and then its right ones, and which of them are known."""
    hands, palms = motion.hands, np.concatenate([side.palms() for side in Arms.both(motion)])
    assert hands is not None
    wxyz, lengths, known = (np.concatenate(each.swapaxes(0, 1)) for each in (hands.wxyz, hands.lengths, hands.known))
    if hands.apart is not None:
        palms = rotations.multiply(palms, rotations.from_matrix(np.concatenate(hands.apart[..., :3].swapaxes(0, 1))))
    return Shape(palms, to_angles(wxyz), lengths / (lengths @ HAND_SIZE)[:, None], np.ones((len(palms), 6))), known


def _in_stills(motion: Motion, views: Sequence[SeenBy], hints: Hints) -> Held:
    """The left hands and then the right ones, in one batch."""
    arms = Arms.both(motion)
    sights = [Sight.concatenate([Sight.of(*view, side, arms[side]) for side in (0, 1)]) for view in views]
    result, rows = Held.nowhere(2 * len(motion)), np.flatnonzero(np.any([each.is_seen() for each in sights], 0))
    if not len(rows):
        return result
    sights = [sight[rows] for sight in sights] if len(rows) < len(result) else sights
    if hints.start is not None and hints.start.hands is not None:
        start = hints.start[np.arange(len(motion)) % len(hints.start)]
        if hints.camera is None:  # its world is another
            start = replace(motion, hands=start.hands)
        last, is_known = start_shape(start)
        readings, shape = read_near(sights, last[rows], is_known[rows])
    else:
        shape = agreed(readings := read_together(sights))
    result.put(rows, Held.on(Arms.concatenate(arms)[rows], fitted(shape, readings, hints.fidelity)[0], readings))
    return result


@one_thread()
def _in_clip(motion: Motion, views: Sequence[SeenBy], hints: Hints, shots: np.ndarray | None) -> list[Held]:
    cuts = [] if shots is None else (np.flatnonzero(np.diff(shots)) + 1).tolist()
    parts = [slice(*span) for span in pairwise([0, *cuts, len(motion)])]
    both = Arms.both(motion)

    def hand(side: int) -> Held:
        sights = [Sight.of(*view, side, both[side]) for view in views]
        return Held.concatenate([along_shot(both[side][p], [each[p] for each in sights], hints) for p in parts])

    return [*mapped(hand, (0, 1))]


def _kept_turns(landmarks: Landmarks, hints: Hints, contacts: np.ndarray | None) -> np.ndarray:
    """(F, 2) from 0 to 1: how much a wrist stays as the body has it, being locked, on the floor, or held by an edit."""
    kept = np.zeros((len(landmarks), 2)) if contacts is None else 1.0 * contacts[:, _RESTING].any(2)
    rows_of = row_finder(landmarks.frames)
    for side, hand in enumerate(ARMS[:, 2]):
        kept[:, side] += BONE_NAMES[hand] in hints.locked
        for edit in hints.edits:
            if isinstance(edit, Pin | OnFloor | Touch) and BONE_NAMES[hand] in vars(edit).values():
                kept[rows_of(edit), side] += not isinstance(edit, OnFloor) or edit.rests
    if landmarks.fps and landmarks.is_sequence and kept.any():
        window = odd_window(_LETTING_GO, landmarks.fps)
        kept = moving_mean(1.0 * (moving_mean(kept, window) > 1e-6), window)
    return kept.clip(max=1)


def with_hands(
    motion: Motion,
    views: Sequence[SeenBy],
    hints: Hints | None = None,
    contacts: np.ndarray | None = None,
    shots: np.ndarray | None = None,
) -> Motion:
    """Every view has a row for each of the motion's, and its camera is in the motion's world.

    The first view's landmarks say whether this is a clip. `contacts` and `shots` are a `Solution`'s.
    """
    hints, clock = hints or Hints(), views[0][0]
    views = [(replace(seen, frames=clock.frames, fps=clock.fps), camera) for seen, camera in views if seen.has_fingers]
    if not views or not hints.fingers:
        return motion
    known = np.column_stack([np.any([seen.shows_fingers(side) for seen, _ in views], 0) for side in SIDES])
    if not known.any():
        return motion
    if clock.is_sequence:
        known, sides = np.tile(known.any(0), (len(known), 1)), _in_clip(motion, views, hints, shots)
    else:
        parts = in_chunks(
            lambda rows: _in_stills(motion[rows], [(a[rows], b[rows]) for a, b in views], hints.of_rows(rows)),
            len(motion),
            _CHUNK,
        )
        halves = [(part[: len(part) // 2], part[len(part) // 2 :]) for part in parts]
        sides = [Held.concatenate(side) if len(side) > 1 else side[0] for side in zip(*halves, strict=True)]
    wxyz, kept = motion.wxyz.copy(), _kept_turns(clock, hints, contacts)
    for side, (held, hand) in enumerate(zip(sides, ARMS[:, 2], strict=True)):
        share = held.trust[:, :1] * (1 - kept[:, side, None])
        own, found = rotations.to_rotvec(np.stack([wxyz[:, hand], mirrored(held.turns, side)]))
        wxyz[:, hand] = np.where(share > 0, rotations.from_rotvec(own + share * (found - own)), wxyz[:, hand])
    angles, lengths = (np.stack(part, 1) for part in zip(*(held.relaxed() for held in sides), strict=True))
    return replace(motion, wxyz=wxyz, hands=Hands(from_angles(angles), known, lengths, np.zeros(len(motion), bool)))


def given_hands(solution: Solution, landmarks: Landmarks, hints: Hints) -> Solution:
    """`with_hands` for a solution from one view, and for its alternatives."""

    def one(each: Solution) -> Solution:
        return replace(
            each, motion=with_hands(each.motion, [(landmarks, each.camera)], hints, each.contacts, each.shots)
        )

    return solution.each(one)
