"""The surfaces of these two parts meet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...body import rotations
from ...body.parts import PART_BONES, PART_NAMES, end_shares, nearest_places, part_ends
from ..least_squares import squared
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State
from .rows import active, mixed_jacobian

_EYE = np.eye(3, dtype=np.float32)


@dataclass(frozen=True)
class Touching(Term):
    """One residual for the gap between two capsules, which may slide, and three for the place on the second."""

    pairs: tuple[tuple[str, str], ...]
    weights: np.ndarray
    """(F, T) one over the gap's standard error, in metres."""
    reach: np.ndarray
    """(F, T) how far apart the parts' axes are when they touch."""
    sides: np.ndarray
    """(F, T, 3) the way from the second part to the first, in the second's axes. Its length is the place's weight."""
    along: np.ndarray
    """(F, T) how far along the second part; NaN is anywhere."""
    may_part: bool = False
    """The parts are only kept out of each other."""

    @property
    def points(self) -> tuple[str, ...]:
        return part_ends(*(part for pair in self.pairs for part in pair))

    def bind(self, first: State) -> Evaluate:
        rows = active(self.weights)
        numbers = first.parameters.numbers(self.points).reshape(-1, 4)[rows[1]]
        bones = PART_BONES[[PART_NAMES.index(other) for _, other in self.pairs]][rows[1]]
        weights, reach, count = self.weights[rows], self.reach[rows], len(self.weights)
        firmness, sides = rotations.norm(self.sides[rows]) * (weights > 0), rotations.normalised(self.sides[rows])

        def shares_of(ends: np.ndarray, along: np.ndarray | float = np.nan) -> np.ndarray:
            return end_shares(nearest_places(ends, along))

        held = shares_of(first.offsets[rows[0][..., None], numbers], self.along[rows])

        def evaluate(state: State) -> Iterator[Block]:
            ends = state.offsets[rows[0][..., None], numbers]
            shares = shares_of(ends)
            between = (shares[:, :, None] @ ends)[:, :, 0]
            gaps = rotations.norm(between) - reach
            pulls = weights * (gaps < 0) if self.may_part else weights
            apart = rotations.normalised(between) * pulls[..., None]
            yield squared(gaps * pulls, lambda: mixed_jacobian(state, numbers, shares, apart))
            if not firmness.any():
                return
            out = rotations.apply(state.world[rows[0], bones], sides * reach[..., None])
            axes = firmness[..., None, None] * _EYE

            def jacobian() -> np.ndarray:
                moves = mixed_jacobian(state, numbers.repeat(3, 1), held.repeat(3, 1), axes.reshape(count, -1, 3))
                torques = rotations.cross(out[:, :, None], axes).reshape(count, -1, 3)
                return moves - state.turn_jacobian(bones.repeat(3, 1), torques)

            yield squared(
                (((held[:, :, None] @ ends)[:, :, 0] - out) * firmness[..., None]).reshape(count, -1), jacobian
            )

        return evaluate
