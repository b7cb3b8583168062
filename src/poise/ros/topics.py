"""How each type of message is delivered on its topic."""

from importlib import import_module
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from poise.core.messages import (
    Adjustment,
    Aim,
    Applied,
    Command,
    Episode,
    Estimate,
    JointGoal,
    LocalModels,
    Measurement,
    Message,
    Model,
    ModelInUse,
    Plan,
    Policy,
    PoseGoal,
    Shove,
    Status,
    TrajectoryGoal,
    Tryout,
    Turn,
)
from poise.wire.channels import CHANNELS, Channel
from poise.wire.convert import Converter

# Ten seconds of messages at 200 Hz: far longer than a guard would let the estimator lag.
_BACKLOG = 2000

# Best effort, because a lost message must not hold up the newer ones behind it.
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
SENSOR = QoSProfile(depth=_BACKLOG, reliability=ReliabilityPolicy.BEST_EFFORT)
_EVERY = QoSProfile(depth=_BACKLOG)
_ORDINARY = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""A subscriber that starts late still gets the last message."""
# Each kind of model has a publisher of its own, and a subscriber has room for the last of each.
_MODELS = QoSProfile(depth=32, durability=LATCHED.durability)
# A round's local models come in a row, and none may push out one that is still on its way.
_ROUND = QoSProfile(depth=8, durability=LATCHED.durability)


class Topic:
    """How one type of message travels.

    `qos` is the subscriber's. A `patient` message waits until those of all other topics have been
    handled.
    """

    def __init__(self, channel: Channel, qos: QoSProfile, patient: bool) -> None:
        self.name, self.decode, self._fill = channel.name, channel.decode, channel.fill
        self.qos, self.patient = qos, patient
        self.latched = qos.durability == LATCHED.durability
        self.publisher_qos = LATCHED if self.latched else QoSProfile(depth=qos.depth)
        """Reliable, which suits every kind of subscriber."""
        module, _, name = channel.type_name.replace("/", ".").rpartition(".")
        self.ros_type: type = getattr(import_module(module), name)

    def encode(self, converter: Converter, message: Message) -> Any:
        assert self._fill is not None
        ros = self.ros_type()
        self._fill(converter, message, ros)
        return ros


# A node takes waiting messages in this order, so what a step depends on comes before its trigger.
# Discovery keeps the order too: no measurement, and so no command, precedes the link for efforts.
_DELIVERY: dict[type, QoSProfile] = {
    JointGoal: _ORDINARY,
    PoseGoal: _ORDINARY,
    TrajectoryGoal: _ORDINARY,
    Shove: _ORDINARY,
    Aim: LATCHED,
    Policy: LATCHED,
    Adjustment: LATCHED,
    Tryout: _ORDINARY,
    Turn: LATCHED,
    Model: _MODELS,
    LocalModels: _MODELS,
    ModelInUse: LATCHED,
    Episode: _ORDINARY,
    Applied: _EVERY,
    Measurement: SENSOR,
    Plan: _NEWEST,
    Estimate: _NEWEST,
    Command: _NEWEST,
    Status: _ORDINARY,
}
TOPICS = {
    kind: Topic(CHANNELS[kind], qos, patient=kind is Measurement) for kind, qos in _DELIVERY.items()
}
TOPICS[LocalModels].publisher_qos = _ROUND
