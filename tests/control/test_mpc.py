"""Replanning, and following a plan between its knots."""

from dataclasses import replace

import numpy as np
import pytest

import poise
from poise.control.follower import Follower
from poise.control.mpc import MPC
from poise.core.messages import Estimate
from poise.core.targets import JointTarget, PoseTarget


def estimate(t, x, disturbance=(0, 0)):
    x, disturbance = np.array(x, dtype=float), np.array(disturbance, dtype=float)
    return Estimate(t, x, disturbance, np.ones(1), t, False)


def settle(mpc, x, start=0.0, disturbance=(0, 0)):
    """Return the last of 100 plans, on a robot that follows each for one step."""
    for k in range(100):
        plan = mpc.plan(estimate(start + 0.05 * k, x, disturbance))
        x = plan.xs[1]
    return plan


@pytest.mark.parametrize("x", [[np.nan, 0, 0, 0], [0, 1, 0, 1e200]])
def test_nan_gives_no_plan_and_does_not_stay_in_the_warm_start(sliders, x):
    problem = sliders("robot.effort_limit=4").running_problem
    hit, spared = MPC(problem, 2), MPC(problem, 2)
    first = [mpc.plan(estimate(0.0, np.zeros(4))) for mpc in (hit, spared)]
    assert hit.plan(estimate(0.05, x)) is None
    later = [mpc.plan(estimate(0.1, first[0].xs[2])) for mpc in (hit, spared)]
    np.testing.assert_array_equal(later[0].us, later[1].us)


def test_a_late_plan_begins_where_the_last_one_leads(sliders):
    mpc = MPC(sliders().running_problem, 5)
    first = mpc.plan(estimate(0.0, np.zeros(4)))
    late = mpc.plan(estimate(0.05, first.xs[1]), lead=0.05)
    assert late.stamp == 0.1
    np.testing.assert_allclose(late.xs[0], first.xs[2], atol=1e-12)


def test_goals_are_reached_and_nothing_compiles_after_construction(sliders, tmp_path, monkeypatch):
    task = sliders("cost=null")
    mpc, solver = MPC(task.running_problem, 2), poise.ILQR(task)
    # From here on, any kernel or routine that is asked for would be built into this folder.
    monkeypatch.setenv("POISE_CACHE", str(tmp_path / "empty"))
    mpc.aim(JointTarget(np.array([-0.3, 0.2])), task.start)
    plan = settle(mpc, np.zeros(4), disturbance=(3, -1))
    assert plan.xs[0] == pytest.approx([-0.3, 0.2, 0, 0], abs=1e-4)
    # The plan's efforts suit the model as it is, which needs none to stand still.
    assert plan.us[0] == pytest.approx([0, 0], abs=1e-3)
    for rotation in (None, np.eye(3)):
        mpc.aim(PoseTarget(np.array([0.4, 0, 0]), rotation), plan.xs[0, :2])
        plan = settle(mpc, plan.xs[0], plan.stamp)
        assert plan.xs[0, :2].sum() == pytest.approx(0.4, abs=1e-3)
    mpc.plan(estimate(plan.stamp, plan.xs[0]), lead=0.01)
    solver.maximum_entropy(solver.solve(np.zeros(4)))
    assert not (tmp_path / "empty").exists()


def test_other_weights_goals_and_horizons_share_their_machine_code(sliders, monkeypatch):
    poise.ILQR(sliders())
    monkeypatch.setattr("poise.compiler.machine.object_code", None)
    changed = sliders("cost.0.weight=3", "goal.position.a=2", "planner={horizon: 7, dt: 0.1}")
    assert poise.ILQR(changed).solve(np.zeros(4)).status == "converged"


@pytest.fixture
def following():
    """A pendulum's follower, on a plan from t = 10 of three steps with q = (t − 10)²."""
    times = 0.1 * np.arange(4)
    us, gains = np.array([[1.0], [2], [4]]), np.array([[[-3.0, -1]], [[-5, -2]], [[-7, -3]]])
    plan = poise.Plan(10.0, 0.1, np.c_[times**2, 2 * times], us, gains, 0.0, 1, "converged")
    follower = Follower(poise.load_task("pendulum_swingup").robot, 3)
    follower.load(plan)
    return follower, plan


@pytest.mark.parametrize(
    ("t", "hold", "effort"),
    [(0, 0.1, 1), (0.1, 0, 2), (0.13, 0.05, 2), (0.05, 0.1, 1.5), (0.05, 0.2, 2.25), (0.25, 1, 4)],
)
def test_on_the_plans_parabola_the_effort_has_the_plans_impulse(following, t, hold, effort):
    assert following[0].effort(10 + t, np.array([t**2, 2 * t]), hold) == pytest.approx([effort])


def test_feedback_uses_the_steps_gain_and_wraps(following):
    x = np.array([0.15**2 + 0.1 + 4 * np.pi, 0.3 + 1])
    assert following[0].effort(10.15, x, 0.01) == pytest.approx([2 - 0.5 - 2])


def test_outside_its_time_a_plan_stays_at_its_ends(following):
    follower, plan = following
    assert follower.effort(9.0, plan.xs[0], 0.01) == pytest.approx([1])
    assert follower.effort(1e300, plan.xs[-1], 0.01) == pytest.approx([4])


def test_a_time_that_is_not_a_number_reads_nothing_outside_the_plan(following):
    follower, plan = following
    assert np.isnan(follower.effort(10.0, plan.xs[0], np.nan)).all()
    follower.load(replace(plan, dt=1e-320))
    assert np.isnan(follower.effort(10.0, plan.xs[0], 0.01)).all()


@pytest.mark.parametrize(
    "wrong",
    [{"us": np.zeros((2, 1))}, {"us": np.full((3, 1), np.nan)}, {"dt": 0.0}, {"status": "failed"}],
)
def test_a_plan_that_cannot_be_followed_is_refused(following, wrong):
    follower, plan = following
    follower.check(plan)
    with pytest.raises(poise.InputError):
        follower.check(replace(plan, **wrong))
