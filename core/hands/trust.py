"""How much of a solved hand to believe. The rest relaxes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..body import rotations
from ..body.frames import Frames
from ..body.hand_skeleton import HAND_SIZE, MEAN_HAND, RELAXED_ANGLES
from .network import Shape
from .shaping import PART_OF_ANGLE, HandReading
from .sights import Arms

_PALM_ERRORS, _FINGER_ERRORS, _HAND_ERRORS = (0.5, 0.9), (0.17, 0.27), (0.21, 0.27)
"""In radians, the expected errors between which trust is lost: the palm's, one finger's, and all fingers' mean."""
_BLURRED = (0.02, 0.034)
"""In metres, likewise for how far its landmarks are off on average."""
_TINY = (50.0, 110.0)
"""In pixels a metre. Between these a hand is 9 to 20 pixels long, and its fingers come to be seen."""
_MOST_TWIST, _MOST_BEND = np.radians([135, 95])
"""Of a wrist, with room for an error of the forearm."""
_SIZES = (0.8, 1.25)
"""How small and how large a hand can be for its body."""
_ALONG = np.array([1.0, 0, 0])


@dataclass(frozen=True)
class Held(Frames):
    """One side's hand on its forearm."""

    turns: np.ndarray
    """(F, 4)"""
    angles: np.ndarray
    lengths: np.ndarray
    trust: np.ndarray
    """(F, 6) from 0 to 1, for the palm and each finger."""

    @classmethod
    def nowhere(cls, count: int) -> Held:
        parts = rotations.IDENTITY_WXYZ, RELAXED_ANGLES, MEAN_HAND, np.zeros(6)
        return cls(*(part[None].repeat(count, 0) for part in parts))

    @classmethod
    def on(cls, arms: Arms, shape: Shape, readings: Sequence[HandReading]) -> Held:
        turns = rotations.multiply(rotations.inverse(rotations.from_matrix(arms.forearms)), shape.palms)
        shares = np.array([each.proposal.shape.errors[:, 0] ** -2 for each in readings])
        sizes = [each.sight.distance / rotations.norm(each.proposal.middle) for each in readings]
        size = ((shares * sizes).sum(0) / shares.sum(0)).clip(*_SIZES) / (shape.lengths @ HAND_SIZE)
        return cls(_possible(turns), shape.angles, shape.lengths * size[:, None], trust(shape, readings))

    def put(self, rows: np.ndarray, found: Held) -> None:
        for name, values in vars(found).items():
            getattr(self, name)[rows] = values

    def relaxed(self) -> tuple[np.ndarray, np.ndarray]:
        """The angles and the lengths, as far as they are trusted."""
        angles = RELAXED_ANGLES + (self.angles - RELAXED_ANGLES) * self.trust[:, PART_OF_ANGLE]
        return angles, MEAN_HAND + (self.lengths - MEAN_HAND) * self.trust.max(1, keepdims=True)


def trust(shape: Shape, readings: Sequence[HandReading]) -> np.ndarray:
    """(F, 6). A finger that is hidden goes with the others, if they are clear."""
    palm, fingers = shape.errors[:, :1], shape.errors[:, 1:]
    together = np.interp(fingers.mean(1, keepdims=True), _HAND_ERRORS, (1, 0))
    parts = [np.interp(palm, _PALM_ERRORS, (1, 0)), np.maximum(np.interp(fingers, _FINGER_ERRORS, (1, 0)), together)]
    return np.hstack(parts) * np.max([*map(_clarity, readings)], 0)[:, None]


def _clarity(reading: HandReading) -> np.ndarray:
    weights, scale = reading.sight.landmarks.weights, reading.sight.camera.focal / reading.distance()
    noise = rotations.dot(weights, reading.proposal.noise) / np.maximum(weights.sum(1), 1e-9)
    return reading.sight.is_seen() * np.interp(noise, _BLURRED, (1, 0)) * np.interp(scale, _TINY, (0, 1))


def _possible(turns: np.ndarray) -> np.ndarray:
    """Within what a wrist can do."""
    twist = rotations.twist_angle(turns, _ALONG)[:, None]
    bend = rotations.to_rotvec(rotations.multiply(rotations.from_rotvec(-twist * _ALONG), turns))
    bend *= np.minimum(_MOST_BEND / np.maximum(rotations.norm(bend), 1e-9), 1)[:, None]
    twist = twist.clip(-_MOST_TWIST, _MOST_TWIST)
    return rotations.multiply(rotations.from_rotvec(twist * _ALONG), rotations.from_rotvec(bend))
