"""What search and tracking ask of a detector."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from .mediapipe import networks
from .regions import Region
from .sighting import Sighting


class Detector(Protocol):
    def propose(self, picture: np.ndarray, view: Region, min_score: float, known: Sequence[Sighting]) -> list[Region]:
        """The region of each person in this view, but for the known ones, the likeliest first."""

    def measure(self, picture: np.ndarray, region: Region) -> Sighting:
        """The person who fills this region."""


DETECTOR: Detector = networks
