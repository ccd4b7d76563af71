"""Ways to keep the residuals of a term few, since the linear step grows with their cube."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...body import rotations
from ..least_squares import squared
from ..linear import Block
from ..state import State


def active(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An index that takes (F, K) to (F, R): each frame's entries that are not zero, padded with ones that are."""
    is_zero = weights == 0
    most = np.count_nonzero(weights) if len(weights) == 1 else (~is_zero).sum(1).max()
    chosen = is_zero.argsort(1, kind="stable")[:, :most]
    return np.arange(len(weights))[:, None], chosen


def mixed_jacobian(state: State, numbers: np.ndarray, shares: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(F, R, D) the derivative of a mix of points (F, R, M), with these shares, along directions (F, R, 3)."""
    count, rows, mixed = numbers.shape
    each = (shares[..., None] * directions[:, :, None]).reshape(count, -1, 3)
    return state.jacobian(numbers.reshape(count, -1), each).reshape(count, rows, mixed, -1).sum(2)


def shortfall(
    state: State, numbers: np.ndarray, mix: np.ndarray, excess: np.ndarray, way_out: np.ndarray
) -> Iterator[Block]:
    """Penalise `excess` (F, P) ≥ 0, which falls by `way_out` (F, P, 3) as a `mix` (P, N) of these points moves.

    Few are above zero at once, so they share one residual: their norm.
    """
    if excess.any():

        def jacobian() -> np.ndarray:
            pulls = mix.T @ (way_out * rotations.normalised(excess)[..., None])
            return -state.summed_jacobian(numbers, pulls)

        yield squared(rotations.norm(excess)[:, None], jacobian)
