"""No two parts pass through each other."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...blas import product
from ...body import rotations
from ...body.skeleton import BODY, BONES, SIDES, STATURE
from ...body.vocabulary import JOINT_NAMES
from ..linear import Block
from ..problem import Evaluate, Term
from ..state import State
from .rows import shortfall

# A part is a row of spheres: its bone, the joints that it runs between, and where the spheres are along it.
_PARTS = [
    ("spine_middle", "pelvis", "chest", (-0.15, 0.1, 0.35, 0.6, 0.85)),
    ("head", "neck", "head", (0.8,)),
    *((f"{side}_forearm", f"{side}_elbow", f"{side}_wrist", (0, 0.33, 0.67, 1)) for side in SIDES),
    *((f"{side}_thigh", f"{side}_hip", f"{side}_knee", (0.45, 0.72, 1)) for side in SIDES),
    *((f"{side}_shin", f"{side}_knee", f"{side}_ankle", (0.25, 0.5, 0.75, 1)) for side in SIDES),
]


class Spheres(NamedTuple):
    """The pairs of spheres that can meet."""

    names: tuple[str, ...]
    mix: np.ndarray
    """(P, N) the mix of those points that runs from one to the other."""
    reach: np.ndarray
    """(P,) the sum of their radii."""
    size: np.ndarray
    """(L,) takes the skeleton's lengths to a factor on the radii."""

    @classmethod
    def of(cls, names: tuple[str, ...], pairs: list[tuple[np.ndarray, float]], size: np.ndarray) -> Spheres:
        mix, reach = (np.array(part, np.float32) for part in zip(*pairs, strict=True))
        return cls(names, mix, reach, size)


def _of_body() -> Spheres:
    joint = dict(zip(JOINT_NAMES, np.eye(len(JOINT_NAMES)), strict=True))
    spheres = [
        (BONES[BODY.index[bone]], joint[start] + place * (joint[end] - joint[start]))
        for bone, start, end, places in _PARTS
        for place in places
    ]
    out_of_reach = ({"spine", "head"}, {"head", "shin"}, {"spine", "shin"}, {"forearm", "shin"})
    pairs = [
        (one - other, a.thickness + b.thickness)
        for (a, one), (b, other) in combinations(spheres, 2)
        if a.group != b.group and {a.kind, b.kind} not in out_of_reach
    ]
    return Spheres.of(JOINT_NAMES, pairs, STATURE)


_BODY = _of_body()


def overlaps(joints: np.ndarray, size: np.ndarray, spheres: Spheres = _BODY) -> tuple[np.ndarray, np.ndarray]:
    """How deep (F, P) spheres are in each other, and the vectors between them (F, P, 3), for their points."""
    by_axis = joints.transpose(2, 0, 1).reshape(-1, len(spheres.names))
    between = product(by_axis, spheres.mix.T).reshape(3, len(joints), -1)
    distances = np.sqrt(np.einsum("afp,afp->fp", between, between))
    return np.maximum(spheres.reach * size[:, None] - distances, 0), between.transpose(1, 2, 0)


@dataclass(frozen=True)
class Collision(Term):
    tolerance: float = 0.02
    """In metres. Flesh gives, and the spheres are rough."""
    spheres: Spheres = _BODY

    @property
    def points(self) -> tuple[str, ...]:
        return self.spheres.names

    def bind(self, first: State) -> Evaluate:
        numbers, spheres = first.parameters.numbers(self.points), self.spheres
        size = (first.motion.lengths @ spheres.size).astype(np.float32)

        def evaluate(state: State) -> Iterator[Block]:
            depths, between = overlaps(state.offsets[:, numbers], size, spheres)
            if not len(met := np.flatnonzero(depths.any(0))):
                return iter(())
            way_out = rotations.normalised(between[:, met]) / self.tolerance
            return shortfall(state, numbers, spheres.mix[met], depths[:, met] / self.tolerance, way_out)

        return evaluate
