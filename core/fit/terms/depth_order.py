"""This segment points towards the camera, or away from it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...body import rotations
from ...body.vocabulary import JOINT_NAMES, SEGMENTS
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State
from .rows import shortfall

_LEAST_SINE = 0.12
"""A flip must show, so the segment leaves the picture's plane by at least this."""
_TOLERANCE = 0.005
"""In metres."""
_MIX = np.array([[(name == start) - (name == end) for name in JOINT_NAMES] for start, end in SEGMENTS.values()], "f")


def segment_sines(joints: np.ndarray) -> np.ndarray:
    """(F, K) how directly each segment points at the camera, for camera-space `JOINT_NAMES`."""
    return rotations.dot(rotations.normalised(_MIX @ joints), rotations.normalised(joints[:, :1]))


@dataclass(frozen=True)
class DepthOrder(Term):
    orders: np.ndarray
    """(F, K) for each of `SEGMENTS`: 1 towards, −1 away, or 0."""
    view: int = 0

    @property
    def points(self) -> tuple[str, ...]:
        return JOINT_NAMES

    def bind(self, first: State) -> Evaluate:
        numbers, camera = first.parameters.numbers(self.points), first.cameras[self.view]
        rays = rotations.normalised(camera.view(first.motion.root[:, None])) @ camera.rotation * self.orders[..., None]

        def evaluate(state: State) -> Iterator[Block]:
            segments = _MIX @ state.offsets[:, numbers]
            short = _LEAST_SINE * rotations.norm(segments) * np.abs(self.orders) - rotations.dot(segments, rays)
            way_out = rays - _LEAST_SINE * rotations.normalised(segments)
            return shortfall(state, numbers, _MIX, np.maximum(short, 0) / _TOLERANCE, way_out / _TOLERANCE)

        return evaluate
