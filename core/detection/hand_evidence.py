"""What the solver is told of hands: landmarks, how far to trust each, and a guess at their depths."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..body.hand_skeleton import HAND_MARKS, HAND_POINTS
from ..body.landmarks import Landmarks
from .hand_sighting import HandSighting

_ERROR_AT_FULL_WEIGHT = 0.0028
"""Metres along each axis. A point's weight is this over its typical error. The hand's network is trained on that."""
_LEAST_ERROR, _PIXELS_OFF, _IN_DOUBT = 0.004, 1.0, 0.025
"""The parts of that error: in metres at best, in pixels, and in metres for a presence of 0."""
_ONE_LOOK = 0.003
"""In metres, about what further looks would have disagreed by."""
_REGION = 0.24
"""In metres, the side of a hand's own square."""
_DEPTH_SCALE = 3.0
"""The network's depths are this many times too shallow."""
_OTHER_SIDE = 0.8
"""A hand that is this likely the other side's was read as its mirror image, in depth too."""
_LONGEST_SKIP, _BETWEEN = 0.11, 0.7
"""Frames that were skipped for this many seconds get the mean of their neighbours, with this share of the weight."""


def _of_one(hand: HandSighting | None, side: int, size: tuple[int, int]) -> np.ndarray:
    if hand is None:
        return np.zeros((len(HAND_POINTS), 4))
    metres = _REGION / hand.region.size
    disagreement = _ONE_LOOK if hand.disagreement is None else hand.disagreement * metres
    parts = _LEAST_ERROR, _PIXELS_OFF * metres, _IN_DOUBT * (1 - hand.presence), disagreement
    weights = _ERROR_AT_FULL_WEIGHT / np.sqrt(sum(part**2 for part in parts))
    is_inside = ((hand.points >= 0) & (hand.points <= size)).all(1)
    depths = _DEPTH_SCALE * (hand.depths - hand.depths.mean()) / hand.spread
    return np.column_stack([hand.points, weights * is_inside, depths * (abs(hand.rightness - side) < _OTHER_SIDE)])


def hand_evidence(hands: tuple[HandSighting | None, ...] | None, size: tuple[int, int] | None) -> np.ndarray:
    """(2, 21, 4) x, y, weight and depth. NaN where hands were not looked for."""
    if hands is None or size is None:
        return np.full((2, len(HAND_POINTS), 4), np.nan, np.float32)
    return np.array([_of_one(hand, side, size) for side, hand in enumerate(hands)], np.float32)


def _with_skips_filled(rows: np.ndarray, body: Landmarks) -> np.ndarray:
    is_skipped = np.isnan(rows[:, 0, 0, 0])
    looked, skipped = np.flatnonzero(~is_skipped), np.flatnonzero(is_skipped & body.weights.any(1))
    skipped = skipped[(skipped > looked.min(initial=len(rows))) & (skipped < looked.max(initial=0))]
    if body.fps and len(skipped):
        before, after = (looked[np.searchsorted(looked, skipped) + step] for step in (-1, 0))
        span = body.frames[after] - body.frames[before]
        share = ((body.frames[skipped] - body.frames[before]) / span)[:, None, None, None]
        rows[skipped] = rows[before] + share * (rows[after] - rows[before])
        weights = _BETWEEN * np.minimum(rows[before, ..., 2], rows[after, ..., 2])
        rows[skipped, ..., 2] = weights * (span / body.fps < _LONGEST_SKIP)[:, None, None]
    return np.nan_to_num(rows)


def with_hand_evidence(body: Landmarks, rows: np.ndarray) -> Landmarks:
    """From rows of `hand_evidence`. A hand that no row has gets no columns."""
    rows = _with_skips_filled(rows.astype(float), body)
    if not len(sides := np.flatnonzero(rows[..., 2].any((0, 2)))):
        return body
    names = tuple(name for side in sides for name in tuple(HAND_MARKS.values())[side])
    marks = rows[:, sides].reshape(len(rows), len(names), 4)
    return replace(
        body,
        names=body.names + names,
        points=np.hstack([body.points, marks[..., :2] * (marks[..., 2:3] > 0)]),
        weights=np.hstack([body.weights, marks[..., 2]]),
        hand_depths=rows[..., 3] * rows[..., 2].any(2, keepdims=True),
    )
