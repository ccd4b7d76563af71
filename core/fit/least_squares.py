"""The one least-squares loop: Levenberg-Marquardt on reweighted residual blocks, for a batch of problems at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..body.rotations import apply, dot

Kernel = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From squared lengths s to the cost ρ(s) and the weight ρ′(s)."""


@dataclass(frozen=True)
class Block:
    """A term of the cost, with the residual and Jacobian of the quadratic that stands in for it at this point."""

    cost: np.ndarray
    """(F,)"""
    residual: np.ndarray
    """(F, R)"""
    jacobian: Callable[[], Any]
    """Gives (F, R, D), or what the linear solver takes. Not called when only the cost is needed."""


LinearSolver = Callable[[Sequence[Block], np.ndarray, np.ndarray], np.ndarray]
"""From blocks, a diagonal d and a target t, both (F, D), to the step s that minimises |r + J s|² + Σ d (s − t)²."""


def squared(residual: np.ndarray, jacobian: Callable[[], Any]) -> Block:
    """The cost |residual|²."""
    return Block(dot(residual, residual), residual, jacobian)


def robust(residual: np.ndarray, jacobian: Callable[[], np.ndarray], kernel: Kernel) -> Block:
    """The cost Σ ρ(|residual|²) over the K groups of a residual (F, K, C), whose Jacobian is (F, K, C, D)."""
    cost, weight = kernel(dot(residual, residual))
    root = np.sqrt(weight)[..., None]
    flat = (residual * root).reshape(len(residual), -1)
    return Block(cost.sum(1), flat, lambda: (jacobian() * root[..., None]).reshape(*flat.shape, -1))


def cauchy(scale: float) -> Kernel:
    """Quadratic up to `scale`; residuals far beyond it hardly pull."""
    return lambda s: (scale**2 * np.log1p(s / scale**2), 1 / (1 + s / scale**2))


def solve_dense(blocks: Sequence[Block], diagonal: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A `LinearSolver` that factors the smaller of the two Gram matrices."""
    jacobian = np.concatenate([block.jacobian() for block in blocks], 1)
    residual = np.concatenate([block.residual for block in blocks], 1) + apply(jacobian, target)
    freedom = diagonal**-0.5
    jacobian = jacobian * freedom[:, None]
    transposed = jacobian.swapaxes(1, 2)
    is_wide = jacobian.shape[1] < jacobian.shape[2]
    gram = jacobian @ transposed if is_wide else transposed @ jacobian
    np.einsum("fii->fi", gram)[:] += 1
    solved = np.linalg.solve(gram, (residual if is_wide else apply(transposed, residual))[..., None])[..., 0]
    return target - freedom * (apply(transposed, solved) if is_wide else solved)


def solve_banded(blocks: Sequence[Block], diagonal: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A `LinearSolver` for sequences, in time and memory linear in their length.

    A block's Jacobian is a pair: values (F, R, W), and the columns (R, W) that they stand in, which rise along W by
    the same steps in every row.
    """
    from scipy.linalg import solveh_banded

    jacobians = [block.jacobian() for block in blocks]
    size, row_starts = diagonal.size, np.arange(len(diagonal))[:, None] * diagonal.shape[1]
    bands = np.zeros((1 + max(int((columns[:, -1] - columns[:, 0]).max(initial=0)) for _, columns in jacobians), size))
    bands[0], right = diagonal.ravel(), (diagonal * target).ravel()
    for block, (values, columns) in zip(blocks, jacobians, strict=True):
        for i in range(columns.shape[1]):
            places = (row_starts + columns[:, i]).ravel()
            right -= np.bincount(places, (values[..., i] * block.residual).ravel(), size)
            for j in range(i, columns.shape[1] * bool(len(columns))):
                bands[columns[0, j] - columns[0, i]] += np.bincount(
                    places, (values[..., i] * values[..., j]).ravel(), size
                )
    return solveh_banded(bands, right, lower=True, check_finite=False).reshape(diagonal.shape)


def minimise(
    evaluate: Callable[[np.ndarray], Sequence[Block]],
    start: np.ndarray,
    iterations: int,
    stiffness: np.ndarray | float = 0.0,
    damping: float = 1e-3,
    bounds: tuple[np.ndarray, np.ndarray] | None = None,
    solve: LinearSolver = solve_dense,
) -> tuple[np.ndarray, np.ndarray]:
    """The best x (F, D) found for Σ block costs + Σ stiffness · x², and its cost (F,).

    A row whose cost rises takes a shorter, more damped step from its best point, so none ends worse than it began.
    """
    x = best = start
    best_cost = np.full(len(x), np.inf)
    row_damping = np.full((len(x), 1), damping, x.dtype)
    for remaining in range(iterations, -1, -1):
        blocks = evaluate(x)
        cost = sum(block.cost for block in blocks) + dot(stiffness * x, x)
        better = (cost <= best_cost)[:, None]
        best, best_cost = np.where(better, x, best), np.fmin(cost, best_cost)
        if not remaining:
            break
        diagonal = np.broadcast_to(stiffness + row_damping, x.shape)
        step = solve(blocks, diagonal, -x * stiffness / diagonal)
        x = np.where(better, x + step, best + 0.3 * (x - best)).astype(start.dtype, copy=False)
        x = x if bounds is None else x.clip(*bounds)
        row_damping = np.where(better, row_damping / 2, row_damping * 8)
    return best, best_cost
