"""iLQR and its maximum-entropy controller, against closed forms and SciPy's optimisers."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy.optimize import least_squares, lsq_linear
from scipy.stats import multivariate_normal

import poise

DT, STEPS, REST, GOAL = 0.05, 20, np.zeros(4), np.array([1, -0.5, 0, 0])
A = np.kron([[1, DT], [0, 1]], np.eye(2))
B = np.kron([[DT**2 / 2], [DT]], np.linalg.inv([[2, 1], [1, 1]]))
Q, R, NO_EFFORT = np.diag([10.0, 10, 1, 1]), 0.01 * np.eye(2), np.zeros((STEPS, 2))


def recursion():
    """Return the sliders' gains, their Quu and the first cost to go, by the textbook."""
    P, gains, curvatures = Q, [], []
    for _ in range(STEPS):
        curvatures.insert(0, DT * R + B.T @ P @ B)
        gains.insert(0, -np.linalg.solve(curvatures[0], B.T @ P @ A))
        P = DT * Q + A.T @ P @ (A + B @ gains[0])
    return np.array(gains), np.array(curvatures), P


def rollout(us):
    xs = [REST]
    for u in us:
        xs.append(A @ xs[-1] + B @ u)
    return np.array(xs)


def test_on_a_linear_robot_one_step_gives_lqr(sliders):
    plan, (gains, _, P) = poise.ILQR(sliders()).solve(REST, NO_EFFORT), recursion()
    assert (plan.status, plan.iterations) == ("converged", 1)
    assert plan.cost == pytest.approx(GOAL @ P @ GOAL / 2, rel=1e-12)
    np.testing.assert_allclose(plan.gains, gains, atol=1e-10)
    np.testing.assert_allclose(plan.us[..., None], gains @ (plan.xs[:-1] - GOAL)[..., None], 1e-9)
    np.testing.assert_allclose(plan.xs, rollout(plan.us), atol=1e-12)


def test_effort_bounds_give_the_bounded_optimum_and_no_feedback_on_a_bound(sliders):
    def residuals(us):
        states = (rollout(us.reshape(-1, 2)) - GOAL) * np.sqrt(np.diag(Q))
        return np.r_[np.sqrt(DT) * states[:-1].ravel(), states[-1], np.sqrt(0.01 * DT) * us]

    offset = residuals(np.zeros(2 * STEPS))
    slopes = np.array([residuals(e) - offset for e in np.eye(2 * STEPS)]).T
    best = lsq_linear(slopes, -offset, (-4, 4), "bvls", tol=1e-14)
    plan = poise.ILQR(sliders("robot.effort_limit=4")).solve(REST, NO_EFFORT + 9)
    # The solver stops once a step promises less than 1e-7 of the cost.
    assert (plan.status, plan.cost) == ("converged", pytest.approx(best.cost, rel=1e-6))
    assert np.abs(plan.us).max() == 4
    assert best.active_mask.any() and not plan.gains[best.active_mask.reshape(-1, 2) != 0].any()


def test_a_pendulum_agrees_with_scipys_optimiser():
    planner = "planner={horizon: 15, dt: 0.05, integrator: semi_implicit_euler, limits: [effort]}"
    cost = "cost=[{term: state, weight: 1, velocity: 0.01}, {term: effort, weight: 0.01}]"
    changes = [planner, cost, "goal.position.hinge=1", "robot.damping=0"]
    task = poise.load_task("pendulum_swingup", changes)

    def residuals(us):
        q, v, errors = 0.0, 0.0, [(-1.0, 0.0)]
        for u in us:
            v += DT * task.robot.acceleration([q], [v], [u])[0]
            q += DT * v
            errors.append((q - 1, 0.1 * v))
        return np.r_[np.sqrt(DT) * np.r_[np.ravel(errors[:-1]), 0.1 * us], errors[-1]]

    plan = poise.ILQR(task).solve([0, 0], np.zeros((15, 1)))
    best = least_squares(residuals, np.zeros(15), bounds=(-2, 2), ftol=1e-12)
    assert (plan.status, plan.cost) == ("converged", pytest.approx(best.cost, rel=1e-5))


@pytest.mark.parametrize(("limits", "cost"), [("[effort]", 1.14453), ("[]", 1.09346)])
def test_the_benchmark_reaches_its_known_optimum(test_data, limits, cost):
    task = poise.load_task(test_data / "tasks/panda_benchmark.yaml", [f"planner.limits={limits}"])
    solver, x0 = poise.ILQR(task), np.r_[task.start, np.zeros(7)]
    for us in (None, np.tile(task.robot.gravity(task.start), (30, 1))):
        plan = solver.solve(x0, us)
        assert (plan.status, plan.cost) == ("converged", pytest.approx(cost, rel=1e-4))


@pytest.mark.parametrize(
    ("limit", "entry", "bound"),
    [("velocity_limit=0.6", 2, 0.6), ("position_limit={a: [-1, 1.02]}", 0, 1.02)],
)
def test_a_limit_that_the_best_free_plan_passes_is_kept(sliders, limit, entry, bound):
    x0, task = [0, 0, 0.5 if entry else 6, 0], (f"robot.{limit}", "cost.1.weight=0.1")
    free = poise.ILQR(sliders(*task, "planner.limits=[effort]")).solve(x0)
    plan = poise.ILQR(sliders(*task)).solve(x0)
    assert plan.status == "converged"
    assert 0.85 * bound < plan.xs[:, entry].max() <= bound < free.xs[:, entry].max()


def test_far_limits_do_not_slow_the_benchmark_s_descent(test_data):
    task = poise.load_task(test_data / "tasks/panda_benchmark.yaml")
    guess = np.tile(task.robot.gravity(task.start), (30, 1))
    plan = poise.ILQR(task).solve(np.r_[task.start, np.zeros(7)], guess, max_iterations=5)
    assert plan.cost < 1.001 * 1.14453 and (np.abs(plan.us) <= task.robot.effort_limit).all()


def test_a_limit_that_cannot_be_kept_is_not_converged(sliders):
    plan = poise.ILQR(sliders("robot.effort_limit=4")).solve([8.5, 0, 20, 0])
    assert plan.status in ("stalled", "max_iterations")


def test_hanging_at_rest_is_swung_up_without_a_guess():
    plan = poise.ILQR(poise.load_task("cartpole_swingup")).solve(REST)
    assert plan.status == "converged" and np.cos(plan.xs[-1, 1]) < -0.99
    assert np.abs(plan.xs[:, 0]).max() <= 1 and np.abs(plan.us).max() <= 10


def same(a, b):
    return all(np.array_equal(*pair) for pair in zip(astuple(a), astuple(b), strict=True))


def test_a_solve_carries_nothing_over_and_shares_no_memory():
    task = poise.load_task("cartpole_swingup")
    solver, x0 = poise.ILQR(task), np.array([0.8, 0.5, 1.0, 0])
    us = np.random.default_rng(0).normal(size=(task.problem.horizon, 1))
    first, expected = solver.solve(x0, us), poise.ILQR(task).solve(x0, us)
    assert solver.solve([0, 1, 0, 1e200], us).status == "failed"
    assert same(solver.solve(x0.tolist(), us.tolist()), expected)
    solver.solve(REST)
    assert same(solver.solve(np.repeat(x0, 2)[::2], np.repeat(us, 2, axis=0)[::2]), expected)
    solver.solve(-x0, us, max_iterations=2)
    assert same(first, expected)


@pytest.mark.parametrize("us", [None, NO_EFFORT], ids=["no guess", "a guess"])
def test_max_iterations_is_honoured(sliders, us):
    solver = poise.ILQR(sliders("robot.velocity_limit=0.6"))
    plans = [solver.solve(REST, us, most) for most in range(3)]
    assert [(p.status, p.iterations) for p in plans] == [("max_iterations", k) for k in range(3)]
    whole = solver.solve(REST, us)
    assert whole.iterations > 2 and plans[0].cost != pytest.approx(whole.cost, rel=0.01)


@pytest.mark.parametrize("residual", ["ca.sqrt(q[0] - 1)", "ca.norm_2(q)"], ids=["value", "slope"])
def test_nan_is_never_converged(sliders, tmp_path, residual):
    (tmp_path / "own.py").write_text(f"import casadi as ca\nf = lambda robot, q, v, u: {residual}")
    solver = poise.ILQR(sliders("cost.0={term: python, weight: 1, function: 'own.py:f'}"))
    assert solver.solve(REST, NO_EFFORT).status == "failed"


def test_an_effort_with_no_cost_and_no_effect_stays_put(sliders):
    cost = "cost=[{term: state, weight: 1, velocity: 0, position: {b: 0}}]"
    # A joint "b" across "a" cannot move the one position that costs.
    path = sliders().robot.tree.path
    head, _, tail = path.read_text().rpartition('<axis xyz="1.0 0.0 0.0"/>')
    path.write_text(f'{head}<axis xyz="0 1 0"/>{tail}')
    solver = poise.ILQR(sliders(cost, "planner.limits=[]"))
    plan = solver.solve(REST, NO_EFFORT)
    # Only the first knot's error is beyond mending.
    assert (plan.status, plan.cost) == ("converged", pytest.approx(DT / 2, rel=1e-3))
    assert not plan.us[:, 1].any()
    with pytest.raises(poise.InputError, match="costs nothing"):
        solver.maximum_entropy(plan)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([REST[:3]], "x0 must have shape"),
        ([REST * np.nan], "x0 must be finite"),
        ([REST, NO_EFFORT[1:]], "us must have shape"),
        ([REST, None, -1], "max_iterations"),
        ([REST, None, np.nan], "max_iterations"),
    ],
)
def test_bad_arguments_are_named(sliders, arguments, message):
    with pytest.raises(poise.InputError, match=message):
        poise.ILQR(sliders()).solve(*arguments)


def test_the_maximum_entropy_controller_is_lqr_with_the_inverse_curvature(sliders):
    solver, (gains, curvatures, _) = poise.ILQR(sliders()), recursion()
    # About a poor plan too, as the mean includes the step k.
    controller = solver.maximum_entropy(solver.solve(REST, NO_EFFORT, 0), temperature=0.3)
    np.testing.assert_allclose(controller.covariances, 0.3 * np.linalg.inv(curvatures), rtol=1e-9)
    x, random = np.array([0.2, 0.1, -1, 0.5]), np.random.default_rng(0)
    law = multivariate_normal(gains[5] @ (x - GOAL), 0.3 * np.linalg.inv(curvatures[5]))
    assert controller.log_probability(5, x, [1, 2]) == pytest.approx(law.logpdf([1, 2]), rel=1e-9)
    samples = np.array([controller.sample(5, x, random) for _ in range(4000)])
    white = np.linalg.solve(np.linalg.cholesky(law.cov), (samples - law.mean).T)
    # Four standard errors of a mean, and of a variance.
    assert white.mean(axis=1) == pytest.approx([0, 0], abs=4 / np.sqrt(4000))
    assert np.cov(white) == pytest.approx(np.eye(2), abs=4 / np.sqrt(2000))
