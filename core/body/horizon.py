"""A camera's roll, as the angle in degrees by which the horizon is turned clockwise in its picture."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from . import rotations
from .camera import Camera
from .landmarks import Landmarks


def horizon_of(up: np.ndarray) -> np.ndarray:
    """For the vertical (..., 3) in camera space."""
    return np.degrees(np.arctan2(up[..., 0], -up[..., 1]))


def without_roll(up: np.ndarray) -> np.ndarray:
    return np.stack([0 * up[..., 0], -np.hypot(up[..., 0], up[..., 1]), up[..., 2]], -1)


def _turned(pixels: np.ndarray, degrees: float, centre: np.ndarray) -> np.ndarray:
    return (pixels - centre) @ rotations.about_z(np.radians(degrees))[:2, :2].T + centre


def turned_picture(landmarks: Landmarks, degrees: float, centre: np.ndarray) -> Landmarks:
    """Clockwise about `centre` (F, 2)."""
    return replace(
        landmarks, points=_turned(landmarks.points, degrees, centre[:, None]) * (landmarks.weights > 0)[..., None]
    )


def turned_camera(camera: Camera, degrees: float, centre: np.ndarray) -> Camera:
    """The camera whose picture is turned so."""
    turn, middle = rotations.about_z(np.radians(degrees)), _turned(camera.centre, degrees, centre)
    return replace(camera, rotation=turn @ camera.rotation, translation=camera.translation @ turn.T, centre=middle)
