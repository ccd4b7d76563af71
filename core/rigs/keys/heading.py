"""Which way a body faces over the ground."""

from __future__ import annotations

import numpy as np

from ...body import rotations
from ...body.motion import Motion
from ...body.skeleton import SPINE


def heading(motion: Motion) -> np.ndarray:
    """(F,) in radians about Z, from facing −Y. Hips and chest count alike, since a gait turns them opposite ways."""
    chest = hips = motion.wxyz[:, 0]
    for bone in SPINE:
        chest = rotations.multiply(chest, motion.wxyz[:, bone])
    axes = rotations.to_matrix(hips) + rotations.to_matrix(chest)
    # The line from side to side stays level in a somersault, so it counts for more than the way the body faces.
    return np.arctan2(2 * axes[:, 1, 0] - axes[:, 0, 1], 2 * axes[:, 0, 0] + axes[:, 1, 1])
