"""Finds the floor under a clip: through the supports that rest on it, and under the weight."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...body.camera import Camera
from ...body.skeleton import BONE_NAMES
from ...body.surface import RADII
from ...fit.parameters import Limits, Scene
from ...fit.terms.balance import Balance
from ...fit.terms.floor import Floor
from ...fit.terms.level_camera import LevelCamera
from ...fit.terms.pose_prior import PosePrior
from .evidence import Fit

STRIDE, _MOST_FRAMES = 4, 400
"""The floor is found from every so many steps, and from about so many at the most."""
_ERROR = 0.03
"""In metres, how far off the floor a resting support is."""
_LIMITS = Limits(("root",), ("floor",), frozenset(BONE_NAMES), is_clip=True, iterations=3, damping=1)


def sampled_rows(count: int) -> np.ndarray:
    return np.arange(0, count, max(STRIDE, count // _MOST_FRAMES))


def levelled_camera(
    sample: Scene, resting: np.ndarray, balanced: np.ndarray, reach: float, levels: Sequence[LevelCamera], fit: Fit
) -> Camera:
    """The first camera in the world whose floor is Z = 0. No pose changes.

    `resting` is (T, K) and `balanced` (T,). A support that is `reach` metres off the floor rests on something else.
    """
    floor = Floor(resting, sample.motion.lengths @ RADII, _ERROR, reach, is_solid=False)
    terms = [PosePrior(spreads={"root": _ERROR}), floor, Balance(resting, balanced / _ERROR), *levels]
    return fit(sample, terms, _LIMITS).scene.cameras[0]
