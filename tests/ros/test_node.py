"""The node's delivery rules, over real topics, around a component that only takes notes."""

import time

import numpy as np
import pytest
import rclpy
from sensor_msgs.msg import JointState

from poise.core.component import Component
from poise.core.errors import InputError
from poise.core.messages import Applied, Estimate, JointGoal, Measurement
from poise.ros.node import ComponentNode, ros_context
from poise.ros.topics import TOPICS
from poise.wire.convert import Converter

ROBOT = Converter("crane", ["a"], ["a"])
ONE = np.ones(1)


class Notes(Component):
    def __init__(self):
        self.messages = []

    def receive(self, t, message):
        if isinstance(message, JointGoal) and message.names != ("a",):
            raise InputError("unknown joint")
        self.messages.append(message)
        return ()


@pytest.fixture
def sender():
    with ros_context():
        yield rclpy.create_node("sender")


def listener(name, *inputs, polled=False):
    notes = Notes()
    return ComponentNode(name, notes, ROBOT, inputs, polled=polled), notes.messages


def step_until(node, done):
    deadline = time.monotonic() + 10
    while not done():
        assert time.monotonic() < deadline
        node.step()


def pile_up(sender, node, messages):
    """Return once `messages` are waiting for `node`, which has taken none of them."""
    topics = {type(message): TOPICS[type(message)] for message in messages}
    publishers = {k: sender.create_publisher(t.ros_type, t.name, 100) for k, t in topics.items()}
    step_until(node, lambda: all(p.get_subscription_count() for p in publishers.values()))
    for message in messages:
        publishers[type(message)].publish(topics[type(message)].encode(ROBOT, message))
    time.sleep(0.3)


def test_a_node_that_fell_behind_takes_only_the_newest_estimate(sender):
    node, received = listener("planner", Estimate)
    pile_up(sender, node, [Estimate(t, np.ones(2), ONE, ONE, t, False) for t in range(1, 50)])
    step_until(node, lambda: received)
    assert received[0].stamp == 49


@pytest.mark.parametrize("polled", [False, True])
def test_no_effort_or_measurement_is_lost_and_waiting_efforts_come_first(sender, polled):
    node, received = listener("estimator", Measurement, Applied, polled=polled)
    measurements = [Measurement(t, ("a",), ONE, ONE, ONE) for t in range(1, 30)]
    efforts = [Applied(t, ONE) for t in range(1, 90)]
    pile_up(sender, node, measurements + efforts)
    step_until(node, lambda: len(received) == len(measurements + efforts))
    expected = [(type(message), message.stamp) for message in efforts + measurements]
    assert [(type(message), message.stamp) for message in received] == expected


def test_a_refusal_is_logged_but_a_flood_of_them_is_not(sender, capfd):
    node, accepted = listener("commander", JointGoal)
    publisher = sender.create_publisher(JointState, "poise/goal_joints", 10)
    step_until(node, publisher.get_subscription_count)
    for count in range(1, 21):
        publisher.publish(JointState(name=["b"], position=[1.0]))
        publisher.publish(JointState(name=["a"], position=[2.0]))
        step_until(node, lambda count=count: len(accepted) == count)
    assert 10 <= capfd.readouterr().err.count("poise/goal_joints: unknown joint") < 20
