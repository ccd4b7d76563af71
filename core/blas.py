"""Large matrix products. Blender builds its NumPy without a fast BLAS, but the extension's SciPy brings one."""

from __future__ import annotations

import operator

import numpy as np


def through_scipy(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b` for a matrix b, or for a stack of them."""
    from scipy.linalg.blas import get_blas_funcs

    if b.ndim == 3:
        return np.stack([*map(through_scipy, np.broadcast_to(a, (len(b), *a.shape[-2:])), b)])
    # BLAS stores by column, so the transposed product needs no copies.
    return get_blas_funcs("gemm", (a, b))(1, b.T, a.T).T


product = through_scipy if __name__.startswith("bl_ext.") else operator.matmul
