"""These points are here in the world."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..least_squares import squared
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State


@dataclass(frozen=True)
class PointTarget(Term):
    names: tuple[str, ...]
    targets: np.ndarray
    """(F, N, 3)"""
    weights: np.ndarray
    """(F, N, 3) one over the standard error along each axis, in metres."""

    @property
    def points(self) -> tuple[str, ...]:
        return self.names

    def bind(self, first: State) -> Evaluate:
        numbers, count = first.parameters.numbers(self.names), len(self.targets)
        directions = (self.weights[..., None] * np.eye(3)).reshape(count, -1, 3)

        def evaluate(state: State) -> Iterator[Block]:
            residual = ((state.points(numbers) - self.targets) * self.weights).reshape(count, -1)
            yield squared(residual, lambda: state.jacobian(numbers.repeat(3), directions))

        return evaluate
