"""In the air, the centre of mass follows a parabola."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...body.placement import UP
from ...body.surface import MASS_SHARES
from ...body.vocabulary import JOINT_NAMES
from ..least_squares import squared
from ..linear import Block, Stencil
from ..problem import Evaluate, Term
from ..state import State


@dataclass(frozen=True)
class Flight(Term):
    """The centre of mass keeps the place in the body that it has at the start, which keeps the band narrow."""

    fall: np.ndarray
    """(F,) gravity in metres a frame squared, or 0 where the body is not in the air."""
    tolerance: float = 0.0005
    """In the same unit."""

    @property
    def points(self) -> tuple[str, ...]:
        return JOINT_NAMES

    def bind(self, first: State) -> Evaluate:
        columns, fall = first.parameters.columns["root"], self.fall[1:-1, None]
        centre, weights = (
            MASS_SHARES @ first.offsets[:, first.parameters.numbers(self.points)],
            (fall > 0) / self.tolerance,
        )

        def evaluate(state: State) -> Iterator[Block]:
            if fall.any():
                residual = (np.diff(state.motion.root + centre, 2, axis=0) + fall * UP) * weights
                yield squared(residual, lambda: Stencil(columns, (1, -2, 1), weights))

        return evaluate
