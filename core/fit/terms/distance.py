"""The figure's size in the picture says how far away it is."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..least_squares import squared
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State


@dataclass(frozen=True)
class Distance(Term):
    """Without it, limbs that turn out of the picture could be traded for a body that stands nearer."""

    depth: np.ndarray
    """(F,) the pelvis's, under the start's lens."""
    share: float
    """The standard error, as a share of the depth."""
    view: int = 0

    @property
    def points(self) -> tuple[str, ...]:
        return ("pelvis",)

    def bind(self, first: State) -> Evaluate:
        numbers, weight = first.parameters.numbers(self.points), 1 / (self.share * self.depth[:, None])

        def evaluate(state: State) -> Iterator[Block]:
            camera = state.cameras[self.view]
            scale = weight * (first.cameras[self.view].focal / camera.focal)[:, None]
            depth = camera.view(state.motion.root[:, None])[..., 2] * scale

            def jacobian() -> np.ndarray:
                result = state.view_jacobian(self.view, numbers, scale[..., None] * (0, 0, 1))
                if zoom := state.parameters.columns.get(("camera_zoom", self.view)):
                    result[..., zoom] -= depth[..., None]
                return result

            yield squared(depth - 1 / self.share, jacobian)

        return evaluate
