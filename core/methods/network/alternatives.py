"""Chooses other readings of a picture to offer."""

from __future__ import annotations

import numpy as np

from ...body import rotations
from ...body.solution import Solution
from ...body.vocabulary import SEGMENT_NAMES, both_sides

FLIPPABLE = np.flatnonzero(~np.isin(SEGMENT_NAMES, both_sides("foot")))
_DISTINCT = 0.08
"""Two poses differ when some joint, seen from the pelvis, is this many metres apart."""


def most_telling(best: Solution, candidates: Solution, log_chance: np.ndarray, wanted: int) -> tuple[Solution, ...]:
    """Greedily, the candidates that are both likely and far from those chosen before."""

    def shapes(solution: Solution) -> np.ndarray:
        joints = solution.joints_in_view()
        return (joints - joints[:, :1]).reshape(len(best), -1, *joints.shape[1:])

    options, latest, rows = shapes(candidates), shapes(best), np.arange(len(best))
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
