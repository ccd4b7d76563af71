"""The linear step of the least-squares loop: dense for stills, and banded for clips."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ..blas import one_thread, product
from ..body.frames import chunks
from ..body.rotations import apply

_ROUNDING = 30
"""The diagonal grows by this many rounding errors, which keeps the factorisation positive."""
_RUN = 32
"""Frames whose normal equations are built at once: they stay in the cache, and need no new pages of memory."""


class Stencil(NamedTuple):
    """The Jacobian of residuals (F − n + 1, C) that each take n taps along time from one of the columns."""

    columns: slice
    taps: tuple[float, ...]
    weights: np.ndarray


class Steps(NamedTuple):
    """The Jacobian of residuals (F − 1, R) that are the weighted change, to the next frame, of values (F, R)."""

    of_values: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Block:
    """A part of the cost, with the residual and Jacobian of the quadratic that stands in for it at this point."""

    cost: np.ndarray
    """(F,)"""
    residual: np.ndarray
    """(F, R)"""
    jacobian: Callable[[], np.ndarray | Stencil | Steps]
    """As an array, (F, R, D). Not called when only the cost is needed."""


LinearSolver = Callable[[Sequence[Block], np.ndarray, np.ndarray], np.ndarray]
"""From blocks, a diagonal d and a target t, both (F, D), to the step s that minimises |r + J s|² + Σ d (s − t)²."""


def solve_dense(blocks: Sequence[Block], diagonal: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A `LinearSolver` for frames that know nothing of each other. It factors the smaller of the two Gram matrices."""
    diagonal, pull, jacobians, residuals = diagonal.copy(), diagonal * target, [], []
    for block in blocks:
        if isinstance(part := block.jacobian(), Stencil):
            diagonal[:, part.columns] += part.weights**2
            pull[:, part.columns] -= part.weights * block.residual
        else:
            jacobians.append(part)
            residuals.append(block.residual)
    target, freedom = pull / diagonal, diagonal**-0.5
    if not jacobians:
        return target
    jacobian = np.concatenate(jacobians, 1)
    residual = np.concatenate(residuals, 1, dtype=jacobian.dtype) + apply(jacobian, target)
    jacobian *= freedom[:, None]
    transposed = jacobian.swapaxes(1, 2)
    is_wide = jacobian.shape[1] < jacobian.shape[2]
    gram = product(jacobian, transposed) if is_wide else product(transposed, jacobian)
    squares = np.einsum("fii->fi", gram)
    squares += 1 + _ROUNDING * np.finfo(gram.dtype).eps * squares
    solved = np.linalg.solve(gram, (residual if is_wide else apply(transposed, residual))[..., None])[..., 0]
    return target - freedom * (apply(transposed, solved) if is_wide else solved)


def solve_banded(blocks: Sequence[Block], diagonal: np.ndarray, target: np.ndarray, own: int) -> np.ndarray:
    """A `LinearSolver` for a clip, in time and memory linear in its length.

    The columns past the first `own` hold one value for all frames. Only blocks within a frame may depend on them.
    """
    from scipy.linalg import solveh_banded

    (count, size), kind = diagonal.shape, target.dtype
    # LAPACK's storage: each unknown's row of the normal matrix, from the diagonal to two frames on.
    band = np.zeros((count, own, 2 * own + 1), kind)
    strides = band.strides[0], band.strides[1] - band.strides[2], band.strides[2]
    by_frame = np.lib.stride_tricks.as_strided(band, (count, own, 2 * own), strides)
    squares, right = np.array(diagonal, kind), (diagonal * target).astype(kind)
    rows, stencils, links = [np.zeros((count, 1, size), kind)], [], []
    for block in blocks:
        part, residual = block.jacobian(), block.residual.astype(kind, copy=False)
        if isinstance(part, Stencil):
            stencils.append((part, residual))
        elif isinstance(part, Steps):
            weights = np.pad(part.weights.astype(kind), ((1, 1), (0, 0)))
            pulls = np.diff(weights * np.pad(residual, ((1, 1), (0, 0))), axis=0)
            right += (pulls[:, None] @ part.of_values)[:, 0]
            rows.append(part.of_values * np.hypot(weights[1:], weights[:-1])[..., None])
            links.append((part.of_values[:-1, :, :own], weights[1:-1, :, None] ** 2, part.of_values[1:, :, :own]))
        else:
            rows.append(part)
            right -= (residual[:, None] @ part)[:, 0]
    with_shared, upper = np.empty((count, size, size - own), kind), np.tri(own, dtype=kind).T.copy()
    for run in chunks(count, _RUN):
        jacobian = np.concatenate([part[run] for part in rows], 1)
        gram = product(np.ascontiguousarray(jacobian.swapaxes(1, 2)), jacobian)
        by_frame[run, :, :own] += gram[:, :own, :own] * upper
        with_shared[run] = gram[..., own:]
    for earlier, stiffness, later in links:
        for run in chunks(count - 1, _RUN):
            by_frame[:-1][run, :, own:] -= product((earlier[run] * stiffness[run]).swapaxes(1, 2), later[run])
    for (columns, taps, weights), residual in stencils:
        length, weight_squares, pulls = len(residual), weights**2, weights * residual
        for (first, tap), (second, other) in combinations_with_replacement(enumerate(taps), 2):
            if first == second:
                squares[first : first + length, columns] += tap**2 * weight_squares
                right[first : first + length, columns] -= tap * pulls
            else:
                band[first : first + length, columns, (second - first) * own] += tap * other * weight_squares
    band[..., 0] += squares[:, :own]
    band[..., 0] *= 1 + _ROUNDING * np.finfo(kind).eps

    border = with_shared[:, :own].reshape(count * own, size - own)
    sides = np.column_stack([right[:, :own].ravel(), border])
    with one_thread():  # SciPy may have been loaded just now
        lower = band.reshape(count * own, -1).T
        solved = solveh_banded(lower, sides, overwrite_ab=True, lower=True, check_finite=False)
    corner = with_shared[:, own:].sum(0, float) + np.diag(squares[:, own:].sum(0))
    reduced = border.T.astype(float) @ solved
    shared = np.linalg.solve(corner - reduced[:, 1:], right[:, own:].sum(0) - reduced[:, 0])
    step = (solved[:, 0] - solved[:, 1:] @ shared).reshape(count, own)
    return np.hstack([step, np.tile(shared, (count, 1))])
