"""Goals, their outcomes, and changes to a running loop, in lockstep against PyBullet."""

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

from poise import InputError, JointGoal, PoseGoal, TrajectoryGoal, load_task
from poise.core.messages import Adjustment, Aim, Applied, Plan, Reset, Stop
from poise.loop.commander import Tolerances
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup


class Rig:
    def __init__(self, name, *overrides):
        self.task = load_task(name, overrides)
        self.loop = Lockstep(Setup(self.task))
        self.commander = self.loop.components["commander"]
        self.plant = self.loop.components["plant"].plant

    def run(self, seconds, *extra):
        steps = round(seconds * self.task.rate)
        return self.loop.step(extra) + [m for _ in range(steps - 1) for m in self.loop.step()]

    def finish(self, move, patience=30):
        for _ in range(10 * patience):
            if move.outcome != "moving":
                break
            self.run(0.1)
        return move.outcome

    @property
    def q(self):
        return self.plant.true_state()[: self.task.robot.n]


@pytest.fixture
def rig():
    rigs = []

    def make(*arguments):
        rigs.append(Rig(*arguments))
        rigs[-1].run(0.1)
        return rigs[-1]

    yield make
    for each in rigs:
        each.plant.close()


@pytest.fixture
def arm(rig):
    return rig("arm_reach", "goal={frame: tool, position: {joint1: 0}}")


def joint1(position):
    return JointGoal(("joint1",), np.array([position]))


def sweep(times, positions, velocities=None, start=None, name="joint1"):
    column = None if velocities is None else np.array(velocities, float)[:, None]
    arrays = np.array(times, float), np.array(positions, float)[:, None]
    return TrajectoryGoal((name,), *arrays, column, start)


def test_reached_means_that_the_robot_is_truly_there(arm):
    move = arm.commander.submit(PoseGoal(np.array([0.2, -0.4, 0.6])))
    assert arm.finish(move) == "reached"
    assert arm.plant.frame_pose("tool")[:3, 3] == pytest.approx([0.2, -0.4, 0.6], abs=0.005)


def test_an_unreachable_goal_fails_with_the_true_distance(arm):
    move = arm.commander.submit(PoseGoal(np.array([2.0, 0.0, 1.0])))
    assert arm.finish(move, patience=8) == "failed" and "stopped short" in move.reason
    truth = np.linalg.norm(arm.plant.frame_pose("tool")[:3, 3] - [2, 0, 1])
    assert move.gap.distance == pytest.approx(truth, abs=0.002)


def test_a_newer_goal_pre_empts_and_a_cancelled_one_stops_without_turning_back(arm):
    first = arm.commander.submit(joint1(-2.0))
    second = arm.commander.submit(joint1(2.5))
    assert first.outcome == "pre-empted"
    arm.run(0.6)
    at_cancel = arm.q[0]
    arm.commander.end("cancelled", "")
    arm.run(2.0)
    assert second.outcome == "cancelled" and 0.3 < at_cancel < arm.q[0] < at_cancel + 0.5
    assert arm.plant.extremes()[1][0] == pytest.approx(arm.q[0], abs=0.005)


def test_a_swing_goes_to_new_goals_and_back_when_one_is_cancelled(rig):
    cart = rig("cartpole_balance")
    assert cart.finish(cart.commander.submit(JointGoal(("slider",), np.array([0.5])))) == "reached"
    cart.commander.submit(JointGoal(("slider",), np.array([-0.5])))
    cart.run(0.3)
    cart.commander.end("cancelled", "")
    cart.run(4.0)
    assert cart.q == pytest.approx([0.5, np.pi], abs=0.1)
    with pytest.raises(InputError, match="trajectories"):
        cart.commander.submit(sweep([1], [0], name="slider"))


def test_a_trajectory_is_followed_on_time(arm):
    times, positions, velocities = [0.5, 1.5, 2.5, 3.5], [0, 0.8, -0.2, 0.3], [0, 0, -0.2, 0]
    move, began = arm.commander.submit(sweep(times, positions, velocities)), arm.plant.time
    curve, errors = CubicHermiteSpline(times, positions, velocities), []
    while move.outcome == "moving":
        arm.run(0.05)
        errors.append(arm.q[0] - curve(np.clip(arm.plant.time - began, 0.5, 3.5)))
    assert move.outcome == "reached" and 3.5 <= arm.plant.time - began < 4
    assert np.abs(errors).max() < 0.005


def test_a_trajectory_of_positions_alone_passes_its_points_without_overshoot(arm):
    arm.commander.submit(sweep([1, 2, 3], [0.5, 0.6, 0.0]))
    for position in (0.5, 0.6, 0.0):
        arm.run(1.0)
        assert arm.q[0] == pytest.approx(position, abs=0.005)
    assert arm.plant.extremes()[1][0] < 0.605


def test_leaving_the_path_fails_the_move_and_stops_the_robot(rig):
    push = "simulator.pushes=[{time: 1, duration: 0.1, joint: joint1, effort: 60}]"
    arm = rig("arm_reach", "goal={position: {joint1: 0}}", push)
    move = arm.commander.submit(sweep([4], [2]), Tolerances(np.zeros(7), np.full(7, 0.01)))
    arm.run(0.8)
    assert move.outcome == "moving"
    arm.run(4.0)
    assert move.outcome == "failed" and move.left_path and arm.q[0] < 1


@pytest.mark.parametrize(
    ("goal", "reason"),
    [
        (sweep([1, 0.5], [0, 0]), "increase"),
        (sweep([1, 1], [0, 0]), "increase"),
        (sweep([], []), "points"),
        (sweep([9], [3.0]), "outside the range"),
        (sweep([1], [np.nan]), "finite"),
        (sweep([0.1], [1.0]), "velocity limit"),
        (sweep([1], [0.5], [0.3]), "end at rest"),
        (sweep([1], [0.5], start=-5.0), "stamp"),
        (sweep([1], [0.5], start=1e9), "stamp"),
        (sweep([1], [0.5], name="joint"), "Did you mean"),
        (PoseGoal(np.array([1e200, 0, 0])), "within"),
    ],
)
def test_a_bad_goal_is_refused_with_its_reason_and_the_last_one_stays(arm, goal, reason):
    move = arm.commander.submit(joint1(0.2))
    with pytest.raises(InputError, match=reason):
        arm.commander.submit(goal)
    assert arm.commander.move is move and arm.commander.target is move.target


def test_a_flood_of_goals_reaches_the_planner_once_a_plan_and_the_last_wins(arm):
    sent = [m for k in range(200) for m in arm.loop.step([joint1(k / 1000)] * 5)]
    assert sum(isinstance(message, Aim) for message in sent) == 50
    arm.run(1.0)
    assert arm.q[0] == pytest.approx(0.199, abs=0.001)


def test_stop_latches_and_after_a_reset_the_arm_waits_for_a_new_goal(arm):
    move = arm.commander.submit(joint1(2.5))
    arm.run(0.5)
    arm.run(1.0, Stop("asked"))
    stopped = arm.q
    assert move.outcome == "failed" and "asked" in move.reason and stopped[0] < 1.2
    with pytest.raises(InputError, match="Reset it first"):
        arm.commander.submit(joint1(0))
    arm.run(1.0, Reset())
    assert arm.q == pytest.approx(stopped, abs=0.01)
    assert arm.finish(arm.commander.submit(joint1(0))) == "reached"


def test_a_reset_is_refused_while_no_command_comes(arm):
    del arm.loop.components["tracker"]
    arm.run(0.2)
    with pytest.raises(InputError, match="No fresh command"):
        arm.run(0.1, Reset())


def test_weights_change_the_gains_gradually_and_the_effort_does_not_jump(rig):
    arm = rig("arm_reach", "sensors={}", "goal={position: {joint1: 2.9}}")
    before = arm.run(0.4)
    after = arm.run(0.8, Adjustment("mpc", {"effort": 16.0}))
    gains = [abs(m.gains[0, 0, 0]) for m in before + after if isinstance(m, Plan)]
    # The stiffness of LQR goes with the root of the ratio of the weights.
    assert gains[-1] / gains[19] == pytest.approx(0.25, rel=0.25)
    assert np.abs(np.diff(np.log(gains[19:]))).max() < 0.06
    efforts = [m.effort for m in before[-8:] + after if isinstance(m, Applied)]
    assert np.abs(np.diff(efforts, axis=0)).max() < 0.5


def test_the_pole_stays_up_through_changes_of_controller_and_weights(rig):
    cart = rig("cartpole_balance")
    for kind, weights in (("lqr", {}), ("lqr", {"state": 3.0}), ("mpc", {"effort": 0.5})):
        plans = [m for m in cart.run(2.0, Adjustment(kind, weights)) if isinstance(m, Plan)]
        assert (max(plan.iterations for plan in plans) == 0) == (kind == "lqr")
        assert cart.q == pytest.approx([0, np.pi], abs=0.1)


@pytest.mark.parametrize(
    "bad",
    [Adjustment("pid", {}), Adjustment("mpc", {"stat": 1.0}), Adjustment("mpc", {"state": np.nan})],
)
def test_a_bad_adjustment_is_refused(arm, bad):
    with pytest.raises(InputError):
        arm.loop.step([bad])


def test_the_filter_reports_a_model_that_does_not_fit(rig):
    rigs = [rig("cartpole_swingup", *o) for o in ([], ["simulator.effort_noise={hinge: 0.5}"])]
    for each in rigs:
        each.run(5.0)
    fine, wrong = (each.loop.components["estimator"].health() for each in rigs)
    assert 0.3 < fine.values["normalised innovation"] < 2 and not fine.warning
    assert "do not fit" in wrong.warning
