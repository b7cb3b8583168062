"""Machine code from expression graphs, against CasADi's own evaluation."""

from concurrent.futures import ThreadPoolExecutor

import casadi as ca
import numpy as np
import pytest

from poise.compiler.graph import Graph, symbols
from poise.compiler.kernel import Kernel
from poise.compiler.machine import lanes
from poise.compiler.parameters import Parameters
from poise.compiler.registers import LONGEST_WHOLE
from poise.core.errors import InputError

UNARY = (
    "neg twice sq inv sqrt fabs floor ceil sign sin cos tan asin acos atan erf exp expm1 log log1p"
    " sinh cosh tanh asinh acosh atanh"
)
BINARY = "add sub mul div fmod remainder pow constpow atan2 hypot fmin fmax"
LOGIC = "lt le eq ne and or if_else_zero copysign"
both_widths = pytest.mark.parametrize("wide", [False, True])


def code(name):
    return getattr(ca, f"OP_{name.upper()}")


def kernel_of(inputs, outputs, shared=(), wide=False):
    return Kernel("a test", None, lambda: Graph(inputs, outputs, shared), wide=wide)


def arithmetic(a, b):
    unary = [ca.SX.unary(code(name), a) for name in UNARY.split()]
    return ca.vertcat(*unary, *(ca.SX.binary(code(name), a, b) for name in BINARY.split()))


@both_widths
def test_every_operation_agrees_with_casadi(wide):
    a, b = symbols(1), symbols(1)
    logic = [ca.SX.binary(code(name), a, b) for name in LOGIC.split()]
    results = ca.vertcat(arithmetic(a, b), *logic, ca.logic_not(a))
    values = [-2.7, -1.0, -0.3, 0.0, 0.45, 1.0, 3.1]
    left, right = (grid.ravel() for grid in np.meshgrid(values, values))
    (got,) = kernel_of([a, b], [results], wide=wide)(left, right, rows=len(left))
    expected = np.array(ca.Function("f", [a, b], [results])(left[None], right[None])).T
    # A few roundings: a division may become a product with the reciprocal.
    np.testing.assert_allclose(got, expected, rtol=2e-15, atol=5e-16)


@both_widths
def test_nan_comes_out_of_all_arithmetic(wide):
    a, b = symbols(1), symbols(1)
    (got,) = kernel_of([a, b], [arithmetic(a, b)], wide=wide)(
        np.array([np.nan, 0.5]), np.array([0.5, np.nan]), rows=2
    )
    assert np.isnan(got[0]).all()
    assert np.isnan(got[1, len(UNARY.split()) :]).all()


@both_widths
def test_sine_and_cosine_are_as_exact_as_their_argument(wide):
    a, random = symbols(1), np.random.default_rng(0)
    spread = [random.uniform(-size, size, 3000) for size in (1e-8, 4, 100, 1e6)]
    angles = np.concatenate([*spread, np.arange(-40, 41) * np.pi / 2])
    kernel = kernel_of([a], [ca.vertcat(ca.sin(a), ca.cos(a))], wide=wide)
    error = kernel(angles, rows=len(angles))[0] - np.c_[np.sin(angles), np.cos(angles)]
    # Without fused products, taking off whole half turns costs one rounding of the angle.
    assert (np.abs(error).max(axis=1) <= 5e-16 + np.spacing(np.abs(angles))).all()
    assert np.isnan(kernel(np.array([np.inf]))[0]).all()


@both_widths
def test_any_number_of_rows_is_filled_in_row_major_order_and_nothing_past_them(wide):
    matrix, shared = symbols(2, 3), symbols(3, 2)
    sparse = ca.diag(matrix[0, :2].T)
    kernel = kernel_of([matrix], [matrix @ shared, sparse], [shared], wide)
    random = np.random.default_rng(0)
    for rows in range(2 * lanes() + 2):
        a, b = random.normal(size=(rows, 2, 3)), random.normal(size=(3, 2))
        product, diagonal = np.zeros((2, rows + lanes(), 2, 2))
        kernel.bind(a, b, product[:rows], diagonal[:rows], rows=rows)()
        np.testing.assert_allclose(product[:rows], a @ b, atol=1e-14)
        np.testing.assert_array_equal(diagonal[:rows], a[:, :1, :2] * np.eye(2))
        assert not product[rows:].any() and not diagonal[rows:].any()


def test_a_scalar_row_may_read_what_the_last_one_wrote():
    x, powers = symbols(1), np.ones(6)
    kernel_of([x], [3 * x]).bind(powers[:-1], powers[1:], rows=5)()
    assert powers.tolist() == [1, 3, 9, 27, 81, 243]


def test_a_fanned_row_has_an_alternative_in_each_lane_and_may_read_the_last():
    x, push, rate = symbols(2), symbols(2), symbols(1)
    graph = Graph([x, push], [rate * x + push], [rate], fanned=[x, rate])
    xs, pushes, rates = np.ones((4, 2, lanes())), np.arange(6.0).reshape(3, 2), np.arange(lanes())
    Kernel("a test", None, lambda: graph).bind(xs[:-1], pushes, 1.0 * rates, xs[1:], rows=3)()
    np.testing.assert_array_equal(xs[1:], rates * xs[:-1] + pushes[..., None])


def test_results_are_the_caller_s_own_in_any_thread():
    x = symbols(3)
    kernel, rows = kernel_of([x], [2 * x]), np.random.default_rng(0).normal(size=(3, 2000)).T
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(np.vstack(list(pool.map(kernel, rows))), 2 * rows)
    with pytest.raises(ValueError, match="size 1"):
        kernel(np.ones(1))


def test_parameters_are_read_at_run_time():
    parameters = Parameters(gain=2.0, matrix=np.zeros((2, 3)), vector=[1, 2, 3])
    values, p = parameters.symbols()
    kernel = kernel_of([], [p["gain"] * p["matrix"] @ p["vector"]], [values])
    parameters["matrix"] = [[1, 2, 3], [4, 5, 6]]
    assert kernel(parameters.values)[0].tolist() == [28, 64]


@pytest.mark.parametrize("array", [np.zeros(2), np.zeros(3, np.float32), np.zeros(6)[::2]])
def test_a_buffer_that_does_not_fit_is_refused(array):
    x = symbols(3)
    with pytest.raises(ValueError, match="3 contiguous doubles"):
        kernel_of([x], [2 * x]).bind(np.zeros(3), array)


def test_an_unsupported_operation_is_named():
    x = symbols(1)
    with pytest.raises(InputError, match="OP_ERFINV"):
        kernel_of([x], [ca.erfinv(x)])


@both_widths
def test_a_graph_that_is_cut_into_blocks_agrees_with_numpy(wide):
    """Early values are still needed at the end, many cuts later."""

    def churn(first, where):
        x = first
        for _ in range(LONGEST_WHOLE // 50):
            x = 0.5 * x[where] + first
        return x

    order, x = list(np.random.default_rng(0).permutation(50)), symbols(50)
    rows = np.random.default_rng(1).normal(size=(11, 50))
    result = churn(x, order) + ca.SX.ones(50)
    assert ca.Function("f", [x], [result], {"cse": True}).n_instructions() > LONGEST_WHOLE
    (got,) = kernel_of([x], [result], wide=wide)(rows, rows=11)
    assert got == pytest.approx(churn(rows.T, order).T + 1, rel=1e-12)
