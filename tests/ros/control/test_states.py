import math

import numpy as np
import pytest

from poise.core.messages import Measurement
from poise.ros.control.states import JointStates

NAN = math.nan


def state(stamp, position, velocity=(), effort=()):
    return Measurement(stamp, tuple(position), list(position.values()), velocity, effort)


def after(*arrivals, driving=True):
    """Return the states once each (time, message) has come."""
    states = JointStates(["a", "b"])
    for t, message in arrivals:
        states.update(t, [message], driving)
    return states


def test_joints_are_matched_by_name_in_every_message():
    states = after((0.0, state(1.0, {"b": 2, "finger": 9, "a": 1}, [20, 90, 10])))
    np.testing.assert_array_equal(states.values[:2], [[1, 2], [10, 20]])
    states.update(0.01, [state(1.01, {"finger": 9, "a": 3, "b": 4}, [90, 30, 40])], True)
    np.testing.assert_array_equal(states.values[:2], [[3, 4], [30, 40]])


def test_two_publishers_on_their_own_clocks_give_each_joint_its_own_age():
    states = after((0.0, state(5e8, {"a": 1})))
    assert states.age(0.0)[1] == math.inf
    states.update(0.03, [state(7.0, {"b": 2})], True)
    np.testing.assert_allclose(states.age(0.05), [0.05, 0.02], atol=1e-6)


@pytest.mark.parametrize("velocity", [[], [NAN, math.inf], [1.0]])
def test_a_missing_velocity_is_neither_zero_nor_the_last_one(velocity):
    both = {"a": 1, "b": 2}
    states = after((0.0, state(1.0, both, [5, 5])), (0.01, state(1.01, both, velocity)))
    assert np.isnan(states.values[1:]).all()
    np.testing.assert_allclose(states.age(0.01), 0.0, atol=1e-9)


def test_a_position_of_nan_or_of_the_wrong_length_leaves_the_joint_to_grow_old():
    states = after(
        (0.0, state(1.0, {"a": 1, "b": 2})),
        (0.05, state(1.05, {"a": NAN, "b": 3})),
        (0.06, Measurement(1.06, ("a", "b"), [7.0], [], [])),
    )
    np.testing.assert_array_equal(states.values[0], [1, 3])
    np.testing.assert_allclose(states.age(0.06), [0.06, 0.01], atol=1e-9)


@pytest.mark.parametrize("stamp", [1.0, 0.99])
def test_a_repeated_or_overtaken_stamp_is_no_news(stamp):
    states = after((0.0, state(1.0, {"a": 1})), (0.09, state(stamp, {"a": 2})))
    assert (states.values[0, 0], states.age(0.09)[0]) == (1, pytest.approx(0.09))


@pytest.mark.parametrize("jump", [-3600.0, 3600.0])
def test_a_jump_of_the_robots_clock_costs_no_message(jump):
    states = after((0.0, state(1e9, {"a": 1})), (0.01, state(1e9 + jump, {"a": 2})))
    assert (states.values[0, 0], states.age(0.01)[0]) == (2, pytest.approx(0, abs=1e-6))


def test_messages_that_are_delivered_late_are_as_old_as_their_stamps_say():
    backlog = [(0.5 + k / 1000, state(1.0 + k / 1000, {"a": k})) for k in range(1, 300)]
    states = after((0.0, state(1.0, {"a": 0})), *backlog)
    assert states.age(0.8)[0] == pytest.approx(0.5, abs=0.01)


def test_a_clock_that_runs_slow_does_not_make_messages_old():
    states = after(*((t, state(1 + 0.999 * t, {"a": t})) for t in np.arange(0, 600, 0.1)))
    assert states.age(599.9)[0] == pytest.approx(0, abs=1e-6)


def test_a_paused_clock_is_forgiven_while_nothing_is_driven():
    resumed = [(0.5 + k / 100, state(1.0 + k / 100, {"a": k})) for k in range(1, 101)]
    states = after((0.0, state(1.0, {"a": 0})), *resumed, driving=False)
    assert states.age(1.5)[0] == pytest.approx(0, abs=1e-6)


def test_only_the_messages_that_some_joint_needs_are_looked_at():
    newest_first = iter([state(3.0, {"a": 3}), state(2.0, {"a": 2, "b": 2}), state(1.0, {"b": 1})])
    states = JointStates(["a", "b"])
    states.update(0.0, newest_first, True)
    np.testing.assert_array_equal(states.values[0], [3, 2])
    assert len(list(newest_first)) == 1
