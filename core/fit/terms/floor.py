"""These parts rest on the floor, and no part is under it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...body.surface import SUPPORT_POINTS
from ..least_squares import cauchy
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State
from .rows import active

_ROUNDING = 0.002
"""In tolerances. A body starts with its lowest part just on the floor, where rounding must not decide."""
_SOLID = 2.5
"""Sinking in counts as this many times the same gap."""


@dataclass(frozen=True)
class Floor(Term):
    resting: np.ndarray
    """(F, K) from 0 to 1, how surely each support rests on it."""
    radii: np.ndarray
    """(F, K) how high each one's centre is when it does."""
    tolerance: float = 0.005
    """In metres."""
    reach: float = 0.06
    """A part that stays this many metres up, or more, is let go: it rests on a seat or a step."""
    is_solid: bool = True
    """If not, being under it counts as being over it does."""

    @property
    def points(self) -> tuple[str, ...]:
        return SUPPORT_POINTS

    def bind(self, first: State) -> Evaluate:
        numbers, kernel = first.parameters.numbers(self.points), cauchy(self.reach / self.tolerance)

        def evaluate(state: State) -> Iterator[Block]:
            heights = (state.heights(state.points(numbers)) - self.radii) / self.tolerance
            cost, weights = kernel(heights**2)
            is_under = (heights < _ROUNDING) & self.is_solid
            cost = np.where(is_under, (_SOLID * heights) ** 2, self.resting * cost)
            weights = np.where(is_under, _SOLID, np.sqrt(self.resting * weights))
            rows = active(weights)
            yield Block(
                cost.sum(1),
                (heights * weights)[rows],
                lambda: state.height_jacobian(numbers[rows[1]], weights[rows] / self.tolerance),
            )

        return evaluate
