"""Both ways to a matrix product agree with NumPy's."""

import numpy as np
import pytest

from pose_lift.core.blas import through_numpy, through_scipy


@pytest.mark.parametrize("product", [through_numpy, through_scipy])
@pytest.mark.parametrize("rows", [0, 1, 2, 3, 9])
@pytest.mark.parametrize("stacks", [((), ()), ((), (4,)), ((1,), (4,)), ((4,), (4,))])
def test_any_shape_order_and_precision(product, rows, stacks):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(*stacks[0], rows, 5)), rng.normal(size=(*stacks[1], 5, 7))
    for left in (a, a.astype(np.float32), np.asfortranarray(a)):
        for right in (b, b.astype(np.float32), np.asfortranarray(b), b[..., ::2], b[..., :1]):
            found, expected = product(left, right), left @ right
            assert found.shape == expected.shape and found.dtype == expected.dtype
            assert np.allclose(found, expected, atol=1e-5)
