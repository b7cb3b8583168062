"""`poise check` names each fault with a mend that works, and nothing in a sound task."""

import math
import re

import pytest

from poise import load_task
from poise.advice.examination import examine
from poise.advice.inertias import impossible_inertias
from poise.advice.limits import missing_limits
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup
from poise.model.settings import RobotSettings, load_tree
from poise.tasks.catalog import bundled_tasks
from urdf_text import LIMIT, chain, joint, link, write_robot


def findings(task, *overrides):
    return examine(load_task(task, overrides), 0)


def succeeds(task, *overrides):
    return run_episode(Setup(load_task(task, overrides), 0)).verdict == "success"


@pytest.mark.parametrize("name", bundled_tasks())
def test_nothing_is_wrong_with_a_bundled_task(name):
    assert findings(name) == []


def test_nothing_is_wrong_with_the_reference_tasks(test_data):
    assert [findings(path) for path in (test_data / "tasks").glob("*.yaml")] == [[], [], []]


@pytest.mark.parametrize(
    ("mass", "moments", "cause"),
    [
        (1, (0.01, 0.01, 0.03), "triangle inequality"),
        (0, (0.01, 0.01, 0.01), "no mass"),
        (1, (1e4, 1e4, 1e4), "100 m from its centre"),
        (1, (0.01, 0.01, 0.02), None),
        (1, (0, 0, 0), None),
    ],
)
def test_an_inertia_is_impossible_unless_some_body_has_it(tmp_path, mass, moments, cause):
    write_robot(tmp_path, link("arm", mass, moments=moments), joint("j", "base", "arm"))
    found = list(impossible_inertias(load_tree(RobotSettings(urdf="robot.urdf"), tmp_path)))
    assert [cause in each.problem and "'arm'" in each.problem for each in found] == [True] * bool(
        cause
    )


@pytest.mark.parametrize(
    ("limit", "key", "mend"),
    [
        ('lower="-1" upper="1" effort="0" velocity="1"', "effort_limit", {"j3": 1.0}),
        ('lower="-1" upper="1" velocity="1"', "driven", ("j1", "j2")),
        ('lower="-1" upper="1" effort="1"', "velocity_limit", 1.0),
        ('effort="1" velocity="1"', "position_limit", (-1, 1)),
    ],
)
def test_a_missing_limit_is_named_until_the_task_mends_it(tmp_path, limit, key, mend):
    write_robot(tmp_path, *chain(LIMIT, LIMIT, f"<limit {limit}/>"))
    bare, mended = (RobotSettings(urdf="robot.urdf", **keys) for keys in ({}, {key: mend}))
    (found,) = missing_limits(load_tree(bare, tmp_path), bare)
    assert "'j3'" in found.problem and f"robot.{key}" in found.mend
    assert list(missing_limits(load_tree(mended, tmp_path), mended)) == []


def test_a_goal_out_of_reach_is_mended_by_the_nearest_point():
    (found,) = findings("arm_reach", "goal.xyz=[2, 0, 1]")
    assert found.kind == "unreachable" and "1.28 m away" in found.problem
    assert succeeds("arm_reach", "goal.xyz=" + re.search(r"\[.*\]", found.mend)[0])


def test_a_spread_that_leaves_the_workspace_names_an_episode_that_fails():
    (found,) = findings("arm_reach", "goal.spread=0.6")
    task = load_task("arm_reach", ["goal.spread=0.6"])
    seed = int(re.search(r"seed (\d+)", found.problem)[1])
    assert "stopped short" in run_episode(Setup(task, seed)).reason


def test_a_passive_joint_cannot_rest_on_a_slope():
    (found,) = findings("cartpole_balance", "goal.position.hinge=2.5")
    assert found.kind == "unreachable" and f"'hinge' at {math.pi:.4f}" in found.mend


def test_too_short_an_episode_is_mended_by_a_longer_one():
    (found,) = findings("arm_reach", "duration=1.1")
    assert found.kind == "unreachable" and "in time" in found.problem
    assert succeeds("arm_reach", "duration=" + re.search(r"to ([\d.]+)\.", found.mend)[1])


def test_a_motor_that_cannot_hold_the_goal_is_named_with_the_effort_that_it_needs():
    level = f"goal.position.hinge={math.pi / 2}"
    (found,) = findings("pendulum_swingup", level)
    bob = load_task("pendulum_swingup").robot.tree
    weight = sum(9.81 * k.mass * abs(k.center[2]) for k in bob.links.values() if k.name != bob.root)
    assert found.kind == "weak" and f"takes {weight:.3g} N·m" in found.problem
    enough = re.search(r"effort_limit to ([\d.]+)\.", found.mend)[1]
    assert findings("pendulum_swingup", level, f"robot.effort_limit={enough}") == []


@pytest.mark.parametrize(
    ("task", "override", "cause"),
    [
        ("arm_reach", "simulator.payload=50", "hold the goal"),
        ("cartpole_swingup", "robot.effort_limit=0.2", "swing up in time"),
        ("pendulum_swingup", "robot.friction=3", "friction"),
    ],
)
def test_other_weaknesses_are_named(task, override, cause):
    (found,) = findings(task, override)
    assert found.kind == "weak" and cause in found.problem


def test_noise_hides_a_falling_pole_unless_velocities_are_measured():
    noisy = ["cartpole_balance", "sensors.position_noise=0.1", "duration=4"]
    (found,) = findings(*noisy, "sensors.velocity=false")
    assert found.kind == "unobservable" and "'hinge'" in found.problem
    assert not succeeds(*noisy, "sensors.velocity=false")
    assert findings(*noisy) == [] and succeeds(*noisy)


def test_a_rate_that_loses_the_pole_is_mended_by_one_that_holds_it():
    (found,) = findings("cartpole_balance", "rate=4")
    assert found.kind == "rate" and not succeeds("cartpole_balance", "rate=4")
    assert succeeds("cartpole_balance", "rate=" + re.search(r"to (\d+) Hz", found.mend)[1])
    (late,) = findings("cartpole_balance", "rate=100", "sensors.delay=0.5")
    assert "sensors.delay" in late.mend and "rate" not in late.mend
