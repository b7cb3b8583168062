"""The same answers with narrower vectors, and code that other processors can take too."""

import functools

import casadi as ca
import llvmlite.binding as llvm
import numpy as np
import pytest

import poise
from poise.compiler import cache, machine, numba_front, routine, sized
from poise.compiler.graph import Graph, symbols, translate
from poise.compiler.kernel import bound_call
from poise.compiler.primitives import multiply

HOST = machine.processor()
on_x86 = pytest.mark.skipif("+avx2" not in HOST[2], reason="It masks the features of an x86.")


def operations(writer, out, table, first, a, b):
    writer.combine(out[1:-1, 1:-1], first, (a.T, b), (a[:1].T, b[1:2, :-1]))
    writer.exchange(table, 2)


@routine.compiled
def product(out, a, b):
    multiply(out, a.T, b, None)
    return 0


def check_sized(rows, columns):
    random = np.random.default_rng(0)
    shapes = (rows + 2, columns + 2), (rows, rows + 3), (rows, columns + 1), (5, rows), (5, columns)
    out, table, first, a, b = arrays = [random.normal(size=shape) for shape in shapes]
    expected, p = out.copy(), rows // 2
    expected[1:-1, 1:-1] = first[:, :-1] + a.T @ b + np.outer(a[0], np.r_[b[1, :-1], 0])
    x = np.arange(rows + 3.0)
    y = table @ x
    entry = machine._Entry(sized.sized("a test", operations, *arrays))
    bound_call(entry, [p, *(array.ctypes.data for array in arrays)], arrays)()
    np.testing.assert_allclose(out, expected, rtol=0, atol=1e-14)
    x[2 + p], y[p] = y[p], x[2 + p]
    np.testing.assert_allclose(table @ x, y, atol=1e-9)


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (7, 8), (14, 22), (31, 43)])
def test_sized_arithmetic_agrees_with_numpy_and_leaves_its_border(rows, columns):
    check_sized(rows, columns)


@pytest.fixture
def pretend(monkeypatch):
    """Makes the compiler take this for another processor, and forget what it has loaded."""

    def change(processor):
        for module in (machine, cache):
            monkeypatch.setattr(module, "processor", lambda: processor)
        monkeypatch.setattr(routine, "_entries", {})
        for module, name in ((cache, "_toolchain"), (sized, "_address"), (numba_front, "_lowered")):
            monkeypatch.setattr(module, name, functools.cache(getattr(module, name).__wrapped__))

    machine._linker()
    return change


def swing():
    """Return a plan that meets its effort limit, after a descent that needs short steps."""
    task = poise.load_task("pendulum_swingup", ["planner.horizon=45", "planner.dt=0.05"])
    return poise.ILQR(task).solve([0.3, 0], np.ones((45, 1)))


@pytest.fixture(scope="module")
def expected():
    return swing()


@on_x86
@pytest.mark.parametrize(
    ("name", "features", "lanes"), [("haswell", "+avx,+avx2", 4), ("x86-64", "", 2)]
)
def test_narrower_vectors_give_the_same_answers(expected, pretend, name, features, lanes):
    pretend((HOST[0], name, features))
    assert machine.lanes() == lanes
    check_sized(14, 22)
    a, b = np.random.default_rng(0).normal(size=(2, 11, 11))
    routine.bind("a test", product, out := np.zeros((11, 11)), a, b)()
    np.testing.assert_allclose(out, a.T @ b, atol=1e-14)
    plan = swing()
    assert (plan.status, plan.iterations) == ("converged", expected.iterations)
    np.testing.assert_allclose(plan.xs, expected.xs, atol=1e-8)
    np.testing.assert_allclose(plan.gains, expected.gains, atol=1e-6)


def test_the_code_suits_an_arm_processor_too(pretend):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    pretend(("aarch64-unknown-linux-gnu", "cortex-a72", "+neon"))
    x, arrays = symbols(3), [np.empty((9, 9)) for _ in range(3)]
    outputs = [ca.sin(x), ca.tanh(x), ca.fmin(x, ca.atan(x))]
    writer = sized.Writer(arrays)
    writer.combine(arrays[0], None, (arrays[1].T, arrays[2]))
    writer.exchange(arrays[0], 0)
    graphs = Graph([x], outputs), Graph([x], outputs, fanned=[x])
    for source in (writer.source(), *(translate(graph, machine.lanes()) for graph in graphs)):
        # The ELF header's number for the architecture.
        assert machine.object_code(source)[18] == 183
