"""What a file's numbers mean: which are missing, whether the third is a confidence, and whether they are pixels."""

from __future__ import annotations

import numpy as np

from ...errors import InputError
from .detections import ONLY_3D, Facts

MIN_CONFIDENCE = 0.1
"""Below this, a detector's point is a guess."""

OCCLUDED_WEIGHT = 0.7
_LARGEST_LOGIT = 40
_SAMPLE = 20_000


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: max(1, len(values) // _SAMPLE)]


def given_points(values: np.ndarray) -> np.ndarray:
    """(D, N) false for NaN, (0, 0), and equal negative whole numbers such as (−1, −1)."""
    x, y = values[..., 0], values[..., 1]
    marker = (x == y) & (x <= 0)
    marker[marker] = x[marker] == x[marker].round()
    return np.isfinite(x) & np.isfinite(y) & ~marker


def _are_logits(scores: np.ndarray) -> bool:
    """Most points are seen, so most logits are positive, where depths lie on both sides of the hips."""
    is_flag = np.isin(scores, (-1, 0, 1, 2, 3)).all()
    is_signed = scores.min() < -0.5 and 1.5 < np.abs(scores).max() < _LARGEST_LOGIT
    is_marker = scores.min() == -1 and (scores[scores < 0] == -1).all()
    return bool(is_signed and not is_flag and not is_marker and np.median(scores) > 0.4)


def _is_depth(points: np.ndarray, third: np.ndarray) -> bool:
    """Whether an unnamed third value is a depth, and no confidence, percentage or logit."""
    known = third[np.isfinite(third)]
    if not known.size or np.isin(known, (-1, 0, 1, 2)).all():
        return False
    in_pixels = np.abs(points).max() > 20
    in_picture = (points < 0).mean(0).max() < 0.25 and (in_pixels or are_normalised(points, 1.0))
    highest = 255 if (known % 1 == 0).all() else 100
    if in_picture and (_are_logits(known) or (((known >= 0) | (known == -1)).all() and known.max() <= highest)):
        return False
    return bool((known < 0).mean() > 0.05 or (known > (10 if in_pixels else 1.5)).mean() > 0.05)


def _is_rooted(values: np.ndarray) -> bool:
    """Whether one point is always at x = y = 0 but has a third value, and the rest lie around it, as in a 3D pose."""
    at_origin = ((values[..., :2] == 0).all(-1) & (values[..., 2] > 0)).all(0)
    return bool(at_origin.sum() == 1 and ((values[..., :2] < 0).mean((0, 1)) > 0.1).any())


def _as_weights(scores: np.ndarray, notes: list[str]) -> np.ndarray:
    known = scores[np.isfinite(scores)]
    if not (known > 0).any():  # a column that the tool left empty
        return np.ones(len(scores))
    top, high = known.max(), np.quantile(_sample(known), 0.9)
    if top in (2, 3) and (known == known.round()).all() and known.min() >= -1:  # COCO's: 1 is labelled but covered
        return np.nan_to_num(np.where(scores == 1, OCCLUDED_WEIGHT, scores.clip(0, 1)), nan=1.0)
    if _are_logits(known):
        notes.append("the scores were taken for logits")
        return np.nan_to_num(1 / (1 + np.exp(-scores)), nan=1.0)
    if is_percent := _LARGEST_LOGIT < high <= 100:
        notes.append("the scores were taken for percent")
    scale = 100 if is_percent else high if top > 1.5 else 1
    return np.nan_to_num(scores / max(scale, 1), nan=1.0).clip(0, 1)


def weigh(values: np.ndarray, facts: Facts, notes: list[str]) -> np.ndarray:
    """(D, N) weights from 0 to 1. Points in 3D, and in no picture, are refused."""
    given = given_points(values)
    weights = np.zeros(given.shape)
    if not given.any():
        return weights
    third, points = values[..., 2][given], _sample(values)[_sample(given)][:, :2]
    if not points.size:
        points = values[given][:, :2]
    is_depth = not facts.scored and _is_depth(points, _sample(third))
    weights[given] = 1 if is_depth else _as_weights(third, notes)
    if not facts.scored and _is_rooted(_sample(values)):
        raise InputError(ONLY_3D)
    if is_depth or facts.has_depth:
        trusted = _sample(values)[_sample(weights) >= 0.5][:, :2] if (_sample(weights) >= 0.5).any() else points
        in_metres = np.abs(trusted).max() < 20 and not are_normalised(trusted, 1.5)
        is_lifted = np.abs(trusted).max() < 20 and (values[:, 0, :2] == 0).all() and (trusted < 0).any()
        if in_metres or is_lifted or (trusted < 0).mean(0).max() > 0.25:
            raise InputError(ONLY_3D)
    return weights


def are_normalised(points: np.ndarray, reach: float = 2.5) -> bool:
    """Whether points (M, 2) are fractions of the picture. Those guessed beyond its edge can be well over 1."""
    return bool(np.quantile(np.abs(_sample(points)), 0.75) < reach)
