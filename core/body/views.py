"""Further views of a solution. Their cameras are held against the first, so they follow wherever that is moved."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from . import rotations
from .camera import Camera
from .landmarks import Landmarks


@dataclass(frozen=True)
class MatchedView:
    """One view, with a row for each row of the solution."""

    camera: Camera
    """From the first camera's space."""
    landmarks: Landmarks
    """At the first view's times, without what the other views outvoted."""
    offset: float = 0.0
    """The seconds by which it started after the first view."""
    fps: float | None = None
    """Its own frame rate, by the first view's clock."""
    source: Path | None = None
    footage: Path | None = None
    """Its picture or video: the source itself, or one of the same name beside it."""
    is_mirrored: bool = False
    """Its picture is a mirror image, as a front camera's can be. Camera and landmarks are those of the true one."""


def relative_to(camera: Camera, first: Camera) -> Camera:
    """A camera of the world, as one of the first camera's space."""
    rotation = camera.rotation @ first.rotation.swapaxes(1, 2)
    translation = camera.translation - rotations.apply(rotation, first.translation)
    return replace(camera, rotation=rotation, translation=translation)


def through(camera: Camera, first: Camera) -> Camera:
    """A camera of the first camera's space, as one of the world."""
    translation = camera.translation + rotations.apply(camera.rotation, first.translation)
    return replace(camera, rotation=camera.rotation @ first.rotation, translation=translation)


def position(camera: Camera) -> np.ndarray:
    """(F, 3) where the camera stands."""
    return -rotations.apply(camera.rotation.swapaxes(1, 2), camera.translation)


def repeated(camera: Camera, count: int) -> Camera:
    """Its rows over and over, for this many frames."""
    return camera[np.arange(count) % len(camera)]
