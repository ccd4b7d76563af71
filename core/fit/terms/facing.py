"""This palm or sole lies against that surface."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...body import rotations
from ...body.vocabulary import both_sides
from ..least_squares import squared
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State
from .rows import active

WORLD = -1
_EYE = np.eye(3, dtype=np.float32)


@dataclass(frozen=True)
class Facing(Term):
    """The residual is the bone's upward axis less the surface's normal."""

    bones: tuple[tuple[int, int], ...]
    """A hand or foot, and the bone that carries the surface, or `WORLD`."""
    normals: np.ndarray
    """(F, T, 3) in that bone's axes. The length of each is its weight, one over radians."""

    @property
    def points(self) -> tuple[str, ...]:
        return both_sides("middle", "heel")

    def bind(self, first: State) -> Evaluate:
        rows = active(rotations.norm(self.normals) * self.normals.any(-1))
        normals, count = self.normals[rows], len(self.normals)
        bones, carriers = np.moveaxis(np.array(self.bones)[rows[1]], -1, 0)
        weights, is_carried = rotations.norm(normals)[..., None], (carriers != WORLD)[..., None]

        def evaluate(state: State) -> Iterator[Block]:
            up = state.world[rows[0], bones][..., 2] * weights
            carried = rotations.apply(state.world[rows[0], carriers], normals) * is_carried

            def jacobian() -> np.ndarray:
                own, other = (rotations.cross(each[:, :, None], _EYE).reshape(count, -1, 3) for each in (up, carried))
                return state.turn_jacobian(bones.repeat(3, 1), own) - state.turn_jacobian(carriers.repeat(3, 1), other)

            yield squared((up - carried - normals * ~is_carried).reshape(count, -1), jacobian)

        return evaluate
