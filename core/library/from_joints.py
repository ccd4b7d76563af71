"""From joint positions to rotations on the canonical skeleton."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from ..body import rotations
from ..body.frames import chunks
from ..body.motion import Motion, resized
from ..body.skeleton import BONES, MEAN_LENGTHS, STATURE
from ..fit.parameters import Group, Limits, Scene
from ..fit.problem import BATCH, fit
from ..fit.terms.point_target import PointTarget
from ..fit.terms.pose_prior import PosePrior
from .mixture import load_mixture
from .normalisation import mirrored, positions

_ITERATIONS = 8
_PRIOR = PosePrior((10.0, *[0.4] * (len(BONES) - 1)))
"""In radians: the hips turn freely, and the other bones stay near a typical pose."""
_DAMPING = 0.02
"""As a share of what a point that is a metre off costs."""


@cache
def _typical_poses() -> np.ndarray:
    means = rotations.normalised(load_mixture().means).astype(np.float32)
    return np.concatenate([means, mirrored(means)])


@lru_cache(maxsize=4)
def _typical_shapes(names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The mean shape (N, 3), and each typical pose turned onto it, centred and of unit length (P, N · 3)."""
    shapes = positions(_typical_poses(), names)
    return shapes.mean(0), _levelled(shapes, shapes.mean(0))


def _levelled(shapes: np.ndarray, reference: np.ndarray) -> np.ndarray:
    turned = (shapes - shapes.mean(1, keepdims=True)) @ rotations.procrustes(shapes, reference)[0].swapaxes(1, 2)
    return rotations.normalised(turned.reshape(len(shapes), -1)).astype(np.float32)


def _start(names: tuple[str, ...], points: np.ndarray) -> tuple[Motion, np.ndarray]:
    """The typical poses nearest to the points, and the factor (F,) that takes the points to their size."""
    reference, typical = _typical_shapes(names)
    wxyz = _typical_poses()[(_levelled(points, reference) @ typical.T).argmax(1)]
    shapes = positions(wxyz, names)
    rotation, scale, shift = rotations.procrustes(shapes, points)
    scale = np.maximum(scale, 1e-9)
    return replace(Motion.rest(len(points)), wxyz=wxyz).moved(rotation, shift / scale[:, None]), 1 / scale


def fit_joints(
    names: tuple[str, ...],
    points: np.ndarray,
    errors: tuple[float, float, float] = (0.003, 0.003, 0.003),
    lengths: np.ndarray | None = None,
) -> tuple[Motion, np.ndarray]:
    """The motion, at an adult's size, that matches points (F, N, 3) in any unit, and its metres per unit (F,).

    `errors` says how far off the points may be along each axis, in metres. What positions cannot tell, such as the
    twist of a straight limb, comes from the nearest typical pose. Proportions are fitted for each row, unless
    `lengths` gives them.
    """
    parts = [_fit(names, points[rows], errors, lengths) for rows in chunks(len(points), BATCH)]
    return Motion.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _fit(
    names: tuple[str, ...], points: np.ndarray, errors: tuple[float, float, float], lengths: np.ndarray | None
) -> tuple[Motion, np.ndarray]:
    start, scale = _start(names, points)
    start = replace(start, lengths=np.tile(MEAN_LENGTHS if lengths is None else lengths, (len(points), 1)))
    target = PointTarget(names, points * scale[:, None, None], np.broadcast_to(1 / np.array(errors), points.shape))
    free: tuple[Group, ...] = ("root", "size", "lengths") if lengths is None else ("root", "size")
    limits = Limits(free, iterations=_ITERATIONS, damping=_DAMPING / min(errors) ** 2)
    found = fit(Scene(start), [target, _PRIOR], limits).scene.motion
    # The points' unit is not known, so the body was free to grow. Now the unit takes that up.
    shrink = (start.lengths @ STATURE) / (found.lengths @ STATURE)
    return resized(found, start.lengths @ STATURE), scale * shrink
