"""A planted part does not slide."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...body.surface import SUPPORT_POINTS
from ..least_squares import cauchy, robust
from ..linear import Block, Steps
from ..problem import Evaluate, Term
from ..state import State


@dataclass(frozen=True)
class Planted(Term):
    planted: np.ndarray
    """(F, K) from 0 to 1, how surely each support keeps still, on the floor or on anything else."""
    tolerance: float = 0.0008
    slip: float = 0.025
    """Both in metres a frame. A part that the rest moves faster than `slip` is let go."""
    drift: np.ndarray | None = None
    """(F, K, 3) places whose own steps do not count as sliding."""

    @property
    def points(self) -> tuple[str, ...]:
        return SUPPORT_POINTS

    def bind(self, first: State) -> Evaluate:
        held = np.minimum(self.planted[1:], self.planted[:-1])
        used = np.flatnonzero(held.any(0))
        numbers, weights = first.parameters.numbers(self.points)[used], held[:, used, None] / self.tolerance
        directions = np.tile(np.eye(3, dtype=np.float32), (len(self.planted), len(used), 1))
        drift, kernel = 0 if self.drift is None else self.drift[:, used], cauchy(self.slip / self.tolerance)

        def evaluate(state: State) -> Iterator[Block]:
            def jacobian(factor: np.ndarray) -> Steps:
                return Steps(state.jacobian(numbers.repeat(3), directions), (weights * factor)[..., 0].repeat(3, 1))

            if len(used):
                yield robust(np.diff(state.points(numbers) - drift, axis=0) * weights, jacobian, kernel)

        return evaluate
