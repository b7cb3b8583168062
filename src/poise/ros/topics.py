"""The topic that carries each type of message, and how it is delivered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import poise_interfaces.msg as wire
from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from poise.core.messages import (
    Applied,
    Command,
    Estimate,
    JointGoal,
    Measurement,
    Message,
    Plan,
    PoseGoal,
    Status,
)
from poise.ros.convert import Converter

GOAL_OWNER = "planner"
"""The only part that subscribes to the public goal topics. It passes on the goals it accepts.

A publisher that waits for one subscriber and sends once could otherwise reach the judge and miss
the planner, or the reverse.
"""

# Ten seconds of messages at 200 Hz: far longer than a guard would let the estimator lag.
_BACKLOG = 2000

# Best effort, because a lost message must not hold up the newer ones behind it.
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_SENSOR = QoSProfile(depth=_BACKLOG, reliability=ReliabilityPolicy.BEST_EFFORT)
_EVERY = QoSProfile(depth=_BACKLOG)
_ORDINARY = QoSProfile(depth=10)
RELAYED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@dataclass(frozen=True)
class Topic:
    """How one type of message travels."""

    name: str
    ros_type: type
    qos: QoSProfile
    """The subscriber's."""
    decode: Callable[[Converter, Any, float], Message]
    encode: Callable[[Converter, Any], Any] | None = None
    relay: str = ""
    """Where `GOAL_OWNER` repeats what it has accepted."""
    patient: bool = False
    """Whether a message waits until those of all other topics have been handled."""

    @property
    def publisher_qos(self) -> QoSProfile:
        """Reliable, which suits every kind of subscriber."""
        return QoSProfile(depth=self.qos.depth)


# A node takes waiting messages in this order, so what a step depends on comes before its trigger.
# Discovery keeps the order too: no measurement, and so no command, precedes the link for efforts.
TOPICS: dict[type, Topic] = {
    JointGoal: Topic(
        "poise/goal_joints",
        JointState,
        _ORDINARY,
        Converter.decode_joint_goal,
        relay="poise/accepted_goal_joints",
    ),
    PoseGoal: Topic(
        "poise/goal_pose",
        PoseStamped,
        _ORDINARY,
        Converter.decode_pose_goal,
        relay="poise/accepted_goal_pose",
    ),
    Applied: Topic(
        "poise/applied", wire.Applied, _EVERY, Converter.decode_applied, Converter.encode_applied
    ),
    Measurement: Topic(
        "joint_states",
        JointState,
        _SENSOR,
        Converter.decode_measurement,
        Converter.encode_measurement,
        patient=True,
    ),
    Plan: Topic("poise/plan", wire.Plan, _NEWEST, Converter.decode_plan, Converter.encode_plan),
    Estimate: Topic(
        "poise/estimate",
        wire.Estimate,
        _NEWEST,
        Converter.decode_estimate,
        Converter.encode_estimate,
    ),
    Command: Topic(
        "poise/command", wire.Command, _NEWEST, Converter.decode_command, Converter.encode_command
    ),
    Status: Topic(
        "poise/status", wire.Status, _ORDINARY, Converter.decode_status, Converter.encode_status
    ),
}
