"""The retrieval method's camera: viewpoint votes, then a weak-perspective fit to the neighbours (section 3.4)."""

from __future__ import annotations

import numpy as np

from ...body import rotations
from ...body.camera import orbit_rotation
from ...fit.least_squares import Block, minimise, squared
from ...library.search import Neighbours
from .settings import RetrievalSettings

_ITERATIONS = 6
_VOTE_SOFTNESS = 0.1
"""Radians. Votes lie on a grid, and an unsoftened kernel would pin the viewpoint to one of its nodes."""
_ROLL_STIFFNESS = 1.0


def kernel_terms(squares: np.ndarray, weight: float, softness: float) -> tuple[np.ndarray, np.ndarray]:
    """The cost (F,) weight · mean √squares, and each term's weight (F, K) in the quadratic that touches it here."""
    distances = np.sqrt(np.maximum(squares, 0) + softness**2)
    return weight * distances.mean(1), weight / (2 * squares.shape[1]) / distances


def _offsets(viewpoint: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """(F, K, 2) from each vote to the viewpoint, with the azimuth taken the short way round."""
    offsets = viewpoint[:, None, :2] - votes
    return offsets - 2 * np.pi * np.rint(offsets / (2 * np.pi))


def _vote_block(x: np.ndarray, votes: np.ndarray, weight: float) -> Block:
    """E_a of Eq. 12."""
    offsets = _offsets(x, votes)
    cost, weights = kernel_terms(rotations.dot(offsets, offsets), weight, _VOTE_SOFTNESS)
    root = np.sqrt(weights.sum(1, keepdims=True) + 1e-12)
    return Block(cost, (weights[:, None] @ offsets)[:, 0] / root, lambda: root[..., None] * np.eye(2, x.shape[1]))


def voted_viewpoint(votes: np.ndarray, kernel: bool = True) -> np.ndarray:
    """(F, 2) the first phase: the azimuth and elevation that the votes (F, K, 2) agree on."""
    if not kernel:
        return np.column_stack([np.angle(np.exp(1j * votes[..., 0]).mean(1)), votes[..., 1].mean(1)])
    # The energy has a minimum at each cluster of votes, so start from the best of a sample.
    sample = votes[:, :: 1 + votes.shape[1] // 16]
    costs = [rotations.norm(_offsets(sample[:, index], votes)).mean(1) for index in range(sample.shape[1])]
    start = sample[np.arange(len(votes)), np.argmin(costs, 0)]
    return minimise(lambda x: [_vote_block(x, votes, 1.0)], start, _ITERATIONS)[0]


def camera_rotation(x: np.ndarray) -> np.ndarray:
    """(F, 3, 3) for azimuth, elevation and roll (F, 3 or more)."""
    return rotations.about_z(x[:, 2]) @ orbit_rotation(x[:, 0], x[:, 1])


def fit_camera(
    neighbours: Neighbours, shapes: np.ndarray, points: np.ndarray, settings: RetrievalSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Rotation (F, 3, 3) and pixels per metre (F,) by Eq. 11.

    `shapes` (F, K, N, 3) are the neighbours and `points` (F, N, 2) the query, centred and weighted alike.
    """
    count = len(points)
    moments = (shapes.swapaxes(2, 3) @ shapes).reshape(count, -1, 9)
    start = np.column_stack(
        [voted_viewpoint(neighbours.angles, settings.vote_kernel), neighbours.roll, np.zeros(count)]
    )
    # Each neighbour under its own view says how large the figure is.
    own_rows = neighbours.rotation[..., :2, :]
    sizes = np.sqrt(rotations.dot((own_rows.swapaxes(2, 3) @ own_rows).reshape(moments.shape), moments) + 1e-6)
    size = np.median(sizes, 1)
    scale = rotations.norm(points.reshape(count, -1)) / size
    metres = (points / scale[:, None, None]).astype(shapes.dtype)
    products = (metres.swapaxes(1, 2)[:, None] @ shapes).reshape(count, -1, 6)
    moments, products = moments.astype(float), products.astype(float)

    def evaluate(x: np.ndarray) -> list[Block]:
        rotation, zoom = camera_rotation(x), np.exp(x[:, 3, None, None])
        camera = zoom * rotation[:, :2]
        squares = rotations.apply(moments, (camera.swapaxes(1, 2) @ camera).reshape(count, 9))
        squares += size[:, None] ** 2 - 2 * rotations.apply(products, camera.reshape(count, 6))
        cost, weights = kernel_terms(squares, settings.camera_weight, 0.01)
        # E_b of Eq. 13: the weighted sum over all neighbours and joints is a quadratic in the camera's six numbers.
        factor = np.linalg.cholesky((weights[:, None] @ moments).reshape(count, 3, 3) + 1e-7 * np.eye(3))
        target = np.linalg.solve(factor, (weights[:, None] @ products).reshape(count, 2, 3).swapaxes(1, 2))

        def jacobian() -> np.ndarray:
            level_right = np.column_stack([np.cos(x[:, 0]), np.sin(x[:, 0]), np.zeros(count)])
            axes = np.stack([np.broadcast_to([0, 0, -1.0], (count, 3)), level_right, rotation[:, 2]], 1)
            changes = np.concatenate([camera[:, None] @ rotations.skew(axes), camera[:, None]], 1)
            return (changes @ factor[:, None]).reshape(count, 4, 6).swapaxes(1, 2)

        roll = np.sqrt(_ROLL_STIFFNESS) * np.eye(4)[2]
        return [
            Block(cost, (camera @ factor - target.swapaxes(1, 2)).reshape(count, 6), jacobian),
            _vote_block(x, neighbours.angles if settings.vote_kernel else start[:, None, :2], settings.vote_weight),
            squared((x - start) @ roll[:, None], lambda: np.broadcast_to(roll, (count, 1, 4))),
        ]

    x = minimise(evaluate, start, _ITERATIONS, bounds=(start - np.pi, start + np.pi))[0]
    return camera_rotation(x), scale * np.exp(x[:, 3])
