"""The one projection. Camera space has x right, y down and z away from the camera; pixels start at the top left."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .frames import Frames

NEAREST_DEPTH = 0.05
FULL_FRAME_MM = 36.0
"""The longer side of the sensor that a lens in millimetres refers to."""


@dataclass(frozen=True)
class Camera(Frames):
    rotation: np.ndarray
    """(F, 3, 3) from the world to camera space."""
    translation: np.ndarray
    """(F, 3) the world's origin in camera space."""
    focal: np.ndarray
    """(F,) in pixels."""
    centre: np.ndarray
    """(F, 2) the principal point."""
    nominal_depth: np.ndarray | None = None
    """(F,) the one depth that a weak-perspective camera gives every point. None for a pinhole."""

    @classmethod
    def at_origin(cls, focal: np.ndarray, centre: np.ndarray, nominal_depth: np.ndarray | None = None) -> Camera:
        """The camera for a motion that is already in camera space."""
        count = len(focal)
        rotation, centre = np.tile(np.eye(3), (count, 1, 1)), np.broadcast_to(centre, (count, 2))
        return cls(rotation, np.zeros((count, 3)), focal, centre, nominal_depth)

    def view(self, points: np.ndarray) -> np.ndarray:
        """World points (F, N, 3) in camera space."""
        return points @ self.rotation.swapaxes(1, 2) + self.translation[:, None]

    def project(self, points: np.ndarray) -> np.ndarray:
        """World points (F, N, 3) as pixels (F, N, 2)."""
        return project(self.view(points), self.focal, self.nominal_depth) + self.centre[:, None]


def project(points: np.ndarray, focal: np.ndarray, nominal_depth: np.ndarray | None = None) -> np.ndarray:
    """Camera-space points (F, N, 3) as offsets from the principal point: focal · (x, y) / depth."""
    depth = points[..., 2:] if nominal_depth is None else nominal_depth[:, None, None]
    return points[..., :2] * (focal[:, None, None] / np.maximum(depth, NEAREST_DEPTH))


def pinhole_jacobian(points: np.ndarray, focal: np.ndarray) -> np.ndarray:
    """(F, N, 2, 3) the derivative of a pinhole's `project` by the points."""
    depth = np.maximum(points[..., 2], NEAREST_DEPTH)
    scale = focal[:, None] / depth
    jacobian = np.zeros((*points.shape[:2], 2, 3), points.dtype)
    jacobian[..., 0, 0] = jacobian[..., 1, 1] = scale
    jacobian[..., 2] = points[..., :2] * (-scale / depth)[..., None]
    return jacobian


def orbit_rotation(azimuth: np.ndarray, elevation: np.ndarray) -> np.ndarray:
    """(..., 3, 3) world to camera, for a level camera that looks at the origin.

    Radians. At azimuth 0 it sees the canonical skeleton from the front, at π/2 from its left; elevation is upwards.
    """
    azimuth, elevation = np.broadcast_arrays(azimuth, elevation)
    right = np.stack([np.cos(azimuth), np.sin(azimuth), np.zeros_like(azimuth)], -1)
    level = np.cos(elevation)
    forward = np.stack([-level * np.sin(azimuth), level * np.cos(azimuth), -np.sin(elevation)], -1)
    return np.stack([right, np.cross(forward, right), forward], -2)
