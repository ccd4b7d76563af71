"""Chooses other readings of a picture to offer."""

from __future__ import annotations

import numpy as np

from ...body import rotations
from ...body.solution import Solution
from ...body.vocabulary import SEGMENT_NAMES, both_sides

_CAN_FLIP = ~np.isin(SEGMENT_NAMES, both_sides("foot"))
_DRAWS = np.random.default_rng(0).random((20, len(SEGMENT_NAMES)))
_BOLDNESS = np.geomspace(1.5, 12, len(_DRAWS))[:, None]
"""Each draw divides the network's log odds by this, so that the last ones defy it often."""
_DISTINCT = 0.08
"""Two poses differ when some joint, seen from the pelvis, is this many metres apart."""
_UNLIKELY, _MISFIT = 0.04, 0.04
"""What a unit of log odds against a reading, and of the fit's cost, counts beside the log of its distance."""


def reversals(prices: np.ndarray) -> np.ndarray:
    """(F, C, K) the segments to reverse in each candidate: one alone, a few at random, or all of them.

    `prices` (F, K) is the log odds against reversing each.
    """
    fixed = np.vstack([np.diag(_CAN_FLIP)[_CAN_FLIP], _CAN_FLIP])
    drawn = _CAN_FLIP & (1 / (1 + np.exp(prices[:, None] / _BOLDNESS)) > _DRAWS)
    return np.concatenate([np.broadcast_to(fixed, (len(prices), *fixed.shape)), drawn], 1)


def most_telling(
    best: Solution, candidates: Solution, prices: np.ndarray, misfits: np.ndarray, wanted: int
) -> tuple[Solution, ...]:
    """Greedily, the candidates (F, C) that are far from those chosen before, and yet fit the picture and are likely."""

    def shapes(solution: Solution) -> np.ndarray:
        joints = solution.joints_in_view()
        return (joints - joints[:, :1]).reshape(len(best), -1, *joints.shape[1:])

    options, latest, rows = shapes(candidates), shapes(best), np.arange(len(best))
    log_chance = -_UNLIKELY * prices - _MISFIT * np.maximum(misfits, 0)
    farthest, mean = np.full(log_chance.shape, np.inf), np.full(log_chance.shape, np.inf)
    chosen = []
    for _ in range(min(wanted, log_chance.shape[1])):
        apart = rotations.norm(options - latest)
        farthest, mean = np.minimum(farthest, apart.max(-1)), np.minimum(mean, apart.mean(-1))
        if not (farthest > _DISTINCT).any():
            break
        pick = (log_chance + np.log(mean + 1e-9) + 100 * (farthest > _DISTINCT)).argmax(1)
        chosen.append(candidates[rows * log_chance.shape[1] + pick])
        latest = options[rows, pick][:, None]
    return tuple(chosen)
