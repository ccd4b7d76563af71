"""Fits the mixture of poses that the default library is drawn from."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.body import rotations
from ..core.errors import InputError
from ..core.library.corpus import MocapClip
from ..core.library.mixture import FREE_AXES, MIXTURE_FILE, PoseMixture, save_mixture
from ..core.library.normalisation import facing_front
from ..core.library.thinning import group, one_sided

COMPONENTS, RANK = 1000, 10
MIN_POSES = 24
"""Smaller groups are left out: they are mostly glitches, and their means would be close to recorded frames."""


def fit_mixture(wxyz: np.ndarray, components: int = COMPONENTS, rank: int = RANK) -> PoseMixture:
    """One factor model for each group of similar poses (P, B, 4). Drawing adds the mirror images."""
    wxyz, components = one_sided(facing_front(wxyz)), min(components, len(wxyz) // (2 * MIN_POSES))
    parts = []
    for rows in group(wxyz, components, crowding=0.5):
        if len(rows) < MIN_POSES:
            continue
        poses = wxyz[rows].astype(float)
        mean = rotations.normalised(rotations.aligned(poses, poses[0]).mean(0))
        turns = rotations.turn_between(mean, poses)
        turns = turns.reshape(len(rows), -1) @ FREE_AXES.T
        covariance = turns.T @ turns / len(rows)
        variances, axes = np.linalg.eigh(covariance)
        factors = (axes[:, -rank:] * np.sqrt(variances[-rank:].clip(0))).T
        rest = np.sqrt((np.diag(covariance) - (factors**2).sum(0)).clip(0))
        parts.append((len(rows) ** 0.25, mean, factors, rest))
    if not parts:
        raise InputError(f"a mixture needs at least {MIN_POSES} frames of motion capture")
    return PoseMixture(*map(np.array, zip(*parts, strict=True)))


def fit(clips: Sequence[MocapClip], output_folder: Path) -> None:
    save_mixture(output_folder / MIXTURE_FILE.name, fit_mixture(np.concatenate([clip.motion.wxyz for clip in clips])))
