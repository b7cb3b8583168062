import dataclasses
import itertools

import numpy as np
import pytest
import rclpy
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from poise.core.errors import InputError
from poise.core.laws import Network, Schedule
from poise.core.messages import (
    Adjustment,
    Aim,
    Applied,
    Command,
    Episode,
    Estimate,
    LocalModels,
    Measurement,
    Model,
    ModelInUse,
    Plan,
    Policy,
    Status,
    Tryout,
    Turn,
)
from poise.core.targets import JointTarget, PoseTarget, TrajectoryTarget
from poise.recording import cdr
from poise.ros.node import ros_context
from poise.ros.topics import LATCHED, TOPICS
from poise.wire.convert import Converter
from ros.running import wait_for

ROBOT = Converter("crane", ["a", "b", "c"], ["a", "c"])
STAMP = 1798881415.1234567
NOTHING = np.empty(0)
draw = np.random.default_rng(0).normal

PLAN = Plan(
    STAMP, 0.05, draw(size=(5, 6)), draw(size=(4, 2)), draw(size=(4, 2, 6)), 2.5, 3, "stalled"
)
ESTIMATE = Estimate(STAMP, draw(size=6), draw(size=3), draw(size=2), STAMP - 0.01, True, STAMP - 1)
AIM = Aim(STAMP, TrajectoryTarget(STAMP + 1, draw(size=2), *draw(size=(2, 2, 3))))
ADJUSTMENT = Adjustment("lqr", {"effort": 0.1, "state": 3.0})
MODEL = Model(STAMP, {"mass": draw(size=4), "inertia": draw(size=(4, 6))})
LOCAL = LocalModels(STAMP, 7, 0.05, *(draw(size=(4, 6, *n)) for n in ([6], [2], [], [6], [])))
EPISODE = Episode(STAMP, 7, 4, 0.05, 3, True)
TURN = Turn(STAMP, np.inf, STAMP - 1, "it is far")
SCHEDULE = Schedule(*(draw(size=(4, *shape)) for shape in ([6], [2], [2, 6], [2, 2])))


def policy(widths, choices=0):
    outputs, shapes = 2 * max(choices - 1, 1), list(itertools.pairwise(widths))
    weights = tuple(draw(size=shape) for shape in (*shapes, (sum(widths), outputs)))
    biases = tuple(draw(size=each.shape[1]) for each in weights)
    mean, scale, lowest, highest = draw(size=(4, widths[0]))
    noise, levels = draw(size=(2, 2)), draw(size=(choices, 2))
    law = Network("waves", mean, scale, weights, biases, noise, levels, True)
    return Policy(STAMP, 0.01, 0.04, "hook", law, True, lowest, highest)


OWN = [
    policy([9, 5, 7]),
    policy([6], choices=3),
    dataclasses.replace(policy([9]), law=SCHEDULE),
    Tryout(STAMP, STAMP - 1, 40, draw(size=3)),
    dataclasses.replace(ESTIMATE, in_charge="tryout", turn_began=STAMP - 3),
    MODEL,
    ModelInUse(MODEL),
    Model(0.3, {}),
    LOCAL,
    dataclasses.replace(ESTIMATE, model_stamp=STAMP - 2),
    dataclasses.replace(PLAN, model_stamp=0.3),
    ESTIMATE,
    PLAN,
    AIM,
    Aim(STAMP, JointTarget(draw(size=3))),
    Aim(STAMP, PoseTarget(draw(size=3))),
    Aim(STAMP, PoseTarget(draw(size=3), draw(size=(3, 3)))),
    Command(STAMP, np.array([np.nan, np.inf])),
    Applied(STAMP, draw(size=2)),
    Status(STAMP, 1.5, 0.1, 0.2, "tripped", "failure", "stale command"),
]
MEASUREMENTS = [
    Measurement(STAMP, ("c", "a"), draw(size=2), np.array([np.nan, 1.0]), draw(size=2)),
    Measurement(STAMP, ("b",), draw(size=1), NOTHING, NOTHING),
]


def sent(message):
    """Return `message` as another process would get it."""
    topic = TOPICS[type(message)]
    return deserialize_message(serialize_message(topic.encode(ROBOT, message)), topic.ros_type)


@pytest.fixture
def node():
    with ros_context():
        node = rclpy.create_node("listener")
        yield node
        node.destroy_node()


def name_of(message):
    return type(message).__name__


@pytest.mark.parametrize("message", [*OWN, *MEASUREMENTS, ADJUSTMENT, EPISODE, TURN], ids=name_of)
def test_a_message_crosses_the_wire_bit_for_bit(message):
    received = TOPICS[type(message)].decode(ROBOT, sent(message), 0.0)
    np.testing.assert_equal(dataclasses.asdict(received), dataclasses.asdict(message))


@pytest.mark.parametrize("message", [*OWN, *MEASUREMENTS, ADJUSTMENT, EPISODE, TURN], ids=name_of)
def test_ros_and_recordings_read_each_others_bytes(message, node):
    kind, topic = type(message), TOPICS[type(message)]
    played = deserialize_message(cdr.serialize(ROBOT, message), topic.ros_type)
    # Over a topic, since `serialize_message` appends padding that no subscriber gets.
    heard, name = [], f"{topic.name}_{id(message)}"
    node.create_subscription(topic.ros_type, name, heard.append, LATCHED, raw=True)
    node.create_publisher(topic.ros_type, name, LATCHED).publish(topic.encode(ROBOT, message))
    wait_for(lambda: heard, pause=lambda seconds: rclpy.spin_once(node, timeout_sec=seconds))
    recorded = heard[0]
    for received in (topic.decode(ROBOT, played, 0.0), cdr.deserialize(ROBOT, kind, recorded)):
        np.testing.assert_equal(dataclasses.asdict(received), dataclasses.asdict(message))


def test_a_plan_is_laid_out_as_its_definition_says():
    ros = sent(PLAN)
    knot, driven, joint = 2, 1, 2
    assert ros.velocity[knot * 3 + joint] == PLAN.xs[knot, 3 + joint]
    assert ros.position_gain[(knot * 2 + driven) * 3 + joint] == PLAN.gains[knot, driven, joint]


def test_a_stamp_just_under_a_whole_second_carries_over():
    stamp = sent(Command(4.9999999999, np.zeros(2))).header.stamp
    assert (stamp.sec, stamp.nanosec) == (5, 0)


@pytest.mark.parametrize("message", OWN, ids=name_of)
@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (dataclasses.replace(ROBOT, robot="digger"), "'crane'.*'digger'"),
        (Converter("crane", ["c", "b", "a"], ["c", "a"]), r"names is \['a', .*\['c', "),
    ],
    ids=["robot", "order"],
)
def test_another_robots_message_is_refused_naming_the_difference(message, other, difference):
    with pytest.raises(InputError, match=difference):
        TOPICS[type(message)].decode(other, sent(message), 0.0)


@pytest.mark.parametrize(
    ("message", "field", "value"),
    [
        (PLAN, "velocity_gain", [1.0]),
        (PLAN, "dt", 0.0),
        (PLAN, "horizon", 0),
        (PLAN, "status", "fine"),
        (ESTIMATE, "velocity", []),
        (MODEL, "kind", "oracle"),
        (MODEL, "moment", [1.0, 2.0]),
        (LOCAL, "steps", 0),
        (LOCAL, "covariance", [1.0]),
        (OWN[0], "kind", "table"),
        (OWN[0], "inputs", "pixels"),
        (OWN[0], "hidden_weights", [1.0]),
        (OWN[0], "widths", [4_000_000_000] * 9),
        (OWN[0], "highest", []),
        (OWN[2], "velocity_gain", []),
        (AIM, "kind", "orbit"),
        (AIM, "times", []),
        (ADJUSTMENT, "factors", [1.0]),
        (MEASUREMENTS[0], "position", [1.0]),
        (MEASUREMENTS[1], "effort", [1.0, 2.0]),
    ],
)
def test_a_malformed_message_is_refused_naming_the_field(message, field, value):
    ros = sent(message)
    setattr(ros, field, value)
    with pytest.raises(InputError, match=field):
        TOPICS[type(message)].decode(ROBOT, ros, 0.0)


def test_a_measurement_without_a_stamp_is_as_old_as_its_arrival():
    assert ROBOT.decode_measurement(JointState(name=["a"], position=[1.0]), 7.5).stamp == 7.5


def test_a_joint_goal_needs_a_position_for_each_name():
    goal = ROBOT.decode_joint_goal(JointState(name=["c"], position=[0.5]), 0.0)
    assert (goal.names, goal.position.tolist()) == (("c",), [0.5])
    with pytest.raises(InputError, match="position holds 0 numbers"):
        ROBOT.decode_joint_goal(JointState(name=["c"]), 0.0)


def test_a_pose_goal_keeps_its_frame_and_its_quaternion():
    ros = PoseStamped()
    ros.header.frame_id = "table"
    ros.pose.position.y = 0.3
    ros.pose.orientation.x, ros.pose.orientation.w = 0.6, 0.8
    goal = ROBOT.decode_pose_goal(ros, 0.0)
    assert goal.reference == "table"
    assert goal.xyz.tolist() == [0, 0.3, 0]
    assert goal.quaternion.tolist() == [0.6, 0, 0, 0.8]


def trajectory(*points):
    return JointTrajectory(
        joint_names=["c", "a"],
        points=[
            JointTrajectoryPoint(
                positions=q, velocities=v, time_from_start=Duration(sec=i, nanosec=500_000_000)
            )
            for i, (q, v) in enumerate(points)
        ],
    )


def test_a_trajectory_starts_at_once_unless_it_is_stamped():
    ros = trajectory(([1.0, 2.0], []), ([3.0, 4.0], []))
    goal = ROBOT.decode_trajectory_goal(ros, 7.0)
    assert (goal.start, goal.velocities, goal.times.tolist()) == (None, None, [0.5, 1.5])
    assert goal.positions.tolist() == [[1, 2], [3, 4]]
    ros.header.stamp.sec = 9
    assert ROBOT.decode_trajectory_goal(ros, 7.0).start == 9


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        (([1.0], [0.0, 0.0]), "point 1: positions holds 1"),
        (([1.0, 2.0], [0.0]), "point 1: velocities holds 1"),
        (([1.0, 2.0], []), "point 0 has velocities and point 1 has none"),
    ],
)
def test_a_ragged_trajectory_is_refused_naming_the_point(second, reason):
    with pytest.raises(InputError, match=reason):
        ROBOT.decode_trajectory_goal(trajectory(([1.0, 2.0], [0.0, 0.0]), second), 0.0)
