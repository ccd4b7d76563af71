"""A drag on a figure that has fingers. Only what its markers can have changed is solved again."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.hand_skeleton import HAND_MARKS, OF_HANDS
from ..body.hands import Hands
from ..body.landmarks import Landmarks
from ..body.skeleton import ARMS, BONE_NAMES, SIDES
from ..body.solution import Solution
from ..hands.solve import with_hands
from .drag_targets import UNMOVED, Aims, moved_markers
from .request import Request

GUESSED = 0.45
"""The confidence of the markers that fill a hand of which the user has placed only some."""
_SLIGHT = np.radians(8)  # a forearm that turns no further leaves its wrist within its limits


def _keeps_shape(landmarks: Landmarks, aims: Aims, side: str) -> bool:
    """Whether a hand's markers have at most been shifted and turned together, as its wrist carries them."""
    hand = landmarks.named(HAND_MARKS[side])
    names = [name for name, weight in zip(hand.names, hand.weights[0], strict=True) if weight]
    if names != [name for name in hand.names if name in aims] or len(names) < 3:
        return False
    now, was = hand.points[0, hand.weights[0] > 0], np.array([aims[name][:2] for name in names])
    spans, old_spans = (rotations.norm(points[:, None] - points[:3]) for points in (now, was))
    return bool(np.abs(spans - old_spans).max() <= 10 * UNMOVED)


def _with_guesses(start: Solution, landmarks: Landmarks) -> Solution:
    """A hand whose markers were filled in starts from the pose that they show."""
    is_filled = [np.abs(landmarks.named(HAND_MARKS[side]).weights - GUESSED).min() < 1e-6 for side in SIDES]
    hands = start.motion.hands or Hands.unknown()
    return replace(start, motion=replace(start.motion, hands=replace(hands, known=hands.known | is_filled)))


def followed(request: Request, start: Solution, markers: Landmarks, aims: Aims) -> Solution:
    """As `request.follow`. The request has the landmarks to aim at; `markers` are where the user has put them."""
    moved, start = moved_markers(markers, aims), _with_guesses(start, markers)
    hands, hints = start.motion.hands, request.hints
    assert hands is not None
    only_fingers = moved and moved <= OF_HANDS
    body = start if only_fingers else replace(request, landmarks=request.landmarks.body()).follow(start)
    if moved.isdisjoint(OF_HANDS) and (held := _wrists_held(body, start, hints.locked)):
        return held
    hints = replace(hints, start=start.motion, camera=start.camera)
    motion = with_hands(replace(body.motion, hands=None), [(request.landmarks, body.camera)], hints)
    if (found := motion.hands) is not None:
        kept = hands.known[0] & [_keeps_shape(markers, aims, side) for side in SIDES]
        wxyz, lengths = found.wxyz.copy(), found.lengths.copy()
        wxyz[:, kept], lengths[:, kept] = hands.wxyz[:, kept], hands.lengths[:, kept]
        motion = replace(motion, hands=replace(found, wxyz=wxyz, lengths=lengths))
    return Solution(motion, body.camera)


def _wrists_held(body: Solution, start: Solution, locked: frozenset[str]) -> Solution | None:
    """The body with the hands turned as the camera saw them at the start. None if a forearm has turned far."""
    assert start.motion.hands is not None
    seen, now = (each.camera.rotation[0] @ each.motion.world_rotations()[0] for each in (start, body))
    sides = np.flatnonzero(start.motion.hands.known[0] & [BONE_NAMES[hand] not in locked for hand in ARMS[:, 2]])
    wxyz, (_, forearms, hands) = body.motion.wxyz.copy(), ARMS[sides].T
    wxyz[0, hands] = rotations.from_matrix(now[forearms].swapaxes(1, 2) @ seen[hands])
    if (rotations.angle_between(wxyz[0, hands], start.motion.wxyz[0, hands]) > _SLIGHT).any():
        return None
    return Solution(replace(body.motion, wxyz=wxyz, hands=start.motion.hands), body.camera)
