"""Takes a measured lens's distortion out of landmarks, which leaves the picture of a pinhole with square pixels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..body.camera import Camera
from ..body.edits import Edit, MarkerAt
from ..body.landmarks import Landmarks
from ..errors import InputError
from ..io.calibration import MeasuredCamera

_STEPS, _NUDGE = 12, 1e-6
_MISS = 0.5
"""In pixels. A point that no ray is bent to, as in the corners beyond what was calibrated, is hidden."""
_WIDEST = np.radians(80)
_SAME_SHAPE = 0.02
"""As a share. Codecs pad 1080 to 1088."""


def _bent(points: np.ndarray, camera: MeasuredCamera) -> np.ndarray:
    """Where a lens puts points (..., 2): of the plane at a depth of 1 or, for a fish-eye, of angles from its axis."""
    square = (points**2).sum(-1, keepdims=True)
    if camera.is_fisheye:
        return points * np.polyval([*camera.distortions[::-1], 1], square)
    k1, k2, p1, p2, k3, k4, k5, k6 = camera.distortions
    radial = np.polyval([k3, k2, k1, 1], square) / np.polyval([k6, k5, k4, 1], square)
    return points * (radial + 2 * (points @ (p2, p1))[..., None]) + square * (p2, p1)


def _unbent(seen: np.ndarray, camera: MeasuredCamera) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `_bent` by Newton's method, on the plane at a depth of 1, and how far it misses."""
    points = seen
    for _ in range(_STEPS):
        here = _bent(points, camera)
        (a, c), (b, d) = (
            np.moveaxis(_bent(points + step, camera) - here, -1, 0) / _NUDGE for step in _NUDGE * np.eye(2)
        )
        (x, y), determinant = np.moveaxis(seen - here, -1, 0), a * d - b * c
        points = points + np.stack([d * x - b * y, a * y - c * x], -1) / determinant[..., None]
    miss = np.where((determinant > 0) & (a > 0), np.linalg.norm(_bent(points, camera) - seen, axis=-1), np.inf)
    if camera.is_fisheye:
        angle = np.linalg.norm(points, axis=-1, keepdims=True).clip(1e-12)
        return points * np.tan(angle) / angle, np.where(angle[..., 0] < _WIDEST, miss, np.inf)
    return points, miss


def at_size(camera: MeasuredCamera, size: tuple[int, int] | None) -> MeasuredCamera:
    """For footage that was scaled after the calibration."""
    if not (size and camera.size):
        return replace(camera, size=size or camera.size)
    scales = np.divide(size, camera.size)
    if abs(scales[0] / scales[1] - 1) > _SAME_SHAPE:
        own, measured = ("×".join(map(str, each)) for each in (size, camera.size))
        raise InputError(f"its picture is {own}, but camera {camera.name!r:.40} was calibrated at {measured}")
    scale = scales[np.abs(scales - 1).argmin()]
    return replace(camera, size=size, matrix=camera.matrix * [[scale], [scale], [1]])


def pinhole(camera: MeasuredCamera, unit: float = 1.0) -> Camera:
    """One row, for a file whose lengths are this many metres."""
    return Camera(
        camera.rotation[None], unit * camera.translation[None], camera.matrix[:1, 0], camera.matrix[None, :2, 2]
    )


def undistorted(landmarks: Landmarks, camera: MeasuredCamera | None) -> Landmarks:
    """As its `pinhole` would have seen them."""
    if camera is None:
        return landmarks
    focal, centre = camera.matrix[0, 0], camera.matrix[:2, 2]
    points, weights, seen = np.zeros_like(landmarks.points), landmarks.weights.copy(), landmarks.weights > 0
    with np.errstate(all="ignore"):
        rays, miss = _unbent((landmarks.points[seen] - centre) @ np.linalg.inv(camera.matrix[:2, :2]).T, camera)
        is_found = focal * miss < _MISS
        points[seen], weights[seen] = np.where(is_found[:, None], focal * rays + centre, 0), weights[seen] * is_found
    return replace(landmarks, points=points, weights=weights, image_size=camera.size, focal=float(focal))


def with_markers(edits: Sequence[Edit], change: Callable[[Landmarks], Landmarks]) -> tuple[Edit, ...]:
    """The markers that these place go through a change of the picture's landmarks. One that it hides is hidden."""
    placed = [edit for edit in edits if isinstance(edit, MarkerAt) and edit.at]
    if not placed:
        return tuple(edits)
    found = change(Landmarks.from_points(["head"], np.array([[edit.at] for edit in placed])))
    rows = zip(placed, found.points[:, 0].tolist(), found.weights[:, 0], strict=True)
    changed: dict[Edit, Edit] = {edit: replace(edit, at=(x, y) if weight else None) for edit, (x, y), weight in rows}
    return tuple(changed.get(edit, edit) for edit in edits)


def straightened(edits: Sequence[Edit], camera: MeasuredCamera | None) -> tuple[Edit, ...]:
    """Markers are placed in the picture that the lens gave, and are solved in its pinhole's."""
    return with_markers(edits, lambda placed: undistorted(placed, camera))
