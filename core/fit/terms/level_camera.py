"""Cameras are held nearly level."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...body import rotations
from ..least_squares import squared
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State


@dataclass(frozen=True)
class LevelCamera(Term):
    up: np.ndarray
    """(F, 3) where the vertical is expected, in the camera's space."""
    roll: float
    pitch: float
    """The standard errors, in radians."""
    view: int = 0

    def bind(self, first: State) -> Evaluate:
        # Roll moves the vertical sideways in the picture, and pitch across that.
        axes = rotations.frame(self.up, np.array([1.0, 0, 0])).swapaxes(1, 2)[:, 1:] / [[self.roll], [self.pitch]]

        def evaluate(state: State) -> Iterator[Block]:
            rotation = state.cameras[self.view].rotation
            up = rotations.apply(rotation, state.up)

            def jacobian() -> np.ndarray:
                result = state.add_tilt(np.zeros((len(up), 2, state.parameters.size), state.x.dtype), axes @ rotation)
                return state.add_camera_turn(result, self.view, rotations.cross(up[:, None], axes))

            yield squared(rotations.apply(axes, up), jacobian)

        return evaluate
