"""Large matrix products. Blender builds its NumPy without a fast BLAS, but the extension's SciPy brings one."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

_FEW_ROWS = 3
"""BLAS repacks a matrix to multiply it by another, which takes longer than this many products with a vector."""


@cache
def _libraries(has_scipy: bool) -> Any:
    """Those that are loaded. SciPy brings one more."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """For many small products, on which threads gain nothing. On a busy machine they wait for each other."""
    with _libraries("scipy.linalg" in sys.modules).limit(limits=1):
        yield


def through_numpy(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b` for a matrix b, or for a stack of them."""
    return (a[:, None] @ b)[:, 0] if a.ndim == b.ndim == 2 and 1 < len(a) <= _FEW_ROWS else a @ b


@cache
def _routines(kind: np.dtype) -> tuple[Any, Any]:
    from scipy.linalg.blas import get_blas_funcs

    gemm, gemv = get_blas_funcs(("gemm", "gemv"), dtype=kind)
    return gemm, gemv


def through_scipy(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """As `through_numpy`."""
    if not (a.size and b.size):
        return a @ b
    if b.ndim == 3:
        return np.array([through_scipy(a[place % len(a)] if a.ndim == 3 else a, each) for place, each in enumerate(b)])
    gemm, gemv = _routines(np.promote_types(a.dtype, b.dtype))
    # BLAS stores by column, so the transposed product needs no copies.
    stored, is_transposed = (b, True) if b.flags.f_contiguous else (b.T, False)
    if len(a) <= _FEW_ROWS:
        return np.array([gemv(1, stored, row, trans=is_transposed) for row in a])
    return gemm(1, stored, a.T, trans_a=is_transposed).T


product = through_scipy if __name__.startswith("bl_ext.") else through_numpy
