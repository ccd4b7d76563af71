"""A body that keeps still has its weight over what it rests on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...body import rotations
from ...body.surface import MASS_SHARES, SUPPORT_POINTS
from ...body.vocabulary import JOINT_NAMES
from ..least_squares import squared
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES])
_WIDTH = 0.035
"""In metres, how far a sole or a palm reaches beyond the centres of its spheres."""


def overhang(offsets: np.ndarray, resting: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How far (F,) the weight is outside the outline of the resting (F, K) supports, towards which direction (F, 3),
    and past which support (F,). `offsets` (F, K, 3) run along the floor from each support to the centre of mass."""
    beyond = np.where(resting[..., None], offsets @ _DIRECTIONS.T, np.inf)
    past = beyond.min(1)
    side, frames = past.argmax(1), np.arange(len(past))
    return past[frames, side] - _WIDTH, _DIRECTIONS[side], beyond[frames, :, side].argmin(1)


@dataclass(frozen=True)
class Balance(Term):
    resting: np.ndarray
    """(F, K) which supports carry the body."""
    weights: np.ndarray
    """(F,) one over the standard error in metres."""

    @property
    def points(self) -> tuple[str, ...]:
        return (*JOINT_NAMES, *SUPPORT_POINTS)

    def bind(self, first: State) -> Evaluate:
        joints, supports = first.parameters.numbers(JOINT_NAMES), first.parameters.numbers(SUPPORT_POINTS)
        weights, frames = self.weights * self.resting.any(1), np.arange(len(self.weights))
        resting = self.resting | (weights == 0)[:, None]
        used = self.resting.any(0) | ~self.resting.any()
        supports, resting = supports[used], resting[:, used]

        def evaluate(state: State) -> Iterator[Block]:
            offsets = (MASS_SHARES @ state.offsets[:, joints])[:, None] - state.offsets[:, supports]
            rises = rotations.dot(offsets, state.up[:, None])
            outside, direction, edge = overhang(offsets - rises[..., None] * state.up[:, None], resting)
            pull = weights * (outside > 0)

            def jacobian() -> np.ndarray:
                slope = rotations.dot(direction, state.up)[:, None]
                level = pull[:, None] * (direction - slope * state.up)
                edges, which = np.unique(edge, return_inverse=True)
                shares = np.hstack([np.tile(MASS_SHARES, (len(frames), 1)), -np.eye(len(edges))[which]])
                result = state.summed_jacobian(np.append(joints, supports[edges]), shares[..., None] * level[:, None])
                tilting = direction * rises[frames, edge, None] + slope * offsets[frames, edge]
                return state.add_tilt(result, -(pull[:, None] * tilting)[:, None])

            if pull.any():
                yield squared((pull * outside)[:, None], jacobian)

        return evaluate
