"""Euler angles in radians, stored as x, y, z. `order` lists the axes from the first turn to the last, as in Blender."""

from __future__ import annotations

import numpy as np

ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")


def about_axis(axis: int, angles: np.ndarray) -> np.ndarray:
    """Matrices (..., 3, 3) that turn about one of the three axes."""
    matrices = np.zeros((*np.shape(angles), 3, 3))
    j, k = (axis + 1) % 3, (axis + 2) % 3
    matrices[..., axis, axis] = 1
    matrices[..., j, j] = matrices[..., k, k] = np.cos(angles)
    matrices[..., k, j] = np.sin(angles)
    matrices[..., j, k] = -matrices[..., k, j]
    return matrices


def to_matrix(angles: np.ndarray, order: str) -> np.ndarray:
    first, second, third = (about_axis(axis, angles[..., axis]) for axis in map("XYZ".index, order))
    return third @ second @ first


def from_matrix(matrices: np.ndarray, order: str) -> np.ndarray:
    """The angles whose middle turn is within a quarter turn of zero."""
    i, j, k = map("XYZ".index, order)
    sign = 1 if j == (i + 1) % 3 else -1
    m = matrices
    first = np.arctan2(sign * m[..., k, j], m[..., k, k])
    # Taking the last turn from what the first leaves keeps the result exact in gimbal lock.
    sine, cosine = np.sin(first), np.cos(first)
    angles = np.empty(matrices.shape[:-1])
    angles[..., i] = first
    angles[..., j] = np.arctan2(-sign * m[..., k, i], np.hypot(m[..., i, i], m[..., j, i]))
    angles[..., k] = np.arctan2(
        sine * m[..., i, k] - sign * cosine * m[..., i, j], cosine * m[..., j, j] - sign * sine * m[..., j, k]
    )
    return angles


def _twin(angles: np.ndarray, order: str) -> np.ndarray:
    """The other angles that give the same rotation."""
    return np.pi + angles * np.where(np.arange(3) == "XYZ".index(order[1]), -1, 1)


def _wrapped(angles: np.ndarray) -> np.ndarray:
    return angles - 2 * np.pi * np.round(angles / (2 * np.pi))


def _twin_is_nearer(angles: np.ndarray, order: str, reference: np.ndarray, axes: np.ndarray | int = 1) -> np.ndarray:
    own, twin = ((np.abs(_wrapped(each - reference)) * axes).sum(-1) for each in (angles, _twin(angles, order)))
    return twin < own


def nearest_on(angles: np.ndarray, order: str, reference: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Of the two sets of angles for each rotation, the one nearer to `reference` on the flagged axes."""
    return np.where(_twin_is_nearer(angles, order, reference, axes)[..., None], _wrapped(_twin(angles, order)), angles)


def continuous(angles: np.ndarray, order: str, start: np.ndarray | None = None) -> np.ndarray:
    """The same rotations (F, ..., 3), each frame's as near as can be to the one before, and the first to `start`."""
    first = np.zeros_like(angles[:1]) if start is None else np.broadcast_to(start, angles[:1].shape)
    angles = np.concatenate([first, angles])
    twinned = np.cumsum(_twin_is_nearer(angles[1:], order, angles[:-1]), axis=0) % 2 == 1
    angles[1:] = np.where(twinned[..., None], _twin(angles[1:], order), angles[1:])
    return first + np.cumsum(_wrapped(np.diff(angles, axis=0)), axis=0)
