"""A recorder hears each topic apart from the others, and more than the estimator may have."""

from dataclasses import replace

import numpy as np
import pytest

from poise.core.messages import Applied, Estimate, Measurement, Model
from poise.loop.estimator import Estimator
from poise.recording.arrival import in_order_of_arrival
from poise.tasks.task import load_task


@pytest.fixture
def task():
    return load_task("cartpole_balance", ["rate=70"])


def of(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


def estimates_from(task, messages):
    estimator = Estimator(task)
    return of(Estimate, [answer for each in messages for answer in estimator.receive(0.0, each)])


def assert_same(ours, theirs):
    np.testing.assert_equal([e.x for e in ours], [e.x for e in theirs])


@pytest.mark.parametrize("seed", range(3))
def test_late_efforts_and_lost_measurements_give_the_same_estimates(cart, task, seed):
    random, arrived, late = np.random.default_rng(seed), [], []
    for message in cart[1]:
        if isinstance(message, Applied):
            late.append(message)
        if random.random() < 0.03:
            arrived.append(Model(1 + random.random(), {"damping": random.random(2) * [1, 0.01]}))
        if random.random() < 0.2:
            arrived, late = arrived + late, []
        if isinstance(message, Measurement) and random.random() > 0.1:
            arrived.append(message)
    estimates = estimates_from(task, arrived)
    assert not np.array_equal(estimates[-1].x, of(Estimate, cart[1])[-1].x)
    assert len({estimate.model_stamp for estimate in estimates}) > 5
    topics = [of(Measurement, cart[1]), of(Applied, cart[1]), of(Model, arrived), estimates]
    heard = [message for i in random.permutation(4) for message in topics[i]]
    assert_same(estimates_from(task, in_order_of_arrival(heard)), estimates)


def test_measurements_without_stamps_take_those_of_their_estimates(cart, task):
    # No ROS 2 clock reads zero, as the lockstep runner's does at first.
    sent = [message for message in cart[1] if message.stamp > 0]
    heard = [replace(m, stamp=0.0) if isinstance(m, Measurement) else m for m in sent]
    assert_same(estimates_from(task, in_order_of_arrival(heard)), of(Estimate, sent))


def test_joints_from_two_publishers_give_the_same_estimates(cart, task):
    arrived = []
    for message in cart[1]:
        if isinstance(message, Measurement):
            for i, lag in enumerate((0.0, 0.002)):
                own = message.position[i : i + 1], message.velocity[i : i + 1], np.zeros(0)
                arrived.append(Measurement(1 + message.stamp - lag, message.names[i : i + 1], *own))
        elif isinstance(message, Applied):
            arrived.append(replace(message, stamp=1 + message.stamp))
    estimates = estimates_from(task, arrived)
    assert_same(estimates_from(task, in_order_of_arrival(arrived + estimates)), estimates)


def test_an_estimate_from_before_the_recorder_joined_claims_no_measurement(cart, task):
    heard = cart[1][1:]
    assert len(estimates_from(task, in_order_of_arrival(heard))) == len(of(Estimate, heard)) - 1
