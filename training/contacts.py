"""Labels what a recorded body rests on, from its heights and speeds."""

from __future__ import annotations

import numpy as np

from ..core.body import rotations
from ..core.body.motion import Motion
from ..core.body.placement import support_heights
from ..core.body.surface import IS_FOOT, SUPPORT_POINTS, support_columns
from ..core.fit.terms.balance import overhang
from .floor_poses import centre_offsets

# Each label fades from 1 to 0 between two values.
_HEIGHT = np.where(IS_FOOT, [[0.02], [0.045]], [[0.025], [0.06]])
_RESTING_SPEED, _PLANTED_SPEED = (0.4, 0.9), (0.13, 0.22)
"""In metres a second."""
_DRIFT = 0.07
"""In metres, how far recorded bodies float or sink."""
_PITCHED = 0.03
_TIPS = support_columns("fingers", "toe_tip")
"""Stiff wrists and toes point these through the floor, so they do not show where it is."""


def _below(values: np.ndarray, limits: np.ndarray | tuple[float, float]) -> np.ndarray:
    return ((limits[1] - values) / (limits[1] - limits[0])).clip(0, 1)


def labels(motion: Motion, fps: float) -> np.ndarray:
    """(F, 2 K + 1): how surely each support rests on the floor, is planted, and the body is balanced.

    With no `fps`, the poses are unrelated, and each is at rest.
    """
    heights = support_heights(motion)
    if fps:
        # Skeletons differ in how far the ankle is above the toes, so the usual stance counts as flat.
        heels, toes = support_columns("heel"), support_columns("toe")
        heights[:, heels] -= np.quantile(heights[:, heels] - heights[:, toes], 0.25).clip(-_PITCHED, _PITCHED)
    lowest, speeds = np.delete(heights, _TIPS, 1).min(1, keepdims=True), np.zeros_like(heights)
    floor = lowest
    if fps and len(motion) > 1:
        speeds = rotations.norm(np.gradient(motion.joints(SUPPORT_POINTS), axis=0)) * fps
        level = np.quantile(lowest, 0.2)
        floor = np.minimum(lowest, level + _DRIFT * _below(speeds.min(1, keepdims=True), _RESTING_SPEED))
    resting = _below(heights - floor, _HEIGHT) * _below(speeds, _RESTING_SPEED)
    # A foot may be planted on a step.
    planted = _below(speeds, _PLANTED_SPEED) * np.maximum(resting, IS_FOOT)
    with np.errstate(invalid="ignore"):
        is_balanced = overhang(centre_offsets(motion), resting > 0.5)[0] < 0.02
    return np.column_stack([resting, planted, is_balanced])
