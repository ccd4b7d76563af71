"""Poses without their place, heading and size (Yasin and Krüger, section 3.2).

Rotations hold no place and no size: forward kinematics from the origin with average lengths gives Eqs. 2 and 5.
"""

from __future__ import annotations

import numpy as np

from ..body import rotations
from ..body.frames import chunks
from ..body.kinematics import body_points, to_world
from ..body.motion import Motion
from ..body.skeleton import ELBOWS_AND_KNEES, HINGE_AXES, MAX_FLEXION, MEAN_LENGTHS
from ..body.vocabulary import JOINT_NAMES


def facing_front(wxyz: np.ndarray) -> np.ndarray:
    """Poses (P, B, 4) turned about the vertical so that the line of the hips runs along X (Eqs. 3 and 4)."""
    hip_line = rotations.to_matrix(wxyz[:, 0])[..., 0]
    heading = np.arctan2(hip_line[:, 1], hip_line[:, 0])
    turned = wxyz.copy()
    turned[:, 0] = rotations.multiply(rotations.from_rotvec(np.eye(3)[2] * -heading[:, None]), wxyz[:, 0])
    return rotations.aligned(turned, rotations.IDENTITY_WXYZ)


def mirrored(wxyz: np.ndarray) -> np.ndarray:
    """Poses (P, B, 4), left for right."""
    return Motion(np.zeros((len(wxyz), 3)), wxyz, MEAN_LENGTHS).mirrored().wxyz


def within_flexion(wxyz: np.ndarray) -> np.ndarray:
    """Poses (P, B, 4) with no elbow or knee bent backwards or through itself."""
    axes, result = HINGE_AXES[ELBOWS_AND_KNEES], wxyz.copy()
    # Measured from the middle of the range, an angle past either end goes back to that end.
    angles = (rotations.twist_angle(wxyz[:, ELBOWS_AND_KNEES], axes) - MAX_FLEXION / 2 + np.pi) % (2 * np.pi) - np.pi
    flexion = (angles + MAX_FLEXION / 2).clip(0, MAX_FLEXION)
    result[:, ELBOWS_AND_KNEES] = rotations.from_rotvec(axes * flexion[..., None])
    return result


def positions(wxyz: np.ndarray, names: tuple[str, ...] = JOINT_NAMES, lengths: np.ndarray = MEAN_LENGTHS) -> np.ndarray:
    """(P, N, 3) the named points of poses (P, B, 4), from the pelvis, in single precision."""
    result = np.empty((len(wxyz), len(names), 3), np.float32)
    for rows in chunks(len(wxyz), 2048):
        world = to_world(rotations.to_matrix(wxyz[rows].astype(np.float32, copy=False)))
        result[rows] = body_points(names).positions(world, lengths.astype(np.float32))
    return result
