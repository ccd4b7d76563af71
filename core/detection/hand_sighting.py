"""One hand as the detector sees it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .regions import Region

_STEADY = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
"""The points that frame a hand: all but the last two of each finger, which move too much."""


def along_hand(wrist: np.ndarray, knuckles: np.ndarray, centre: np.ndarray, size: float, ahead: float) -> Region:
    """The square in which the fingers point up, moved towards them by the share `ahead` of its size."""
    x, y = knuckles - wrist
    angle = float(np.arctan2(x, -y))
    return Region(centre + ahead * size * np.array([np.sin(angle), -np.cos(angle)]), max(size, 1.0), angle)


@dataclass(frozen=True)
class HandSighting:
    points: np.ndarray
    """(21, 2) pixels."""
    depths: np.ndarray
    """(21,) how far each is beyond the wrist, in pixels."""
    presence: float
    """The probability that there is a hand."""
    rightness: float
    """The probability that it is a right one."""
    disagreement: np.ndarray | None = None
    """(21,) in pixels, how far several looks put each point from their mean."""

    @cached_property
    def region(self) -> Region:
        """Where to look for this hand next, as the network was trained to see it."""
        knuckles = (self.points[5] + 2 * self.points[9] + self.points[13]) / 4
        turned = along_hand(self.points[0], knuckles, self.points[0], 1, 0)
        steady = turned.from_picture(self.points[_STEADY])
        middle = turned.to_picture((steady.min(0) + steady.max(0)) / 2)
        size = 2 * float(np.ptp(steady, axis=0).max())
        return along_hand(self.points[0], knuckles, middle, size, 0.1 * np.ptp(steady[:, 1]) / max(size, 1e-9))

    @cached_property
    def spread(self) -> float:
        """In pixels, the root-mean-square distance of the points from their middle."""
        return max(float(np.sqrt(self.points.var(0).sum())), 1e-6)

    def apart_from(self, other: HandSighting) -> float:
        """In spreads."""
        return float(np.linalg.norm(self.points - other.points, axis=1).mean()) / max(self.spread, other.spread)
