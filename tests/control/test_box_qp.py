"""The box QP, against SciPy's bounded least squares."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from poise.compiler.routine import bind
from poise.control.box_qp import allocate_box_qp, solve_box_qp


def solve(H, g, center, limit):
    """With N = −I, ∂k/∂x is the inverse of H's free block."""
    m = len(g)
    work = allocate_box_qp(m, m)
    work.table[:, : 2 * m + 1] = np.c_[-np.eye(m), g, H]
    definite = bind("the box QP", solve_box_qp, work, center, limit)()
    return definite, work.table, work.sides, work.k


@settings(max_examples=300)
@given(st.integers(0, 2**32), st.integers(1, 12), st.floats(0, 3), st.floats(-1, 2))
def test_the_minimiser_and_the_free_inverse_agree_with_scipy(seed, m, decades, size):
    random = np.random.default_rng(seed)
    root = np.logspace(0, -decades, m)[:, None] * np.linalg.qr(random.normal(size=(m, m)))[0]
    wanted, limit = 10**size * random.normal(size=m), random.choice([0.1, 1, 3, np.inf], m)
    # Some entries start on a bound, as those of a saturated plan do.
    center, H = np.clip(random.normal(size=m), -limit, limit), root.T @ root
    definite, table, sides, k = solve(H, -H @ wanted, center, limit)
    bounds = (-limit - center, limit - center)
    expected = lsq_linear(root, root @ wanted, bounds, "bvls", tol=1e-15, max_iter=1000).x
    # H's condition number reaches 1e6, and the entries several hundred.
    assert definite and k == pytest.approx(expected, abs=1e-6)
    assert (table[:, m] == k).all() and not table[sides != 0, :m].any()
    free = np.ix_(sides == 0, sides == 0)
    np.testing.assert_allclose(table[free] @ H[free], np.eye(m)[free], atol=1e-7)
    assert (center + k)[sides != 0] == pytest.approx(sides[sides != 0] * limit[sides != 0])


@pytest.mark.parametrize("corner", [-1.0, 0.0, np.nan])
def test_a_matrix_that_is_not_definite_is_reported(corner):
    assert not solve(np.diag([1, corner]), np.ones(2), np.zeros(2), np.ones(2))[0]
