"""What `poise.fit` finds, what it refuses, and what it says."""

import re
from dataclasses import replace

import numpy as np
import pytest

import laboratory
import poise
from shaking import shake


def logged(name, seconds, *differences, **options):
    return shake(poise.load_task(name, differences), seconds, **options)


@pytest.fixture(scope="module")
def pendulum():
    return poise.load_task("pendulum_swingup")


@pytest.fixture(scope="module")
def log():
    return logged("pendulum_swingup", 10, "simulator.mass_scale=0.5")


def scaled(log, **factors):
    changes = {key: k and k * getattr(log, key) for key, k in factors.items()}
    return replace(log, **changes)


def test_the_end_of_the_log_has_no_part_in_the_fit(pendulum, log):
    spoilt = replace(log, efforts=log.efforts + 0.1 * (log.times[:, None] > 7.01))
    fit, other = poise.fit(pendulum, log), poise.fit(pendulum, spoilt)
    assert np.array_equal(fit.robot.parameters.values, other.robot.parameters.values)
    assert fit.unseen.after < 0.01 and other.unseen.after == pytest.approx(0.1, rel=0.1)


def test_a_rest_at_the_end_is_not_all_that_is_judged_on(pendulum, log):
    times = np.r_[log.times, log.times + 10]
    q, v, u = (np.vstack([x, 0 * x]) for x in (log.positions, log.velocities, log.efforts))
    q[len(log.times) :], u[len(log.times) :] = (
        log.positions[-1],
        0.5 * pendulum.robot.gravity(q[1999]),
    )
    fit = poise.fit(
        pendulum,
        replace(log, times=times, positions=q, velocities=v, effort_times=times, efforts=u),
    )
    assert fit.fitted_seconds == pytest.approx(7, abs=0.2)


def test_other_logs_can_be_judged_on_but_not_the_fitted_one(pendulum, log):
    fit = poise.fit(pendulum, log.part(0, 6), judge_on=[log.part(6, 10)])
    assert (round(fit.fitted_seconds), round(fit.unseen_seconds)) == (6, 4) and fit.unseen.better
    with pytest.raises(poise.InputError, match="is also fitted"):
        poise.fit(pendulum, log, judge_on=[log])


def test_half_the_mass_is_fitted_and_amperes_are_named_as_the_other_reading(pendulum, log):
    fit = poise.fit(pendulum, log)
    assert fit.robot.gravity([1]) == pytest.approx(pendulum.robot.gravity([1]) / 2, rel=0.01)
    assert "0.5 times as heavy" in fit.notes[0] and "amperes" in fit.notes[0]


@pytest.mark.parametrize(
    ("factors", "cause"),
    [
        ({"positions": 57.3, "velocities": 57.3}, "angles seem to be in degrees"),
        ({"positions": 57.3, "velocities": None}, "angles seem to be in degrees"),
        ({"positions": 57.3}, "positions seem to be in degrees"),
        ({"velocities": 57.3}, "degrees a second"),
        ({"times": 1000, "effort_times": 1000}, "in milliseconds"),
        ({"efforts": 0.1}, r"amperes.*about 20\)"),
        ({"efforts": 1000}, r"amperes.*about 0.002\)"),
        ({"efforts": -1}, "opposite sign"),
        ({"efforts": 1e300}, "number beyond"),
        ({"positions": 1e-4, "velocities": 1e-4}, "at rest"),
    ],
)
def test_a_wrong_log_is_named(pendulum, log, factors, cause):
    with pytest.raises(poise.InputError, match=f"^shaken: .*{cause}"):
        poise.fit(pendulum, scaled(log, **factors))


def test_one_wrong_log_among_right_ones_is_named(pendulum, log):
    wrong = replace(scaled(log, positions=57.3, velocities=57.3), name="second")
    with pytest.raises(poise.InputError, match=r"^second: .*degrees"):
        poise.fit(pendulum, [log, wrong])


def test_a_log_of_another_robot_is_named_and_can_be_fitted_anyway(pendulum):
    cart = logged("cartpole_swingup", 8)
    with pytest.raises(poise.InputError, match="another robot"):
        poise.fit(pendulum, cart)
    slider = replace(cart, positions=cart.positions[:, :1], velocities=cart.velocities[:, :1])
    with pytest.raises(poise.InputError, match="another robot"):
        poise.fit(pendulum, slider)
    assert "another robot" in poise.fit(pendulum, slider, anyway=True).notes[0]


def test_with_a_declared_unit_the_robot_may_weigh_anything(log):
    task = poise.load_task("pendulum_swingup", ["sensors.effort_scale=1"])
    fit = poise.fit(task, scaled(log, efforts=20))
    assert fit.robot.gravity([1]) == pytest.approx(10 * task.robot.gravity([1]), rel=0.02)


def test_drives_that_add_gravity_are_honoured_with_either_kind_of_effort():
    heavy = "simulator.mass_scale=1.5"
    commands = logged("arm_reach", 8, heavy, "simulator.adds_gravity=true")
    whole = logged("arm_reach", 8, heavy)
    task = poise.load_task("arm_reach", ["hardware={adds_gravity: true, safe_action: damp}"])
    for log, said in ((commands, "lack gravity"), (whole, "include it")):
        fit = poise.fit(task, log)
        mass, described = (robot.mass_matrix(task.start) for robot in (fit.robot, task.robot))
        assert said in fit.notes[0] and mass == pytest.approx(1.5 * described, abs=0.03)
    with pytest.raises(poise.InputError, match="adds_gravity"):
        poise.fit(poise.load_task("arm_reach"), commands)


@pytest.fixture(scope="module")
def arm_log():
    return logged("arm_reach", 8, "simulator.mass_error=0.2", "simulator.friction=0.3")


@pytest.mark.parametrize(
    ("joint", "motion", "effort", "cause"),
    [
        (5, 57.3, 1, "'joint6' seems to be in degrees"),
        (2, -1, -1, "'joint3' seems to move against"),
        (4, 1, -1, "'joint5' seems to have the wrong sign"),
    ],
)
def test_one_joint_in_another_unit_or_direction_is_named(arm_log, joint, motion, effort, cause):
    moved, pushed = (np.where(np.arange(7) == joint, k, 1) for k in (motion, effort))
    q, v, u = arm_log.positions * moved, arm_log.velocities * moved, arm_log.efforts * pushed
    with pytest.raises(poise.InputError, match=cause):
        poise.fit(
            poise.load_task("arm_reach"), replace(arm_log, positions=q, velocities=v, efforts=u)
        )


def test_a_zero_that_is_half_a_turn_off_is_named():
    task, log = poise.load_task("cartpole_swingup"), logged("cartpole_swingup", 8)
    with pytest.raises(poise.InputError, match="zero of 'hinge' seems to be half a turn"):
        poise.fit(task, replace(log, positions=log.positions + np.array([0, np.pi])))


def test_placeholder_inertials_are_fitted_as_well_as_good_ones(arm_log, tmp_path):
    task = poise.load_task("arm_reach")
    small = 'ixx="1e-3" iyy="1e-3" izz="1e-3" ixy="0" ixz="0" iyz="0"'
    placeholder = f'<inertial><mass value="0.7"/><inertia {small}/></inertial>'
    text = task.robot.tree.path.read_text()
    (urdf := tmp_path / "a.urdf").write_text(
        re.sub("(?s)<inertial>.*?</inertial>", placeholder, text)
    )
    bare = poise.load_task("arm_reach", [f"robot.urdf={urdf}"])
    assert poise.fit(bare, arm_log).unseen.after < 3 * poise.fit(task, arm_log).unseen.after


def test_a_right_urdf_is_not_blamed_for_efforts_that_are_logged_late(pendulum):
    log = logged("pendulum_swingup", 10, "sensors=null")
    unseen = poise.fit(pendulum, replace(log, effort_times=log.effort_times + 0.03)).unseen
    assert unseen.before < 0.01 * unseen.efforts.std() and unseen.success


def test_a_fit_fails_if_neither_it_nor_the_urdf_explains_the_unseen_data(pendulum):
    log = logged("pendulum_swingup", 10)
    pushed = replace(log, efforts=log.efforts + 0.2 * (log.times[:, None] > 7.01))
    assert not poise.fit(pendulum, pushed, anyway=True).unseen.success


def test_a_delay_adds_to_the_one_that_the_task_declares():
    log = logged("pendulum_swingup", 10, delay=0.02)
    fit = poise.fit(poise.load_task("pendulum_swingup", ["sensors.delay=0.01"]), log)
    assert fit.delay == pytest.approx(0.03, abs=0.001) and fit.unseen.better


def test_the_real_double_pendulum_is_fitted_as_well_as_by_its_builders(test_data, tmp_path):
    task, columns = laboratory.halved_task(test_data, "double", tmp_path), laboratory.DOUBLE_COLUMNS
    runs = [laboratory.run(test_data, number) for number in (3, 5)]
    both = poise.fit(task, runs, columns=columns).robot
    assert laboratory.ratio_to_laboratory(both, runs, since=0.7) <= 1
    assert laboratory.lumped_terms(both) == pytest.approx((0.181, 0.241), rel=0.15)
    one = poise.fit(task, runs[0], judge_on=runs[1:], columns=columns).robot
    assert laboratory.ratio_to_laboratory(one, runs[1:]) <= 1.3


@pytest.mark.parametrize("pattern", ["sysid", "ddp*", "*"])
def test_the_real_simple_pendulum_s_first_moment_is_found(test_data, tmp_path, pattern):
    task = laboratory.halved_task(test_data, "simple", tmp_path)
    logs = sorted((test_data / "data" / "logs").glob(f"simple_pendulum_{pattern}.csv"))
    fit = poise.fit(task, logs, columns=laboratory.SIMPLE_COLUMNS)
    assert fit.unseen.better
    assert abs(fit.robot.gravity([np.pi / 2])[0]) / 9.81 == pytest.approx(0.304, rel=0.3)
