"""A camera is where it is known to be."""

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
class CameraPlace(Term):
    """The fit may shift it a little on each frame, so that an error in the figure's place does not bend its limbs."""

    translation: np.ndarray
    """(F, 3) the camera's own."""
    across: float
    """The standard error across the line of sight, in metres."""
    along: float
    """The same along it, as a share of the distance."""
    view: int = 0

    def bind(self, first: State) -> Evaluate:
        columns = first.parameters.columns["camera_shift", self.view]
        sight = first.cameras[self.view].view(first.motion.root[:, None])[:, 0]
        errors = np.column_stack([self.along * rotations.norm(sight), np.full((len(sight), 2), self.across)])
        axes = rotations.frame(sight, np.array([1.0, 0, 0])).swapaxes(1, 2) / errors[..., None]
        jacobian = np.zeros((len(sight), 3, first.parameters.size), first.x.dtype)
        jacobian[..., columns], at_start = axes, first.cameras[self.view].translation - self.translation

        def evaluate(state: State) -> Iterator[Block]:
            shift = at_start + state.x[:, columns]
            yield squared(rotations.apply(axes, shift), lambda: jacobian)

        return evaluate
