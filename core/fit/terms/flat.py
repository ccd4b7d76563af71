"""Soles and palms that carry weight lie flat on the floor."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...body import rotations
from ...body.skeleton import ARMS, BODY, LEGS
from ...body.surface import support_columns
from ...body.vocabulary import both_sides
from ..least_squares import squared
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State
from .rows import active

FLAT_BONES = BODY.of_kind("hand", "foot")
_HEELS_TOES_PALMS = np.array([support_columns(part) for part in ("heel", "toe", "hand")])
_UPSIDE_DOWN = 0.02
"""Keeps the residual finite for a palm that faces straight up."""
_TOLERANCE = np.radians(2)
"""About what a sole gives."""
# Each rule fades in between two values, so that a drag never makes the pose jump.
_SHOULDER_OVER_WRIST = (0.1, 0.2)
"""In metres. The hands of someone lying down carry nothing, and may face any way."""
_LEVEL = np.cos(np.radians([12, 6]))
"""A sole that leans more than this on the solved body is rolling off, and keeps its lean on a rig."""
_SOLE_UPRIGHT, _SHIN_UPRIGHT = (0.45, 0.65), (0.25, 0.45)
"""As cosines. Heel and toes also touch the floor when a foot lies on its side."""


@dataclass(frozen=True)
class Flat(Term):
    """The residual is twice the tangent of half the tilt, towards each of the bone's two level axes."""

    resting: np.ndarray
    """(F, K) how surely each support rests on the floor."""
    only_level: bool = False
    """Just for those that lie flat at the start."""

    @property
    def points(self) -> tuple[str, ...]:
        return both_sides("middle", "heel")

    def _weights(self, first: State) -> np.ndarray:
        """(F, 4) for each of `FLAT_BONES`, from 0 to 1 as it carries weight."""
        heels, toes, palms = self.resting.take(_HEELS_TOES_PALMS, 1).swapaxes(0, 1)
        uprightness, heights = first.world[..., 2, 2], first.offsets[:, len(first.parameters.names) :, 2]
        hands = np.interp(heights[:, ARMS[:, 0]] - heights[:, ARMS[:, 2]], _SHOULDER_OVER_WRIST, (0, 1))
        feet = np.interp(uprightness[:, LEGS[:, 2]], _SOLE_UPRIGHT, (0, 1))
        feet *= np.interp(uprightness[:, LEGS[:, 1]], _SHIN_UPRIGHT, (0, 1))
        weights = np.concatenate([hands * palms, feet * np.minimum(heels, toes)], 1)
        return weights * np.interp(uprightness[:, FLAT_BONES], _LEVEL, (0, 1)) if self.only_level else weights

    def bind(self, first: State) -> Evaluate:
        weights = self._weights(first) / _TOLERANCE
        rows = active(weights)
        bones, weights = FLAT_BONES[rows[1]], weights[rows][..., None]
        if not bones.size:
            return lambda state: ()

        def evaluate(state: State) -> Iterator[Block]:
            axes = state.world[rows[0], bones].swapaxes(2, 3)
            rises = rotations.apply(axes, state.up[:, None])
            below = 1 + _UPSIDE_DOWN + rises[..., 2:]

            def jacobian() -> np.ndarray:
                vectors = axes[:, :, :2] - (rises[..., :2] / below)[..., None] * axes[:, :, 2:]
                vectors = (vectors * (2 * weights / below)[..., None]).reshape(len(axes), -1, 3)
                torques = rotations.cross(vectors, state.up[:, None])
                return state.add_tilt(state.turn_jacobian(bones.repeat(2, 1), torques), vectors)

            yield squared((2 * weights * rises[..., :2] / below).reshape(len(axes), -1), jacobian)

        return evaluate
