"""The mixture of low-rank Gaussians over rotations from which the default library is drawn."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..body import rotations
from ..body.skeleton import HINGE_AXES, IS_HINGE
from ..storage import PRESETS, load_arrays, save_arrays
from .normalisation import within_flexion

MIXTURE_FILE = PRESETS / "models" / "pose_mixture.npz"
_KIND, _VERSION = "pose mixture", 1

FREE_AXES = np.concatenate(
    [
        np.eye(len(IS_HINGE))[bone, :, None] * (HINGE_AXES[bone, None] if hinge else np.eye(3))[:, None]
        for bone, hinge in enumerate(IS_HINGE)
    ]
).reshape(-1, len(IS_HINGE) * 3)
"""(D, B · 3): from one angle for each degree of freedom to the bones' rotation vectors."""


@dataclass(frozen=True)
class PoseMixture:
    weights: np.ndarray
    """(C,)"""
    means: np.ndarray
    """(C, B, 4)"""
    factors: np.ndarray
    """(C, R, D) one standard deviation along each principal axis, as turns from the mean."""
    rest: np.ndarray
    """(C, D) the standard deviation that the factors leave."""

    def draw(self, count: int, seed: int = 0) -> np.ndarray:
        """(count, B, 4) poses, with each component's share as near to its weight as can be."""
        # NumPy keeps this generator's stream the same in every release.
        random = np.random.RandomState(seed)
        ends = np.round(np.cumsum(self.weights) / self.weights.sum() * count).astype(int)
        counts = np.diff(ends, prepend=0)
        turns = np.concatenate(
            [
                random.randn(share, len(factors)) @ factors + random.randn(share, len(rest)) * rest
                for share, factors, rest in zip(counts, self.factors, self.rest, strict=True)
            ]
        )
        turn = rotations.from_rotvec((turns @ FREE_AXES).reshape(count, -1, 3))
        return within_flexion(rotations.multiply(rotations.normalised(self.means).repeat(counts, 0), turn))


def save_mixture(path: Path, mixture: PoseMixture) -> None:
    save_arrays(path, _KIND, _VERSION, {name: value.astype(np.float16) for name, value in vars(mixture).items()})


def load_mixture(path: Path = MIXTURE_FILE) -> PoseMixture:
    return PoseMixture(**{name: value.astype(float) for name, value in load_arrays(path, _KIND, _VERSION).items()})
