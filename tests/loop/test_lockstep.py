"""Whole episodes against PyBullet. The rates over many seeds are in benchmarks/."""

import numpy as np
import pytest

from poise import InputError, JointGoal, PoseGoal, load_task
from poise.core.messages import Applied, Command, Estimate, Plan, Status
from poise.loop.lockstep import Lockstep, run_episode
from poise.loop.wiring import Setup
from urdf_text import joint, link, write_robot

HARD = ["sensors.velocity=false", "sensors.delay=0.05", "simulator.mass_error=0.1"]


def outcome(name, *overrides, seed=0, controller="mpc"):
    return run_episode(Setup(load_task(name, overrides), seed, controller))


def messages_of(kind, name, *overrides, seed=0):
    seen = []
    run_episode(Setup(load_task(name, overrides), seed), seen.append)
    return [message for message in seen if isinstance(message, kind)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "arguments",
    [
        ["cartpole_swingup"],
        ["cartpole_swingup", *HARD],
        ["cartpole_balance"],
        ["pendulum_swingup"],
        ["arm_reach", "goal.spread=0.15"],
        ["arm_reach", "goal.spread=0.15", "simulator.payload=1"],
    ],
    ids=" ".join,
)
def test_bundled_tasks_succeed(arguments, seed):
    status = outcome(*arguments, seed=seed)
    assert (status.verdict, status.reason) == ("success", "")


@pytest.mark.parametrize(
    "arguments",
    [
        ["cartpole_swingup", "estimator.filter=unscented"],
        ["cartpole_swingup", "robot.position_limit={slider: [-0.4, 0.4]}", "duration=6"],
        [
            "cartpole_balance",
            "simulator.pushes=[{time: 3, duration: 0.1, joint: hinge, effort: 2}]",
        ],
        ["cartpole_balance", "simulator.effort_noise=0.3"],
        ["arm_reach", "goal.rpy=[0, 2, 0.5]", "simulator.adds_gravity=true"],
        ["arm_reach", "goal={position: {joint1: 2.96, joint2: -1}}"],
        ["arm_reach", "simulator.friction=0"],
        ["arm_reach", "simulator.friction=0.5", "sensors.velocity=false", "sensors.delay=0.005"],
        ["arm_reach", "sensors.effort_scale=0.2", "simulator.mass_scale=1.2"],
    ],
    ids=" ".join,
)
def test_variations_succeed_untuned(arguments):
    assert outcome(*arguments).reason == ""


@pytest.mark.parametrize("name", ["ur5_reach", "ros2_control_cartpole"])
def test_other_peoples_robots_succeed_untuned(test_data, name):
    assert outcome(test_data / "tasks" / f"{name}.yaml").reason == ""


@pytest.mark.parametrize("name", ["cartpole_balance", "arm_reach"])
def test_lqr_regulates(name):
    assert outcome(name, controller="lqr").reason == ""


def test_lqr_alone_cannot_swing_up():
    assert outcome("pendulum_swingup", controller="lqr").verdict == "failure"


def test_the_pendulum_is_too_weak_to_lift_itself():
    robot = load_task("pendulum_swingup").robot
    assert robot.gravity([np.pi / 2])[0] > 2 * robot.effort_limit[0]


def test_only_the_disturbance_estimate_removes_a_wrong_mass_s_steady_error():
    wrong = ["goal.position.hinge=0.2", "simulator.mass_scale=1.5", "sensors={}"]
    assert outcome("pendulum_swingup", *wrong).angle < 1e-4
    assert outcome("pendulum_swingup", *wrong, "estimator.disturbance=false").angle > 1e-2


def test_heavy_damping_on_a_light_wrist_is_stable_in_the_whole_loop(tmp_path):
    wrist = link("b", mass=0.01, xyz=(0, 0, 0), moments=(1e-4,) * 3)
    write_robot(tmp_path, wrist, joint("j", "base", "b"))
    (tmp_path / "task.yaml").write_text(
        "robot: {urdf: robot.urdf, damping: 10, effort_limit: 50}\ngoal: {position: {j: 0.5}}\n"
    )
    assert outcome(tmp_path / "task.yaml").reason == ""


def test_a_users_cost_is_kept_inside_the_limits_by_the_planner():
    cost = (
        "cost=[{term: frame_position, weight: 100}, {term: state, target: start, weight: 1e-3},"
        " {term: effort, target: reference, weight: 1e-4}]"
    )
    plans = messages_of(Plan, "arm_reach", cost, "duration=1")
    limit = load_task("arm_reach").robot.velocity_limit
    # The cost alone would go many times faster. Only what the tracker will use has to be inside.
    fastest = max((np.abs(plan.xs[1:3, 7:]) / limit).max() for plan in plans)
    assert 0.85 < fastest < 1.0
    assert outcome("arm_reach", cost).reason == ""


def test_an_unreachable_goal_fails_with_the_distance_left():
    status = outcome("arm_reach", "goal.xyz=[0, 0, 2]")
    task = load_task("arm_reach")
    straight_up = task.robot.frame_pose(np.zeros(7), "tool")[2, 3]
    assert status.verdict == "failure" and "stopped short" in status.reason
    assert status.distance == pytest.approx(2 - straight_up, abs=0.005)


def test_a_limit_that_a_push_carries_the_robot_past_fails_the_episode():
    push = "simulator.pushes=[{time: 2, duration: 0.1, joint: joint7, effort: 40}]"
    assert "passed its velocity limit" in outcome("arm_reach", push).reason


def test_leaving_the_goal_in_the_last_second_fails_the_episode():
    push = "simulator.pushes=[{time: 3.1, duration: 0.05, frame: tool, force: [0, 60, 0]}]"
    status = outcome("arm_reach", push, "duration=4", "robot.velocity_limit=50")
    assert "did not hold" in status.reason and status.distance < 0.005


def test_a_seed_repeats_bit_for_bit_and_another_differs():
    runs = [messages_of(Applied, "cartpole_swingup", seed=seed) for seed in (4, 4, 5)]
    efforts = [np.array([applied.effort for applied in run]) for run in runs]
    assert np.array_equal(efforts[0], efforts[1]) and not np.array_equal(efforts[0], efforts[2])


def test_the_controller_cannot_see_the_simulators_settings():
    """Until the robot moves, a payload can show in no measurement."""
    first = [
        messages_of(Command, "arm_reach", "duration=0.1", f"simulator.payload={mass}")[0].effort
        for mass in (0, 2)
    ]
    assert np.array_equal(*first)


def test_a_plan_is_used_one_period_after_the_estimate_it_came_from():
    with Lockstep(Setup(load_task("cartpole_balance"))) as loop:
        assert not any(isinstance(message, Command) for message in loop.step())
        for _ in range(3):
            sent = {type(message): message for message in loop.step()}
        assert sent[Plan].stamp == pytest.approx(sent[Estimate].stamp + 0.05)


def test_goals_move_the_running_robot_and_a_refused_one_changes_nothing():
    task = load_task("arm_reach", ["duration=100"])
    with Lockstep(Setup(task)) as loop:
        plant = loop.components["plant"].plant

        def go(goal):
            sent = loop.step([goal]) + [m for _ in range(600) for m in loop.step()]
            efforts = [m.effort for m in sent if isinstance(m, Applied)]
            steps = np.abs(np.diff(efforts, axis=0)) / task.robot.effort_limit
            assert steps.max() <= 0.1 + 1e-9
            assert [m for m in sent if isinstance(m, Status)][-1].distance < 0.002

        go(PoseGoal(np.array([0.4, -0.3, 0.5]), np.array([0.0, 1.0, 0.0, 0.0])))
        pose = plant.frame_pose("tool")
        assert pose[:3, 3] == pytest.approx([0.4, -0.3, 0.5], abs=0.002)
        assert pose[:3, :3] == pytest.approx(np.diag([-1, 1, -1]), abs=0.01)

        before = plant.true_state()[:7]
        for refused in (
            JointGoal(("joint9",), np.zeros(1)),
            JointGoal(("joint1",), np.array([3.1])),
            JointGoal(("joint1",), np.array([np.nan])),
            PoseGoal(np.zeros(3), np.zeros(4)),
            PoseGoal(np.zeros(3), reference="tool"),
        ):
            with pytest.raises(InputError):
                loop.components["commander"].receive(0.0, refused)
        go(JointGoal(("joint2",), np.array([0.0])))
        assert plant.true_state()[:7] == pytest.approx(before * (np.arange(7) != 1), abs=0.01)


@pytest.mark.parametrize("scale", [0.8, 1.2])
def test_a_swing_finds_out_how_much_heavier_the_robot_is(scale):
    estimates = messages_of(Estimate, "cartpole_swingup", f"simulator.mass_scale={scale}")
    assert estimates[-1].strength == pytest.approx([1 / scale], abs=0.07)


def test_a_long_axis_reaches_a_goal_on_its_limit(tmp_path):
    travel = '<limit lower="0" upper="3" effort="200" velocity="1"/>'
    write_robot(tmp_path, link("b", 10, (0, 0, -1)), joint("x", "base", "b", "prismatic", travel))
    (tmp_path / "task.yaml").write_text("robot: {urdf: robot.urdf}\ngoal: {position: {x: 3}}")
    assert outcome(tmp_path / "task.yaml").reason == ""
