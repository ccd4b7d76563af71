"""This joint is so far beyond the pelvis; this segment leans so far out of the picture."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...body import rotations
from ...body.vocabulary import JOINT_NAMES, SEGMENTS
from ..least_squares import squared
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State
from .rows import active, mixed_jacobian

_SPANS = np.array(
    [
        [JOINT_NAMES.index(name) for name in span]
        for span in [*((name, "pelvis") for name in JOINT_NAMES), *SEGMENTS.values()]
    ]
)
_SHARES = np.array([1, -1], np.float32)


@dataclass(frozen=True)
class DepthTarget(Term):
    """The residual is v · axis − depth − sine · |v|, for the vector v between two joints and the camera's axis."""

    depths: np.ndarray
    """(F, 18) of `JOINT_NAMES`, in metres; NaN where none is given."""
    sines: np.ndarray
    """(F, K) of each of `SEGMENTS`' angle towards the camera, or NaN."""
    tolerance: float = 0.002
    """In metres."""
    view: int = 0

    @property
    def points(self) -> tuple[str, ...]:
        return JOINT_NAMES

    def bind(self, first: State) -> Evaluate:
        given = np.concatenate([self.depths, self.sines], 1)
        weights = np.isfinite(given) / self.tolerance
        rows, numbers = active(weights), first.parameters.numbers(self.points)
        values, is_depth = np.where(weights, given, 0)[rows], rows[1] < len(JOINT_NAMES)
        depths, sines = values * is_depth, values * ~is_depth
        weights, spans, axis = weights[rows], _SPANS[rows[1]], first.cameras[self.view].rotation[:, None, 2]
        # The state has hips and head where they are marked, and an edit means the joints.
        marks = (first.points(numbers) - first.motion.joints())[rows[0][..., None], spans]

        def evaluate(state: State) -> Iterator[Block]:
            vectors = _SHARES @ (state.offsets[rows[0][..., None], numbers[spans]] - marks)
            residual = rotations.dot(vectors, axis) - depths - sines * rotations.norm(vectors)

            def jacobian() -> np.ndarray:
                directions = (axis - sines[..., None] * rotations.normalised(vectors)) * weights[..., None]
                return mixed_jacobian(state, numbers[spans], _SHARES, directions)

            yield squared(residual * weights, jacobian)

        return evaluate
