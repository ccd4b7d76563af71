"""One person as the detector sees them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body.skeleton import SIDES, mirrored_name
from ..body.vocabulary import STICKS, both_sides
from .regions import Region

_PAIRS = "eye ear shoulder elbow wrist pinky index thumb hip knee ankle heel big_toe"
NAMES = ("nose", *(f"{side}_{part}" for part in _PAIRS.split() for side in SIDES))
POINT_NAMES = (*NAMES, "circle_centre", "circle_top")  # the last two frame the body

POINT_INDEX = {name: index for index, name in enumerate(POINT_NAMES)}
MIRRORED_POINTS = [POINT_INDEX[mirrored_name(name)] for name in POINT_NAMES]
LIMB_NAMES = both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
LIMB_POINTS = [POINT_INDEX[name] for name in LIMB_NAMES]

_MAIN_POINTS = [POINT_INDEX["nose"], *LIMB_POINTS]
_TRUNK = (("left_shoulder", "right_hip"), ("right_shoulder", "left_hip"))
_STICKS = [[POINT_INDEX[end] for end in stick] for stick in STICKS + _TRUNK if set(stick) <= set(POINT_NAMES)]


@dataclass(frozen=True)
class Sighting:
    """The arrays follow `POINT_NAMES`."""

    points: np.ndarray
    """(P, 2) pixels."""
    visibility: np.ndarray
    """(P,) the probability that nothing hides the point."""
    sharpness: np.ndarray
    """(P,) the height of the heatmap's peak, from 0 to 1: how sure the network is of the place."""
    inside: np.ndarray
    """(P,) whether the point lies in the picture."""
    presence: float
    """The probability that there is a person."""

    @cached_property
    def region(self) -> Region:
        """Where to look for this person next."""
        return Region.around_body(*self.points[-2:])

    @cached_property
    def quality(self) -> float:
        """The mean sharpness of the main points. Unlike `presence`, it is low when the network guesses."""
        sharpness = self.sharpness[_MAIN_POINTS][self.inside[_MAIN_POINTS]]
        return float(sharpness.sum()) / max(len(sharpness), 3) if self.presence >= 0.5 else 0.0

    def body_samples(self) -> np.ndarray:
        """(S, 2) pixels along the stick figure."""
        return (np.linspace((1, 0), (0, 1), 7) @ self.points[_STICKS]).reshape(-1, 2)

    def distance_to(self, pixel: np.ndarray) -> float:
        return float(np.linalg.norm(self.body_samples() - pixel, axis=1).min())

    @property
    def height(self) -> float:
        """About how many pixels tall the person would stand."""
        return 0.75 * self.region.size

    def gaps_to(self, other: Sighting) -> np.ndarray:
        """(13,) in heights: from the nose and each limb point to the other's, whichever side that calls left."""
        gaps = np.linalg.norm(self.points - np.stack([other.points, other.points[MIRRORED_POINTS]]), axis=-1)
        return gaps.min(0)[_MAIN_POINTS] / max(self.height, other.height)

    def apart_from(self, other: Sighting) -> float:
        return float(np.median(self.gaps_to(other)))

    def overlaps(self, other: Sighting) -> bool:
        """Whether the two share a face or several joints, or this one is drawn on the other's body."""
        gaps = self.gaps_to(other)
        off_body = np.median([other.distance_to(point) for point in self.points[_MAIN_POINTS]])
        return bool(gaps[0] < 0.03 or (gaps < 0.05).sum() >= 4 or off_body < 0.035 * min(self.height, other.height))
