"""What the fit knows about a hand, besides its landmarks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product

import numpy as np

from ..body.hand_skeleton import ANGLE_NAMES, FINGERS, HAND, HAND_POINTS, HAND_SIZE, HAND_SPREAD
from ..fit.least_squares import squared
from ..fit.linear import Block, Stencil
from ..fit.problem import Evaluate, Term
from ..fit.state import State
from ..fit.terms.collision import Spheres

_SQUEEZED = 0.75
"""The share of a finger's thickness that is left when it presses on another."""
_COUPLING, _UNCOUPLED = 0.6, 1.5
"""One tendon bends a finger's last two joints, the last by this share of the other. The factor on what it costs."""
_MIDDLE_JOINTS, _LAST_JOINTS = (
    np.array([3 + ANGLE_NAMES.index(f"{finger}_{k}_curl") for finger in FINGERS[1:]]) for k in (2, 3)
)
FREEDOM = np.array([{"curl": 1.0, "spread": 0.5, "twist": 0.35}[name.split("_")[-1]] for name in ANGLE_NAMES])
FREEDOM[:3] = 0.8
"""How far each angle strays, over a curl. The thumb's base goes every way."""


def _spheres() -> Spheres:
    point = dict(zip(HAND_POINTS, np.eye(len(HAND_POINTS)), strict=True))

    def along(finger: str, bone: int, share: float) -> np.ndarray:
        return (1 - share) * point[f"{finger}_{bone}"] + share * point[f"{finger}_{bone + 1}"]

    radius = {bone.group: _SQUEEZED * bone.thickness for bone in HAND.bones}
    balls = {finger: [along(finger, *at) for at in ((2, 0), (2, 0.5), (3, 0), (3, 0.7))] for finger in FINGERS}
    palm = [
        (1 - share) * point["wrist"] + share * point[f"{finger}_1"] for finger in FINGERS[1:] for share in (0.6, 0.9)
    ]
    pairs = [
        (a - b, radius[one] + radius[other])
        for (first, one), (second, other) in combinations(enumerate(FINGERS), 2)
        if one == "thumb" or second == first + 1
        for a, b in product(balls[one], balls[other])
    ]
    pairs += [(balls[finger][-1] - ball, radius[finger] + radius["palm"]) for finger in FINGERS for ball in palm]
    return Spheres.of(HAND_POINTS, pairs, HAND_SIZE)


HAND_SPHERES = _spheres()


@dataclass(frozen=True)
class HandPrior(Term):
    """Stay near the start, and change coupled joints together. Each spread is the change that costs 1."""

    turns: np.ndarray
    """(F, 16) for the palm and each finger bone, in radians."""
    lengths: float = 1.0
    """In `HAND_SPREAD`."""

    @property
    def points(self) -> tuple[str, ...]:
        return HAND_POINTS

    def bind(self, first: State) -> Evaluate:
        layout, weights = first.parameters, np.zeros_like(first.x)
        weights[:, layout.turns] = 1 / self.turns[:, layout.turn_bones]
        weights[:, 3 : layout.turns.stop] /= FREEDOM
        if lengths := layout.columns.get("lengths"):
            weights[:, lengths] = 1 / (self.lengths * HAND_SPREAD * (first.motion.lengths @ HAND_SIZE)[:, None])
        weights[:, layout.own :] /= np.sqrt(len(weights))
        rows = np.zeros((len(weights), len(_LAST_JOINTS), layout.size), weights.dtype)
        fingers, coupled = np.arange(len(_LAST_JOINTS)), _UNCOUPLED * weights[:, _LAST_JOINTS]
        rows[:, fingers, _LAST_JOINTS], rows[:, fingers, _MIDDLE_JOINTS] = coupled, -_COUPLING * coupled

        def evaluate(state: State) -> Iterator[Block]:
            yield squared(state.x * weights, partial(Stencil, slice(None), (1,), weights))
            yield squared((rows @ state.x[..., None])[..., 0], lambda: rows)

        return evaluate
