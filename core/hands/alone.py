"""A hand that is seen without its body. A body at rest stands in, and the camera goes where it sees that hand so."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.hand_skeleton import from_angles
from ..body.hands import MIRRORS, Hands
from ..body.landmarks import Landmarks
from ..body.motion import Motion
from ..body.placement import lowest_height
from ..body.skeleton import ARMS
from ..body.solution import Hints, Solution
from ..body.views import repeated
from ..sequence.shot_by_shot import between
from ..sequence.smoothing import moving_mean
from .clips import bridged, followed
from .coding import UNIT
from .shaping import HandReading, fitted, read_near
from .sights import Sight, mirrored
from .solve import start_shape
from .trust import Held, trust

_USUAL_DISTANCE = 0.7
"""In metres. It gives the perspective where the lens is not known."""
_LEAST_POINTS = 4
_STEADYING = 3


def _lens(landmarks: Landmarks, hints: Hints) -> Camera:
    if hints.camera is not None and hints.focal is None:
        last = repeated(hints.camera, len(landmarks))
        return Camera.at_origin(last.focal, last.centre)
    spread = np.max([landmarks.hand(side).centre_and_spread()[1] for side in ("left", "right")], 0)
    if landmarks.is_sequence:
        spread = np.full(len(spread), np.median(spread[landmarks.solvable()]))
    # The picture may be cut from a larger one, so a lens that is only guessed looks straight at the hand.
    if hints.focal is None:
        return Camera.at_origin(spread * _USUAL_DISTANCE / UNIT, replace(landmarks, image_size=None).principal_point())
    return Camera.at_origin(np.full(len(spread), hints.focal), landmarks.principal_point())


def _in_view(landmarks: Landmarks, camera: Camera, side: int, hints: Hints) -> tuple[Held, np.ndarray, np.ndarray]:
    """One side's hand, held by the camera; its wrist (F, 3); and the rows that have it."""
    sight = Sight.of(landmarks, camera, side, None)
    sight = sight.masked((sight.landmarks.weights > 0).sum(1, keepdims=True) >= _LEAST_POINTS)
    held, wrists, known = Held.nowhere(len(sight)), np.tile((0.0, 0.0, 1.0), (len(sight), 1)), sight.is_seen()
    if landmarks.is_sequence and (found := followed([sight], hints)):
        shape, (reading,) = found.shape, found.readings
        held = bridged(Held(shape.palms, shape.angles, shape.lengths, trust(shape, [reading])), found, sight)
        places = np.interp(landmarks.frames, landmarks.frames[found.rows], np.arange(len(shape)))
        wrists = between(
            moving_mean(reading.proposal.camera(reading.sight, shape.points()).translation, _STEADYING), places
        )
        turns = between(rotations.continuous(shape.palms), places)
        return replace(held, turns=rotations.normalised(turns)), wrists, np.ones(len(sight), bool)
    if len(rows := np.flatnonzero(known)):
        if hints.start is not None and hints.start.hands is not None and hints.camera is not None:
            start = hints.start[rows % len(hints.start)].moved(hints.camera[rows % len(hints.camera)].rotation)
            last, is_known = start_shape(start)
            half = slice(side * len(rows), (side + 1) * len(rows))
            readings, shape = read_near([sight[rows]], last[half], is_known[half])
        else:
            readings = [HandReading.of(sight[rows])]
            shape = readings[0].proposal.shape
        shape, wrists[rows] = fitted(shape, readings, hints.fidelity)
        held.put(rows, Held(shape.palms, shape.angles, shape.lengths, trust(shape, readings)))
    return held, wrists, known | (landmarks.is_sequence and known.any())


def solve_alone(landmarks: Landmarks, hints: Hints) -> Solution:
    """The body holds the hand that has the most points. A second one keeps its place beside that."""
    count, lens, every = len(landmarks), _lens(landmarks, hints), np.arange(len(landmarks))
    sides, found_wrists, found_known = zip(*(_in_view(landmarks, lens, side, hints) for side in (0, 1)), strict=True)
    wrists, known = np.stack(found_wrists, 1) * MIRRORS, np.column_stack(found_known)
    palms = np.stack([rotations.to_matrix(mirrored(held.turns, side)) for side, held in enumerate(sides)], 1)
    seen = np.column_stack([landmarks.hand(side).weights.sum(1) for side in ("left", "right")]) * known
    main = (seen.sum(0) + 0 * seen if landmarks.is_sequence else seen).argmax(1)
    body = Motion.rest(count)
    body = body.moved(np.eye(3), -lowest_height(body[0]) * np.array([0, 0, 1]))
    at_rest = body[0].bone_heads()[0, ARMS[:, 2]]
    rotation = palms[every, main]
    translation = wrists[every, main] - rotations.apply(rotation, at_rest[main])
    apart = None
    if known.all(1).any():
        shifts = (wrists - translation[:, None]) @ rotation - at_rest
        turns = rotation[:, None].swapaxes(2, 3) @ palms * (MIRRORS[:, :, None] * MIRRORS[:, None])
        apart = np.where(
            known[..., None, None], np.concatenate([turns, (shifts * MIRRORS)[..., None]], 3), np.eye(3, 4)
        )
    angles, lengths = (np.stack(part, 1) for part in zip(*(held.relaxed() for held in sides), strict=True))
    hands = Hands(from_angles(angles), known, lengths, np.ones(count, bool), apart)
    return Solution(replace(body, hands=hands), replace(lens, rotation=rotation, translation=translation))
