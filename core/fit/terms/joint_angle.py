"""These bones are turned so far on their parents."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...body import rotations
from ...body.vocabulary import JOINT_NAMES
from ..least_squares import squared
from ..linear import Block, Stencil
from ..problem import Evaluate, Term
from ..state import State

_TOLERANCE = np.radians(0.1)


@dataclass(frozen=True)
class JointAngle(Term):
    """Exact for a hinge, and to first order in the turn for any other joint."""

    angles: np.ndarray
    """(F, B, 3) each bone's local rotation vector, with NaN for the parts of it that are free."""

    @property
    def points(self) -> tuple[str, ...]:
        return JOINT_NAMES

    def bind(self, first: State) -> Evaluate:
        layout, now = first.parameters, rotations.to_rotvec(first.motion.wxyz)
        is_given = np.isfinite(self.angles)
        wanted = rotations.from_rotvec(np.where(is_given, self.angles, now))
        turns = rotations.multiply(rotations.inverse(first.motion.wxyz), wanted)[:, layout.turn_bones]
        targets = (2 * rotations.dot(turns[..., 1:], layout.turn_axes) / turns[..., 0]).astype(first.x.dtype)
        weights = (rotations.dot(is_given[:, layout.turn_bones] * 1.0, layout.turn_axes**2) / _TOLERANCE).astype(
            first.x.dtype
        )

        def evaluate(state: State) -> Iterator[Block]:
            yield squared((state.x[:, layout.turns] - targets) * weights, partial(Stencil, layout.turns, (1,), weights))

        return evaluate
