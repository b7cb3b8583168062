"""Each cost term as the solver sees it: its value by hand, its slopes by finite differences."""

import math
from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import poise
from poise.control.solver import Solver
from poise.core.targets import PoseTarget
from poise.model import costs
from urdf_text import joint, link, write_robot

DT, TURNED = 0.05, Rotation.from_rotvec([0.4, -0.3, 1.0])
TARGET = PoseTarget(np.array([0.1, 0.2, -0.3]), TURNED.as_matrix())
# The first joint is more than a turn from its goal, and the second is past a soft wall.
X, U, START = np.array([7.0, 0.9, -1.5, 0.4]), np.array([0.7, -1.2]), np.array([0.2, -0.1, 0, 0])
WALL = np.array([np.inf, 0.5, 1, 1])


def own(robot, q, v, u):
    return [ca.sin(q[0]) * v[1], u[0] * q[1] ** 2]


def cases(robot):
    """Return terms, and by hand their residuals and whether they count at the last knot."""

    def pose(x):
        return robot.frame_pose(x[:2], "tool")

    def angle(x, u):
        return (Rotation.from_matrix(pose(x)[:3, :3]) * TURNED.inv()).as_rotvec()

    return [
        (costs.state(np.eye(4), "start"), lambda x, u: x - START - [2 * np.pi, 0, 0, 0], True),
        (costs.effort(np.eye(2)), lambda x, u: u, False),
        (costs.frame_position(np.eye(3), "tool"), lambda x, u: pose(x)[:3, 3] - TARGET.xyz, True),
        (costs.frame_orientation(np.eye(3), "tool"), angle, True),
        (costs.limits(np.eye(4), -WALL, WALL), lambda x, u: x - np.clip(x, -WALL, WALL), True),
        (costs.custom(np.eye(2), robot, own), lambda x, u: own(robot, x[:2], x[2:], u), False),
    ]


@pytest.fixture
def task(tmp_path):
    write_robot(
        tmp_path,
        joint("a", "base", "l1", "continuous") + link("l1"),
        joint("b", "l1", "l2", axis=(1, 0, 0), xyz=(0, 0.1, -0.4), rpy=(0.3, 0, 1)) + link("l2"),
        joint("weld", "l2", "tool", "fixed", xyz=(0.1, 0, -0.3)) + link("tool"),
    )
    (tmp_path / "task.yaml").write_text(
        "robot: {urdf: robot.urdf}\nstart: {position: {a: 0.2, b: -0.1}}\n"
        f"goal: {{position: {{a: 0}}}}\nplanner: {{horizon: 1, dt: {DT}, limits: []}}"
    )
    return poise.load_task(tmp_path / "task.yaml")


def slopes(function, z):
    """Central differences, which rounding leaves off by about 1e-16 / 1e-6."""
    nudges = 1e-6 * np.eye(len(z))
    return np.array([np.subtract(function(z + e), function(z - e)) for e in nudges]).T / 2e-6


@pytest.mark.parametrize(
    "index", range(6), ids=["state", "effort", "position", "orientation", "limits", "python"]
)
def test_a_terms_value_gradient_and_gauss_newton_hessian(task, index):
    terms, residuals, lasting = zip(*cases(task.robot), strict=True)
    size = len(terms[index].weight)
    W = np.diag(np.arange(1.0, size + 1)) + 0.3
    # Weights are read at run time, so all cases share one set of kernels.
    terms = [replace(t, weight=W if t is terms[index] else 0 * t.weight) for t in terms]
    solver = Solver(replace(task.problem, terms=tuple(terms)))
    solver.aim(TARGET, task.start)

    def expand(z):
        solver.start_at(z[:4])
        solver.guess(z[None, 4:])
        solver.improve(0, 0.0, 0)
        return solver.plan(0.0).xs[1]

    def residual(z):
        return np.array(residuals[index](z[:4], z[4:]))

    z, entries = np.r_[X, U], [0, 1, 2, 3, 5, 6]
    dynamics, last = slopes(expand, z), np.r_[expand(z), U]
    np.testing.assert_allclose(solver.riccati.dynamics[0][:, entries], dynamics, atol=1e-8)
    r, J, L = residual(z), slopes(residual, z), solver.riccati.costs[0][entries]
    np.testing.assert_allclose(L[:, 4], DT * J.T @ W @ r, atol=1e-8)
    np.testing.assert_allclose(L[:, entries], DT * J.T @ W @ J, atol=1e-8)
    end, J = lasting[index] * residual(last), lasting[index] * slopes(residual, last)[:, :4]
    np.testing.assert_allclose(solver.riccati.final, J.T @ W @ np.c_[J, end], atol=1e-7)
    assert solver.plan(0.0).cost == pytest.approx((DT * r @ W @ r + end @ W @ end) / 2, rel=1e-12)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda robot, q, v, u: math.sin(q[0]), "not those of math"),
        (lambda robot, q, v, u: q if q[0] > 0 else v, "casadi.if_else"),
        (lambda robot, q, v, u: [], "empty"),
    ],
)
def test_a_residual_that_cannot_be_traced_is_refused(task, function, message):
    with pytest.raises(poise.InputError, match=message):
        costs.custom(1.0, task.robot, function)
