"""The way that a body moves its limbs says how fast it travels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..least_squares import cauchy, robust
from ..linear import Block, Stencil
from ..problem import Evaluate, Term
from ..state import State

_KERNEL = cauchy(2.5)
"""In standard errors: on a treadmill or on skates the gait is simply wrong."""


@dataclass(frozen=True)
class Gait(Term):
    steps: np.ndarray
    """(F, 3) how far the pelvis goes from each frame to the next."""
    weights: np.ndarray
    """(F,) one over the standard error of that, in metres."""

    def bind(self, first: State) -> Evaluate:
        columns, weights = first.parameters.columns["root"], self.weights[:-1, None]

        def evaluate(state: State) -> Iterator[Block]:
            residual = (np.diff(state.motion.root, axis=0) - self.steps[:-1]) * weights
            if len(residual):
                yield robust(residual[:, None], lambda by: Stencil(columns, (-1, 1), weights * by[:, 0]), _KERNEL)

        return evaluate
