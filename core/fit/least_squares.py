"""The one least-squares loop: Levenberg-Marquardt on reweighted residual blocks, for a batch of problems at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..body.rotations import dot
from .linear import Block, LinearSolver, solve_dense

_AT_BOUND = 1e6
"""The stiffness that keeps an unknown at a bound that it pushes against."""
_BACK_TO, _EASING, _TIGHTENING = 0.3, 2, 8
"""The share of a failed step that is tried next, and the factors on the damping after a good step and a failed one."""
_MET = 30
"""About the most that a frame costs once its terms are met. A small share of more is no sign of having settled."""

Kernel = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From squared lengths s to the cost ρ(s) and the weight ρ′(s)."""


def squared(residual: np.ndarray, jacobian: Callable[[], Any]) -> Block:
    """The cost |residual|²."""
    return Block(dot(residual, residual), residual, jacobian)


def robust(residual: np.ndarray, jacobian: Callable[[np.ndarray], Any], kernel: Kernel) -> Block:
    """The cost Σ ρ(|residual|²) over the K groups of a residual (F, K, C).

    `jacobian` is given a factor (F, K, 1) for each group's rows.
    """
    cost, weight = kernel(dot(residual, residual))
    factor = np.sqrt(weight)[..., None]
    return Block(cost.sum(1), (residual * factor).reshape(len(residual), -1), lambda: jacobian(factor))


def cauchy(scale: float) -> Kernel:
    """Quadratic up to `scale`; residuals far beyond it hardly pull."""
    return lambda s: (scale**2 * np.log1p(s / scale**2), 1 / (1 + s / scale**2))


def huber(scale: float) -> Kernel:
    """Quadratic up to `scale`; residuals far beyond it pull evenly."""
    return lambda s: (2 * s / (1 + np.sqrt(1 + s / scale**2)), (1 + s / scale**2) ** -0.5)


def minimise(
    evaluate: Callable[[np.ndarray], Sequence[Block]],
    start: np.ndarray,
    iterations: int,
    stiffness: np.ndarray | float = 0.0,
    damping: float = 1e-3,
    bounds: tuple[np.ndarray, np.ndarray] | None = None,
    solve: LinearSolver = solve_dense,
    enough: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """The best x (F, D) found for Σ block costs + Σ stiffness · x², and its cost (F,).

    A row whose cost rises takes a shorter, more damped step from its best point, so none ends worse than it began.
    Where the rows are one problem, each block has a single cost.
    """
    x, best, stopped = start, start, np.zeros_like(start)
    best_cost = np.full(1, np.inf)
    row_damping = np.full((1, 1), damping, x.dtype)
    is_stiff = np.count_nonzero(stiffness) > 0
    for remaining in range(iterations, -1, -1):
        blocks = evaluate(x)
        cost = sum([block.cost for block in blocks], dot(stiffness * x, x) if is_stiff else np.zeros(1))
        better = (cost <= best_cost)[:, None]
        usual = np.minimum(cost, _MET) if len(cost) == len(x) else cost
        has_settled = bool(enough) and (np.abs(best_cost - cost) < enough * (1 + usual)).all()
        best, best_cost = np.where(better, x, best), np.fmin(cost, best_cost)
        if not remaining or has_settled:
            break
        diagonal = stiffness + row_damping + _AT_BOUND * stopped
        step = solve(blocks, diagonal, -x * stiffness / diagonal) if better.any() else 0
        x = np.where(better, x + step, best + _BACK_TO * (x - best)).astype(start.dtype, copy=False)
        if bounds is not None:
            # The next step must do without whatever pushes at a bound.
            within = np.minimum(np.maximum(x, bounds[0]), bounds[1])
            stopped, x = (within != x).astype(x.dtype), within
        row_damping = np.where(better, row_damping / _EASING, row_damping * _TIGHTENING)
    return best, best_cost
