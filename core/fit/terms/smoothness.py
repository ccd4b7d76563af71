"""Accelerations are small. The penalty has no lag, and gives way where a movement is truly sudden."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...body import rotations
from ...body.vocabulary import LANDMARK_NAMES
from ..least_squares import huber
from ..linear import Block, Stencil
from ..problem import Evaluate, Term
from ..state import State
from .pose_prior import TURN_SPREAD

_TAPS = (1, -2, 1)
MOVE_SPREAD = 0.004
"""The acceleration of the pelvis that costs 1, in metres a frame squared at 30 frames a second."""
_SUDDEN_TURN, _SUDDEN_MOVE = 0.04, 0.006
"""Beyond these, in radians and metres, the cost grows evenly."""


@dataclass(frozen=True)
class Smoothness(Term):
    """At a strength of 1, a bone's acceleration costs what `PosePrior` asks for a turn of the same size."""

    strength: float
    fps: float
    names: tuple[str, ...] = LANDMARK_NAMES
    turns: tuple[float, ...] = tuple(TURN_SPREAD)
    """For each bone of the skeleton that has those points, in radians."""

    @property
    def points(self) -> tuple[str, ...]:
        return self.names

    def bind(self, first: State) -> Evaluate:
        layout, wxyz, pace = first.parameters, first.motion.wxyz, (self.fps / 30) ** 2
        if len(wxyz) < len(_TAPS) or not self.strength:
            return lambda state: ()
        steps = rotations.turn_between(wxyz[:-1], wxyz[1:])
        at_start = rotations.dot(np.diff(steps, axis=0)[:, layout.turn_bones], layout.turn_axes)
        same_bone = (layout.turn_bones[:, None] == layout.turn_bones).astype(np.float32)
        turn_weights = self.strength * pace / np.array(self.turns)[layout.turn_bones]

        def yielding(
            columns: slice, values: np.ndarray, together: np.ndarray, weights: np.ndarray, sudden: float
        ) -> Block:
            cost, share = huber(sudden / pace)(values**2 @ together)
            rows = weights * np.sqrt(share)
            return Block(cost @ (weights**2 / together.sum(0)), values * rows, partial(Stencil, columns, _TAPS, rows))

        def evaluate(state: State) -> Iterator[Block]:
            turns = at_start + np.diff(state.x[:, layout.turns], 2, axis=0)
            yield yielding(layout.turns, turns, same_bone, turn_weights, _SUDDEN_TURN)
            if columns := layout.columns.get("root"):
                moves, weights = np.diff(state.motion.root, 2, axis=0), np.full(3, self.strength * pace / MOVE_SPREAD)
                yield yielding(columns, moves, np.ones((3, 3)), weights, _SUDDEN_MOVE)

        return evaluate
