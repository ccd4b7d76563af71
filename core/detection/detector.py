"""What search and tracking ask of a detector."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from .hand_sighting import HandSighting
from .mediapipe import hand_networks, networks
from .regions import Region
from .sighting import Sighting


class Detector(Protocol):
    def propose(self, picture: np.ndarray, view: Region, min_score: float, known: Sequence[Sighting]) -> list[Region]:
        """The region of each person in this view, but for the known ones, the likeliest first."""

    def measure(self, picture: np.ndarray, region: Region) -> Sighting:
        """The person who fills this region."""


class HandDetector(Protocol):
    def propose_hands(self, picture: np.ndarray, view: Region, min_score: float, recoloured: bool) -> list[Region]:
        """The region of each hand in this view, the likeliest first. `recoloured` is for a dark or grey picture."""

    def frame_hand(self, picture: np.ndarray, rough: Region) -> Region:
        """The region of the hand that is somewhere in a rough one."""

    def measure_hand(self, picture: np.ndarray, region: Region) -> HandSighting:
        """The hand that fills this region."""


DETECTOR: Detector = networks
HAND_DETECTOR: HandDetector = hand_networks
