"""This view saw these landmarks here."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...body.camera import pinhole_jacobian, project
from ...body.landmarks import Landmarks
from ..least_squares import cauchy, robust
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State


@dataclass(frozen=True)
class Reprojection(Term):
    """Under a pinhole camera."""

    landmarks: Landmarks
    errors: np.ndarray
    """(F, N) each one's standard error, in metres at the pelvis's depth."""
    outlier: float
    """The standard errors beyond which a landmark hardly pulls."""
    view: int = 0
    clock_slopes: np.ndarray | None = None
    """(F, N, 2, 2) how each landmark's pixels change with the offset and the rate of the camera's clock."""

    @property
    def points(self) -> tuple[str, ...]:
        return self.landmarks.names

    def bind(self, first: State) -> Evaluate:
        numbers, camera = first.parameters.numbers(self.points), first.cameras[self.view]
        per_metre = camera.focal[:, None] / camera.view(first.motion.root[:, None])[..., 2]
        precision = ((self.landmarks.weights > 0) / (self.errors * per_metre))[..., None]
        target, kernel = self.landmarks.points - camera.centre[:, None], cauchy(self.outlier)

        def evaluate(state: State) -> Iterator[Block]:
            camera = state.cameras[self.view]
            in_view = camera.view(state.points(numbers))
            pixels, clock = project(in_view, camera.focal), state.value(("camera_clock", self.view))
            slopes = None if clock is None else self.clock_slopes
            seen = target if clock is None or slopes is None else target + np.einsum("fnic,fc->fni", slopes, clock)

            def jacobian(factor: np.ndarray) -> np.ndarray:
                directions = pinhole_jacobian(in_view, camera.focal) * (precision * factor)[..., None]
                result = state.view_jacobian(self.view, numbers.repeat(2), directions.reshape(len(pixels), -1, 3))
                if zoom := state.parameters.columns.get(("camera_zoom", self.view)):
                    result[..., zoom] += (pixels * precision * factor).reshape(len(pixels), -1, 1)
                if slopes is not None:
                    columns = state.parameters.columns["camera_clock", self.view]
                    result[..., columns] = -(slopes * (precision * factor)[..., None]).reshape(len(pixels), -1, 2)
                return result

            yield robust((pixels - seen) * precision, jacobian, kernel)

        return evaluate
