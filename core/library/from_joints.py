"""The one fit from joint positions to rotations on the canonical skeleton."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from ..body import rotations
from ..body.frames import chunks
from ..body.motion import Motion
from ..body.skeleton import IS_MARK, LENGTH_SPREAD, MEAN_LENGTHS
from ..fit.articulation import articulation
from ..fit.least_squares import Block, minimise, squared
from .mixture import load_mixture
from .normalisation import mirrored, positions

_ITERATIONS = 8
_TURN_SPREAD = 0.4
"""Radians: how freely a bone leaves the starting pose."""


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
    start = replace(Motion.rest(len(points)), wxyz=wxyz).moved(rotation, shift / scale[:, None])
    return Motion(*(array.astype(np.float32) for array in vars(start).values())), 1 / scale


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
    parts = [_fit(names, points[rows], errors, lengths) for rows in chunks(len(points), 128)]
    return Motion.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _fit(
    names: tuple[str, ...], points: np.ndarray, errors: tuple[float, float, float], lengths: np.ndarray | None
) -> tuple[Motion, np.ndarray]:
    model = articulation(names)
    centre = points.mean(1, keepdims=True)
    start, scale = _start(names, points - centre)
    targets = ((points - centre) * scale[:, None, None]).astype(np.float32)
    stiffness = np.full(model.size + 1, 1e-2, np.float32)
    stiffness[model.turns] = _TURN_SPREAD**-2
    stiffness[model.turns.start : model.turns.start + 3] = 1e-2
    stiffness[model.lengths] = np.where(IS_MARK | (lengths is not None), 1e10, LENGTH_SPREAD**-2)
    start = replace(
        start, lengths=np.tile(MEAN_LENGTHS if lengths is None else lengths, (len(points), 1)).astype(np.float32)
    )
    trust = 1 / np.array(errors, np.float32)

    def evaluate(x: np.ndarray) -> list[Block]:
        # The last parameter stretches the body, since the points' unit is not known.
        found, jacobian = model.linearise(start, x[:, :-1])
        zoom = np.exp(x[:, -1, None, None])

        def full_jacobian() -> np.ndarray:
            columns = np.concatenate([jacobian(), found[..., None]], -1) * (zoom * trust)[..., None]
            return columns.reshape(len(x), -1, x.shape[1])

        return [squared(((zoom * found - targets) * trust).reshape(len(x), -1), full_jacobian)]

    lower, upper = model.bounds(start)
    bounds = np.pad(lower, ((0, 0), (0, 1)), constant_values=-1), np.pad(upper, ((0, 0), (0, 1)), constant_values=1)
    x = minimise(evaluate, np.zeros_like(bounds[0]), _ITERATIONS, stiffness, 0.02 * float(trust.max()) ** 2, bounds)[0]
    motion, scale = model.apply(start, x[:, :-1]), scale * np.exp(-x[:, -1])
    return replace(motion, root=motion.root + centre[:, 0] * scale[:, None]), scale
