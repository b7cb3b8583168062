"""`poise.Controller` in a caller's own loop, around a PyBullet plant."""

import logging
import subprocess
import sys

import numpy as np
import pytest

import poise
from poise.plants.bullet import BulletPlant


@pytest.fixture
def rig():
    plants = []

    def make(name, *overrides):
        task = poise.load_task(name, overrides)
        settings = task.settings
        options = {"start": task.start, "period": 1 / task.rate, "seed": 0, "tool": task.frame}
        plants.append(BulletPlant(task.robot.tree, settings.simulator, settings.sensors, **options))
        return task, poise.Controller(task), plants[-1]

    yield make
    for plant in plants:
        plant.close()


def drive(task, controller, plant, seconds, clock=0.0, spoil=lambda q, v: (q, v)):
    for _ in range(round(seconds * task.rate)):
        reading = plant.measure(plant.time)
        velocity = reading.velocity if len(reading.velocity) else None
        u = controller.step(clock + plant.time, *spoil(reading.position, velocity))
        assert (np.abs(u) <= task.robot.effort_limit).all()
        plant.apply(u)
        plant.advance_to(plant.time + 1 / task.rate)
    return u


def upright(plant):
    cart, pole = plant.true_state()[:2]
    return abs(cart) < 0.1 and np.cos(pole) < -np.cos(np.radians(10))


@pytest.mark.parametrize("overrides", [[], ["sensors.velocity=false", "sensors.delay=0.05"]])
def test_it_swings_up_on_a_wall_clock_with_angles_that_wrap(rig, overrides):
    task, controller, plant = rig("cartpole_swingup", *overrides)

    def as_an_encoder_reads(q, v):
        return [q[0], (q[1] + np.pi) % (2 * np.pi) - np.pi], v

    drive(task, controller, plant, 3.0, clock=1.8e9, spoil=as_an_encoder_reads)
    assert upright(plant)


def test_it_goes_on_when_the_clock_jumps_back(rig):
    task, controller, plant = rig("cartpole_balance")
    drive(task, controller, plant, 1.0, clock=100.0)
    drive(task, controller, plant, 2.0, clock=0.0)
    assert upright(plant) and controller.guard.state != "tripped"


def test_a_repeated_time_gives_the_same_effort(rig):
    task, controller, plant = rig("cartpole_balance")
    u = drive(task, controller, plant, 1.0)
    assert controller.step(plant.time - 1 / task.rate, [0.5, 0.0]) == pytest.approx(u)


def test_stale_measurements_latch_the_safe_action_until_reset(rig):
    task, controller, plant = rig("arm_reach")
    drive(task, controller, plant, 0.2)

    def lose_one_joint(q, v):
        return np.r_[q[:6], np.nan], np.r_[v[:6], np.nan]

    drive(task, controller, plant, 0.05, spoil=lose_one_joint)
    assert controller.guard.state != "tripped"
    drive(task, controller, plant, 0.05, spoil=lose_one_joint)
    assert controller.guard.state == "tripped" and "measurement" in controller.guard.reason
    drive(task, controller, plant, 2.0)
    assert np.linalg.norm(plant.frame_pose("tool")[:3, 3] - task.target.xyz) > 0.05

    controller.reset()
    drive(task, controller, plant, 2.0)
    assert plant.frame_pose("tool")[:3, 3] == pytest.approx(task.target.xyz, abs=0.002)


def test_damp_sends_nothing_while_it_is_blind(rig):
    task, controller, plant = rig("cartpole_swingup")
    drive(task, controller, plant, 0.3)
    u = drive(task, controller, plant, 0.2, spoil=lambda q, v: ([np.nan] * 2, None))
    assert u == [0.0]


def test_nothing_is_sent_before_every_joint_is_measured():
    controller = poise.Controller(poise.load_task("cartpole_swingup"))
    assert controller.step(0.0, [0.0, np.nan]) == [0.0]
    assert controller.step(0.05, [0.0, 0.0]) != [0.0]


@pytest.mark.parametrize(
    ("override", "gravity_sent"),
    [
        ("simulator.adds_gravity=false", 1),
        ("simulator.adds_gravity=true", 0),
        ("hardware={adds_gravity: true, safe_action: damp}", 0),
    ],
)
def test_gravity_is_left_out_for_a_drive_that_adds_it(override, gravity_sent):
    task = poise.load_task("arm_reach", ["goal={position: {joint1: 0}}", override])
    u = poise.Controller(task).step(0.0, task.start, np.zeros(7))
    assert u == pytest.approx(gravity_sent * task.robot.gravity(task.start), abs=1e-6)


def test_nothing_compiles_once_it_is_built(caplog, tmp_path, monkeypatch):
    task = poise.load_task("pendulum_swingup")
    controller = poise.Controller(task)
    monkeypatch.setenv("POISE_CACHE", str(tmp_path))
    with caplog.at_level(logging.INFO, "poise"):
        controller.step(0.0, [0.0])
        controller.set_goal(poise.PoseGoal(np.array([0.0, 0.0, 1.0])))
        controller.step(0.1, [0.0])
        controller.set_goal(poise.JointGoal(("hinge",), np.array([0.1])))
        controller.step(0.2, [np.nan])
    assert not caplog.records


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [((0.0, [0.0]), "position must have shape"), ((np.nan, [0, 0]), "t must be")],
)
def test_bad_arguments_are_named(arguments, complaint):
    with pytest.raises(poise.InputError, match=complaint):
        poise.Controller(poise.load_task("cartpole_swingup")).step(*arguments)


def test_the_api_loads_neither_ros_nor_the_simulator():
    program = (
        "import sys, poise; [getattr(poise, name) for name in poise.__all__];"
        "poise.Controller(poise.load_task('cartpole_swingup')).step(0, [0, 0]);"
        "print(sorted({'rclpy', 'pybullet', 'torch'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr


def repeating(first, second):
    """Return a fault that keeps reporting the first reading of these slices of q and v."""
    kept = []

    def spoil(q, v):
        kept[:] = kept or [q[first].copy(), None if v is None else v[second].copy()]
        q[first] = kept[0]
        if v is not None:
            v[second] = kept[1]
        return q, v

    return spoil


@pytest.mark.parametrize(
    ("spoil", "overrides"),
    [
        (repeating(slice(7), slice(7)), []),
        (repeating(slice(1), slice(0)), []),
        (repeating(slice(7), slice(0)), ["sensors.velocity=false"]),
        (lambda q, v: (q, 0 * v), []),
        (lambda q, v: (q + np.eye(7)[1], v), []),
        (lambda q, v: (q + np.eye(7)[1], v), ["sensors.velocity=false"]),
    ],
)
def test_a_sensor_that_lies_trips_the_guard_before_the_motors_follow_it(rig, spoil, overrides):
    task, controller, plant = rig("arm_reach", "goal={position: {joint1: 2.5}}", *overrides)
    drive(task, controller, plant, 0.5)
    u = drive(task, controller, plant, 0.08, spoil=spoil)
    assert controller.guard.state == "tripped" and "cannot be trusted" in controller.guard.reason
    assert u == pytest.approx(task.robot.gravity(task.start), abs=1.0)
    assert plant.extremes()[2][0] < 1.5 * task.robot.velocity_limit[0]


@pytest.mark.parametrize("glitch", [lambda q, v: (q + 1, v), lambda q, v: (q, v + 30)])
def test_one_bad_reading_trips_nothing(rig, glitch):
    task, controller, plant = rig("arm_reach")
    drive(task, controller, plant, 0.3)
    drive(task, controller, plant, 0.005, spoil=glitch)
    drive(task, controller, plant, 2.0)
    assert plant.frame_pose("tool")[:3, 3] == pytest.approx(task.target.xyz, abs=0.002)


def test_a_clock_that_stands_still_trips_the_guard():
    controller = poise.Controller(poise.load_task("cartpole_swingup"))
    efforts = [controller.step(1.0, [0.0, 0.0])[0] for _ in range(4)]
    assert efforts[0] != 0 == efforts[-1] and "not advanced" in controller.guard.reason


def test_a_goal_or_a_controller_of_the_wrong_kind_is_refused():
    task = poise.load_task("cartpole_swingup")
    with pytest.raises(poise.InputError, match="JointGoal"):
        poise.Controller(task).set_goal({"slider": 0.3})
    with pytest.raises(poise.InputError, match="Did you mean 'lqr'"):
        poise.Controller(task, kind="LQR")
