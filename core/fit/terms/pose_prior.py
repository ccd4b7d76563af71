"""Stay near the start."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ...body.skeleton import BODY, IS_MARK, LENGTH_SPREAD, STATURE
from ..least_squares import squared
from ..linear import Block, Stencil
from ..problem import Evaluate, Term
from ..state import State

TURN_SPREAD = np.radians(BODY.per_bone(5, hips=2, spine=1.5, neck=3, clavicle=2, hand=12, thigh=3.5, foot=8, toe=8))
"""About how far the networks' bones are off, once their error in depth is left aside."""


@dataclass(frozen=True)
class PosePrior(Term):
    """Each spread is the change that costs 1."""

    turns: tuple[float, ...] = tuple(TURN_SPREAD)
    """For each bone, in radians."""
    lengths: float | tuple[float, ...] = 1.0
    """In standard deviations among adults: for all, or for each that is no mark."""
    spreads: Mapping[Any, float] = field(default_factory=dict)
    """For the other groups, or for (group, view), in their own units. One that is not named is free."""
    lasting: float = 0.0
    """In a clip, about how many frames an error of the start lasts. A correction then changes as slowly."""

    def bind(self, first: State) -> Evaluate:
        layout, weights = first.parameters, np.zeros_like(first.x)
        weights[:, layout.turns] = 1 / np.array(self.turns)[layout.turn_bones]
        for key, columns in layout.columns.items():
            of_group = self.spreads.get(key if isinstance(key, str) else key[0], np.inf)
            weights[:, columns] = 1 / self.spreads.get(key, of_group)
        if lengths := layout.columns.get("lengths"):
            size = first.motion.lengths @ STATURE
            weights[:, lengths] = 1 / (np.array(self.lengths) * LENGTH_SPREAD[~IS_MARK] * size[:, None])
        weights[:, layout.own :] /= np.sqrt(len(weights))
        bends, own = self.lasting**2 * weights[2:, : layout.own], slice(0, layout.own)

        def evaluate(state: State) -> Iterator[Block]:
            yield squared(state.x * weights, partial(Stencil, slice(None), (1,), weights))
            if self.lasting:
                yield squared(np.diff(state.x[:, own], 2, axis=0) * bends, partial(Stencil, own, (1, -2, 1), bends))

        return evaluate
