"""Rotations on whole arrays. Quaternions are (..., 4) in wxyz order; matrices (..., 3, 3) act on column vectors."""

from __future__ import annotations

import inspect

import numpy as np

IDENTITY_WXYZ = np.array([1.0, 0.0, 0.0, 0.0])
_CONJUGATE = np.array([1, -1, -1, -1], np.int8)
_einsum = inspect.unwrap(np.einsum)
"""Without the search for other libraries' array types, which is a third of its time on one pose."""


def _quaternion_tables() -> tuple[np.ndarray, np.ndarray]:
    """The product (16, 4) and the rotation matrix (16, 9) as linear maps of the outer product of two quaternions."""
    product = np.zeros((4, 4, 4))
    for i in range(4):
        product[0, i, i] = product[i, 0, i] = 1
    for i, j, k in ((1, 2, 3), (2, 3, 1), (3, 1, 2)):
        product[i, i, 0], product[i, j, k], product[j, i, k] = -1, 1, -1
    sandwich = np.einsum("avm,mbr,b->abrv", product, product, _CONJUGATE)[:, :, 1:, 1:]
    return product.reshape(16, 4).astype(np.float32), sandwich.reshape(16, 9).astype(np.float32)


# One matrix product per operation keeps a single pose fast as well as a large batch.
_PRODUCT, _TO_MATRIX = _quaternion_tables()
_FROM_MATRIX = (_TO_MATRIX.T + _TO_MATRIX.T.reshape(9, 4, 4).swapaxes(1, 2).reshape(9, 16)) / 2
_SKEW = np.cross(np.eye(3)[:, None], np.eye(3)[None]).swapaxes(1, 2).reshape(3, 9).astype(np.float32)
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)[None]).reshape(9, 3).astype(np.float32)


def _linear(values: np.ndarray, table: np.ndarray, *shape: int) -> np.ndarray:
    return (values.reshape(-1, len(table)) @ table).reshape(*shape)


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Dot product along the last axis."""
    return _einsum("...i,...i->...", a, b)


def norm(vectors: np.ndarray) -> np.ndarray:
    """Length along the last axis."""
    return np.sqrt(_einsum("...i,...i->...", vectors, vectors))


def normalised(vectors: np.ndarray) -> np.ndarray:
    """Unit length along the last axis; zero stays zero."""
    return vectors / np.maximum(norm(vectors), 1e-12)[..., None]


def nearest_on_segment(offsets: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For points at these offsets from a segment's start: the nearest place on it, from 0 to 1, and the distance."""
    places = (dot(offsets, along) / np.maximum(dot(along, along), 1e-18)).clip(0, 1)
    return places, norm(offsets - places[..., None] * along)


def skew(vectors: np.ndarray) -> np.ndarray:
    """The matrices (..., 3, 3) for which `skew(a) @ b` is a × b."""
    return _linear(vectors, _SKEW, *vectors.shape[:-1], 3, 3)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`np.cross`, without its overhead on a single pose."""
    outer = _einsum("...i,...j->...ij", a, b)
    return _linear(outer, _CROSS, *outer.shape[:-2], 3)


def apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each vector (..., n) through its matrix (..., m, n)."""
    return _einsum("...ij,...j->...i", matrices, vectors)


def multiply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The rotation b, then a."""
    outer = _einsum("...i,...j->...ij", a, b)
    return _linear(outer, _PRODUCT, *outer.shape[:-2], 4)


def inverse(wxyz: np.ndarray) -> np.ndarray:
    return wxyz * _CONJUGATE


def to_matrix(wxyz: np.ndarray) -> np.ndarray:
    """Matrices of unit quaternions."""
    return _linear(_einsum("...i,...j->...ij", wxyz, wxyz), _TO_MATRIX, *wxyz.shape[:-1], 3, 3)


def _signed(values: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Negative where `like` is, which −0 is not."""
    return np.copysign(values, like + 0.0)


def from_matrix(matrices: np.ndarray) -> np.ndarray:
    """Unit quaternions with w ≥ 0."""
    # This is 4 q qᵀ; its row with the largest diagonal is the best-conditioned multiple of q.
    outer = _linear(matrices, _FROM_MATRIX, -1, 16)
    diagonal = outer[:, ::5]
    diagonal += 1
    wxyz = outer.reshape(-1, 4).take(np.arange(0, 4 * len(outer), 4) + diagonal.argmax(1), 0)
    return (wxyz / _signed(norm(wxyz), wxyz[:, 0])[:, None]).reshape(*matrices.shape[:-2], 4)


def from_rotvec(rotvec: np.ndarray) -> np.ndarray:
    """Quaternions of axis × angle (radians)."""
    angle = np.maximum(norm(rotvec)[..., None], 1e-12)
    half = angle / 2
    return np.concatenate([np.cos(half), rotvec * (np.sin(half) / angle)], -1)


def from_gibbs(gibbs: np.ndarray) -> np.ndarray:
    """Quaternions of axis × tan(angle / 2), which need no trigonometry."""
    return normalised(np.concatenate([np.ones((*gibbs.shape[:-1], 1), gibbs.dtype), gibbs], -1))


def gibbs_axes(gibbs: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The further turn that comes of changing twice a Gibbs vector. With its sign reversed, in the turned axes."""
    return (changes + cross(gibbs, changes)) / (1 + dot(gibbs, gibbs))[..., None]


def to_rotvec(wxyz: np.ndarray) -> np.ndarray:
    """Axis × angle, the short way round."""
    w, axis = wxyz[..., :1], wxyz[..., 1:]
    sine = np.maximum(norm(axis)[..., None], 1e-12)
    return axis * _signed(2 * np.arctan2(sine, np.abs(w)) / sine, w)


def about_z(angles: np.ndarray | float) -> np.ndarray:
    """Matrices that turn about Z: a body's heading, or a camera's roll."""
    return to_matrix(from_rotvec(np.multiply.outer(angles, (0.0, 0.0, 1.0))))


def turn_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The rotation vector, in a's axes, that leads to b the short way round."""
    return to_rotvec(multiply(inverse(a), b))


def angle_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The angle in radians from one rotation to another."""
    return norm(turn_between(a, b))


def aligned(wxyz: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The same rotations, with the sign that is nearer to `reference`."""
    return np.where(dot(wxyz, reference)[..., None] < 0, -wxyz, wxyz)


def continuous(wxyz: np.ndarray) -> np.ndarray:
    """The same rotations, with no change of sign from one frame (first axis) to the next."""
    flipped = np.cumsum(dot(wxyz[1:], wxyz[:-1]) < 0, axis=0) % 2 == 1
    return np.concatenate([wxyz[:1], np.where(flipped[..., None], -wxyz[1:], wxyz[1:])])


def slerp(a: np.ndarray, b: np.ndarray, fraction: np.ndarray | float) -> np.ndarray:
    """From a (0) to b (1) the short way; `fraction` broadcasts against the shape without its last axis."""
    return multiply(a, from_rotvec(turn_between(a, b) * np.asarray(fraction)[..., None]))


def shortest_arc(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The least rotation that turns one direction into another."""
    start, end = normalised(start), normalised(end)
    w, axis = 1 + dot(start, end)[..., None], cross(start, end)
    if (is_reversed := w < 1e-9).any():
        axis = np.where(is_reversed, cross(start, np.eye(3, dtype=start.dtype)[np.abs(start).argmin(-1)]), axis)
    return normalised(np.concatenate([w, axis], -1))


def swing(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """`shortest_arc` as matrices."""
    return to_matrix(shortest_arc(start, end))


def twist_angle(wxyz: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """The part of a rotation that turns about a unit axis, in (−π, π]."""
    wxyz = aligned(wxyz, IDENTITY_WXYZ)
    return 2 * np.arctan2(dot(wxyz[..., 1:], axis), wxyz[..., 0])


def frame(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The rotation whose first column is along `first` and whose second is nearest to `second`."""
    x = normalised(first)
    y = normalised(second - x * dot(x, second)[..., None])
    axes = np.empty((*y.shape, 3), y.dtype)
    axes[..., 0], axes[..., 1], axes[..., 2] = x, y, cross(x, y)
    return axes


def nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    """To each of these (..., 3, 3), without reflection."""
    u, _, vt = np.linalg.svd(matrices)
    u[..., 2] *= np.linalg.det(u @ vt)[..., None]
    return u @ vt


def procrustes(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rotation, scale and shift that minimise Σ w |scale · rotation · source + shift − target|², without reflection.

    Points are (..., N, 3) and weights (..., N).
    """
    weights = np.ones(source.shape[-2]) if weights is None else weights
    share = (weights / weights.sum(-1, keepdims=True))[..., None]
    source_centre, target_centre = (share * source).sum(-2), (share * target).sum(-2)
    a, b = source - source_centre[..., None, :], target - target_centre[..., None, :]
    covariance = (share * b).swapaxes(-1, -2) @ a
    rotation = nearest_rotation(covariance)
    scale = (rotation * covariance).sum((-1, -2)) / np.maximum((share * a * a).sum((-1, -2)), 1e-18)
    return rotation, scale, target_centre - scale[..., None] * apply(rotation, source_centre)
