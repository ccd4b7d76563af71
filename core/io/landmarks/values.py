"""What a file's numbers mean: which are missing, whether the third is a confidence, and whether they are pixels."""

from __future__ import annotations

import numpy as np

from ...errors import InputError
from .detections import ONLY_3D, Facts

MIN_CONFIDENCE = 0.1
"""Below this, a detector's point is a guess."""

_OCCLUDED_WEIGHT = 0.7
_SAMPLE = 20_000


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: max(1, len(values) // _SAMPLE)]


def given_points(values: np.ndarray) -> np.ndarray:
    """(D, N) false for NaN, (0, 0), and equal negative whole numbers such as (−1, −1)."""
    x, y = values[..., 0], values[..., 1]
    marker = (x == y) & (x <= 0)
    marker[marker] = x[marker] == x[marker].round()
    return np.isfinite(x) & np.isfinite(y) & ~marker


def _is_depth(points: np.ndarray, third: np.ndarray) -> bool:
    """Whether an unnamed third value is a depth. Confidences are never negative, and only AlphaPose's pass 1 far."""
    known = third[np.isfinite(third)]
    if not known.size or np.isin(known, (-1, 0, 1, 2)).all():
        return False
    in_pixels = np.abs(points).max() > 20
    return bool((known < 0).mean() > 0.05 or (known > (10 if in_pixels else 1.5)).mean() > 0.05)


def _as_weights(scores: np.ndarray) -> np.ndarray:
    known = scores[np.isfinite(scores)]
    if not (known > 0).any():  # a column that the tool left empty
        return np.ones(len(scores))
    top = known.max()
    if top in (2, 3) and (known == known.round()).all():  # COCO's flags: 1 is labelled but covered
        return np.nan_to_num(np.where(scores == 1, _OCCLUDED_WEIGHT, scores.clip(0, 1)), nan=1.0)
    scale = 100 if 10 < top <= 100 else np.quantile(_sample(known), 0.9) if top > 1.5 else 1
    return np.nan_to_num(scores / max(scale, 1), nan=1.0).clip(0, 1)


def weigh(values: np.ndarray, facts: Facts) -> np.ndarray:
    """(D, N) weights from 0 to 1. Points in 3D, and in no picture, are refused."""
    given = given_points(values)
    weights = np.zeros(given.shape)
    if not given.any():
        return weights
    third, points = values[..., 2][given], _sample(values)[_sample(given)][:, :2]
    if not points.size:
        points = values[given][:, :2]
    is_depth = not facts.scored and _is_depth(points, _sample(third))
    weights[given] = 1 if is_depth else _as_weights(third)
    if is_depth or facts.has_depth:
        trusted = _sample(values)[_sample(weights) >= 0.5][:, :2] if (_sample(weights) >= 0.5).any() else points
        in_metres = np.abs(trusted).max() < 20 and not are_normalised(trusted, 1.5)
        if in_metres or (trusted < 0).mean(0).max() > 0.25:
            raise InputError(ONLY_3D)
    return weights


def are_normalised(points: np.ndarray, reach: float = 2.5) -> bool:
    """Whether points (M, 2) are fractions of the picture. Those guessed beyond its edge can be well over 1."""
    return bool(np.quantile(np.abs(_sample(points)), 0.75) < reach)
