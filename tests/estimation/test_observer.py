"""The observer on a robot whose motion is known in closed form: a slider and a wheel."""

import gc
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import poise
from plants.test_mechanism import STRONG
from poise.core.messages import Applied, Measurement
from poise.loop.estimator import observer_for
from urdf_text import joint, link, write_robot

PERIOD, NAMES, EMPTY = 0.005, ("lift", "wheel"), np.zeros(0)
INERTIA, WEIGHT = np.array([2.0, 1e-4]), np.array([2 * 9.81, 0])
PUSH = np.array([0.5, 2.0])
EFFORT = WEIGHT + INERTIA * PUSH


@pytest.fixture
def observer(tmp_path):
    """Makes an observer of a robot that was let go at time 0, at rest at 0."""
    write_robot(
        tmp_path,
        joint("lift", "base", "a", "prismatic", STRONG, (0, 0, 1)) + link("a", 2),
        joint("wheel", "base", "b", "continuous", STRONG) + link("b", 1, (0, 0, 0), [1e-4] * 3),
    )
    path = tmp_path / "task.yaml"
    path.write_text("robot: {urdf: robot.urdf}\ngoal: {position: {lift: 1}}\nrate: 200")

    def observer(*overrides, effort=EFFORT):
        made = observer_for(poise.load_task(path, overrides))
        assert made.observe(measured(0.0)).held
        made.apply(Applied(0.0, effort))
        return made

    return observer


def truth(t):
    return np.r_[PUSH * t**2 / 2, PUSH * t]


def measured(t, joints=(0, 1), delay=0.0, **changes):
    q, v = truth(max(t - delay, 0)).reshape(2, 2)[:, list(joints)]
    return replace(Measurement(t, tuple(NAMES[i] for i in joints), q, v, EMPTY), **changes)


def run(observer, message=measured, steps=range(1, 101)):
    return [observer.observe(message(k * PERIOD)) for k in steps][-1]


def assert_true(estimate, t):
    # The midpoint rule is exact for a constant acceleration, which leaves rounding.
    assert estimate.stamp == pytest.approx(t)
    np.testing.assert_allclose(estimate.x, truth(t), atol=1e-9)


def test_joints_are_matched_by_name_in_every_message(observer):
    def shuffled(t):
        plain = measured(t, (1, 0) if round(t / PERIOD) % 2 else (0, 1))
        q, v = np.r_[7, plain.position], np.r_[7, plain.velocity]
        return Measurement(t, ("extra", *plain.names), q, v, EMPTY)

    filter_ = observer()
    assert_true(run(filter_, shuffled), 0.5)
    assert filter_.outliers == 0
    assert filter_.observe(measured(0.6, names=("other", "robot"))) is None
    with pytest.raises(poise.InputError, match="as long as its names"):
        filter_.observe(measured(0.6, velocity=np.zeros(1)))


@pytest.mark.parametrize("lag", [0.0, 0.001])
def test_two_publishers_share_the_joints_and_each_joint_has_its_age(observer, lag):
    filter_ = observer()
    for k in range(1, 101):
        filter_.observe(measured(k * PERIOD, [0]))
        estimate = filter_.observe(measured(k * PERIOD - lag, [1]))
    # A late velocity is taken as it is, and is off by the acceleration times the lag.
    np.testing.assert_allclose(estimate.x, truth(0.5), atol=1e-9 + 2 * lag)
    assert filter_.readings.dropped == 0
    estimate = run(filter_, lambda t: measured(t, [0]), range(101, 121))
    assert (estimate.stamp, estimate.measured_at) == pytest.approx((0.6, 0.5 - lag))


def test_a_publisher_far_behind_another_is_dropped_and_the_filter_recovers(observer):
    filter_ = observer()
    run(filter_)
    filter_.observe(measured(0.505, [0], stamp=1000.0))
    assert filter_.observe(measured(0.505, [1])) is None
    assert filter_.readings.dropped == 1
    assert_true(run(filter_, steps=range(102, 110)), 0.545)


@pytest.mark.parametrize("missing", [EMPTY, np.full(2, np.nan)])
def test_a_missing_velocity_or_effort_is_not_zero(observer, missing):
    filter_ = observer("sensors.effort_scale=1")
    estimate = run(filter_, lambda t: measured(t, velocity=missing, effort=missing))
    assert_true(estimate, 0.5)
    np.testing.assert_allclose(estimate.disturbance, 0, atol=1e-7)


@pytest.mark.parametrize("stamp", [0.5, 0.495, np.nan, np.inf])
def test_a_repeated_late_or_bad_stamp_is_dropped_and_counted(observer, stamp):
    filter_ = observer()
    run(filter_)
    assert filter_.observe(measured(3.0, stamp=stamp)) is None
    assert filter_.readings.dropped == 1
    assert_true(filter_.observe(measured(0.505)), 0.505)


def test_stamps_that_stay_at_zero_are_dropped(observer):
    filter_ = observer()
    assert run(filter_, lambda t: measured(t, stamp=0.0)) is None
    assert filter_.readings.dropped == 100


@pytest.mark.parametrize("first", [0, 10, 600], ids=["to zero", "backward", "far ahead"])
def test_a_jump_of_the_clock_starts_the_filter_again(observer, first):
    filter_ = observer()
    run(filter_)
    for k in range(first, first + 3):
        assert_true(filter_.observe(measured(k * PERIOD)), k * PERIOD)


def test_a_reading_that_wraps_leaves_the_estimate_smooth(observer):
    def wrapping(t):
        return measured(t, position=(truth(t)[:2] + np.pi) % (2 * np.pi) - np.pi)

    filter_ = observer()
    assert_true(run(filter_, wrapping, range(1, 401)), 2.0)
    assert truth(2.0)[1] > np.pi and filter_.outliers == 0


def test_a_lone_jump_in_velocity_is_gated(observer):
    filter_ = observer()
    run(filter_)
    for t in (0.505, 0.515):
        assert_true(filter_.observe(measured(t, velocity=truth(t)[2:] + np.array([0, 30]))), t)
        assert_true(filter_.observe(measured(t + PERIOD)), t + PERIOD)
    assert filter_.outliers == 2


def test_a_real_push_is_not_locked_out(observer):
    def pushed(t):
        x = truth(t) + 30 * np.array([0, t - 0.5, 0, 1])
        return measured(t, position=x[:2], velocity=x[2:])

    filter_ = observer()
    run(filter_)
    # A tenth of a second is twelve of the filter's time constants.
    estimate = run(filter_, pushed, range(101, 121))
    assert estimate.x[2:] == pytest.approx(pushed(0.6).velocity, abs=0.3)


@pytest.mark.parametrize(("overrides", "unexplained"), [(["sensors.effort_scale=4"], 0), ([], 1)])
def test_effort_in_amperes_is_used_only_with_a_declared_scale(observer, overrides, unexplained):
    filter_ = observer(*overrides, effort=WEIGHT)
    estimate = run(filter_, lambda t: measured(t, effort=EFFORT / 4))
    assert estimate.disturbance / INERTIA == pytest.approx(unexplained * PUSH, abs=1e-6)


@pytest.mark.parametrize("kind", ["extended", "unscented"])
def test_positions_alone_give_the_velocity_and_the_disturbance_of_a_wrong_mass(observer, kind):
    overrides = "sensors.velocity=false", f"estimator.filter={kind}"
    estimate = run(observer(*overrides, effort=1.5 * EFFORT), lambda t: measured(t, velocity=EMPTY))
    assert_true(estimate, 0.5)
    assert estimate.disturbance == pytest.approx(-0.5 * EFFORT, rel=1e-6)


@pytest.mark.parametrize("kind", ["extended", "unscented"])
def test_the_disturbance_can_be_switched_off(observer, kind):
    overrides = "estimator.disturbance=false", f"estimator.filter={kind}"
    estimate = run(observer(*overrides, effort=1.001 * EFFORT))
    assert estimate.disturbance == pytest.approx([0, 0], abs=1e-9)


def test_the_delay_is_predicted_over_with_the_efforts_that_acted(observer):
    filter_ = observer("sensors.delay=0.0325")
    assert_true(run(filter_, lambda t: measured(t, delay=0.0325)), 0.5)
    filter_.apply(Applied(0.5, WEIGHT))
    estimate = run(filter_, lambda t: measured(t, delay=0.0325), range(101, 105))
    coasting = truth(0.5) + np.r_[0.02 * truth(0.5)[2:], 0, 0]
    np.testing.assert_allclose(estimate.x, coasting, atol=1e-9)


def test_heavy_damping_on_a_light_wrist_is_stable(observer):
    filter_ = observer("robot.damping={wheel: 10}", effort=EFFORT * [1, 0] + [0, 1])
    estimate = run(
        filter_, lambda t: measured(t, position=np.array([truth(t)[0], 0.1 * t]), velocity=EMPTY)
    )
    assert estimate.x[[1, 3]] == pytest.approx([0.05, 0.1], rel=1e-3)


@pytest.mark.parametrize("measuring", [True, False])
def test_memory_does_not_grow_with_time(observer, measuring):
    filter_, sizes = observer(), []
    tracemalloc.start()
    for k in range(1, 2001):
        filter_.apply(Applied(k * PERIOD, EFFORT.copy()))
        if measuring:
            filter_.observe(measured(k * PERIOD))
        if k % 1000 == 0:
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    # Keeping a message from each step would take over 100 bytes a step.
    assert sizes[1] - sizes[0] < 20_000
