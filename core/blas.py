"""Large matrix products. Blender builds its NumPy without a fast BLAS, but the extension's SciPy brings one."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np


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


def through_scipy(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b` for a matrix b, or for a stack of them."""
    from scipy.linalg.blas import get_blas_funcs

    if b.ndim == 3:
        return np.stack([*map(through_scipy, np.broadcast_to(a, (len(b), *a.shape[-2:])), b)])
    # BLAS stores by column, so the transposed product needs no copies.
    return get_blas_funcs("gemm", (a, b))(1, b.T, a.T).T


product = through_scipy if __name__.startswith("bl_ext.") else operator.matmul
