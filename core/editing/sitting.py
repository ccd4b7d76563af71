"""Legs for someone who is said to sit, where the pose that was found does not."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.motion import Motion
from ..body.skeleton import BODY, HINGE_AXES, LEGS


def knee_bends(motion: Motion) -> np.ndarray:
    """(F, 2) in radians."""
    return rotations.dot(rotations.to_rotvec(motion.wxyz[:, LEGS[:, 1]]), HINGE_AXES[LEGS[:, 1]])


def with_thighs_forward(
    motion: Motion, up: np.ndarray, raised: np.ndarray, chosen: np.ndarray, locked: frozenset[str]
) -> Motion:
    """The chosen thighs (F, 2) point ahead, these angles (F, 2) over the level. `up` (F, 3) is in their space."""
    world, wxyz = motion.world_rotations(), motion.wxyz.copy()
    leftwards = world[:, 0, :, 0]
    front = rotations.normalised(rotations.cross(leftwards, up))
    for thigh, angle, rows in zip(LEGS[:, 0], raised.T[..., None], chosen.T, strict=True):
        along = -world[:, thigh, :, 2]
        wanted = np.cos(angle) * front + np.sin(angle) * up + rotations.dot(along, leftwards)[:, None] * leftwards
        local = world[:, 0].swapaxes(1, 2) @ rotations.swing(along, wanted) @ world[:, thigh]
        if BODY.names[thigh] not in locked:
            wxyz[rows, thigh] = rotations.from_matrix(local)[rows]
    return replace(motion, wxyz=wxyz)
