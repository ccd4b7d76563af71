"""Gives each hand to the arm that it is on. Scripts write hands in either order, and MediaPipe names them mirrored."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress

import numpy as np

from . import rotations
from .hand_skeleton import HAND_MARKS, OF_HANDS
from .landmarks import Landmarks
from .skeleton import SIDES, mirrored_name
from .vocabulary import both_sides

_NEARER, _APART = 3.0, 2.0
"""A hand is on the wrist that is this many times as near as the other, if that is so many of its spreads away."""
_KNUCKLES = both_sides("thumb", "index", "middle", "pinky")


def on_other_wrists(landmarks: Landmarks) -> np.ndarray:
    """(F,) where a hand is clearly on the other arm, and neither is nearer its own."""
    wrists, strays, stays = landmarks.named(both_sides("wrist")), [], []
    for number, side in enumerate(SIDES):
        hand = landmarks.named(HAND_MARKS[side])
        root, spread = hand.centre_and_spread()
        for point in (1, 0):  # the thumb's base, or better the hand's own wrist: its middle may lie over the other's
            root = np.where(hand.weights[:, point, None] > 0, hand.points[:, point], root)
        own, other = (rotations.norm(wrists.points[:, each] - root) for each in (number, 1 - number))
        is_seen = wrists.weights.all(1) & (spread > 0)
        strays.append(is_seen & (own > np.maximum(_NEARER * other, _APART * spread)))
        stays.append(is_seen & (own < other))
    return np.any(strays, 0) & ~np.any(stays, 0)


def with_hands_exchanged(landmarks: Landmarks, rows: np.ndarray) -> Landmarks:
    """On these rows (F,). The body's knuckles go along where they are the hands' own points."""
    chosen = landmarks[rows]
    own = chosen.points[:, [name in OF_HANDS for name in chosen.names]]
    knuckles = chosen.named(_KNUCKLES)
    is_own = (knuckles.points[:, :, None] == own[:, None]).all(-1).any(-1) & (knuckles.weights > 0)
    taken = {*compress(_KNUCKLES, is_own.any(0))}
    moving = OF_HANDS.intersection(landmarks.names) | taken
    moving |= {*map(mirrored_name, moving)}
    before = landmarks.named((*landmarks.names, *sorted(moving.difference(landmarks.names))))
    after = before.named(tuple(mirrored_name(name) if name in moving else name for name in before.names))
    depths = before.hand_depths
    return replace(
        before,
        points=np.where(rows[:, None, None], after.points, before.points),
        weights=np.where(rows[:, None], after.weights, before.weights),
        hand_depths=None if depths is None else np.where(rows[:, None, None], depths[:, ::-1], depths),
    )
