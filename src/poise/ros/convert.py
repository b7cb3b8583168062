"""Turns Poise's messages into ROS 2 messages and back.

A decoder raises `InputError` for a message that is malformed or meant for another robot. It
leaves the values, NaN included, for the component to judge.
"""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import poise_interfaces.msg as wire
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from poise.core.arrays import Array
from poise.core.errors import InputError, unknown_name
from poise.core.messages import (
    Applied,
    Command,
    Estimate,
    GuardState,
    JointGoal,
    Measurement,
    Plan,
    PlanStatus,
    PoseGoal,
    Status,
    Verdict,
)
from poise.model.tree import Tree

_NANOSECONDS = 10**9


@dataclass(frozen=True)
class Converter:
    """Encodes and decodes one robot's messages. Each field fills the message field of its name."""

    robot: str
    joint_names: list[str]
    driven_names: list[str]

    @classmethod
    def of(cls, tree: Tree) -> "Converter":
        return cls(tree.name, [j.name for j in tree.moving], [j.name for j in tree.driven])

    def encode_measurement(self, message: Measurement) -> JointState:
        ros = JointState(name=list(message.names))
        _set_time(ros.header.stamp, message.stamp)
        _fill(ros, position=message.position, velocity=message.velocity, effort=message.effort)
        return ros

    def decode_measurement(self, ros: JointState, arrival: float) -> Measurement:
        """Return the readings; without a stamp they count as taken at `arrival`."""
        position, velocity, effort = (
            _table(ros, field, len(ros.name) if len(getattr(ros, field)) else 0)
            for field in ("position", "velocity", "effort")
        )
        stamp = _seconds(ros.header.stamp) or arrival
        return Measurement(stamp, tuple(ros.name), position, velocity, effort)

    def encode_estimate(self, message: Estimate) -> wire.Estimate:
        ros = self._signed(wire.Estimate(held=bool(message.held)), message.stamp)
        _set_time(ros.measured_at, message.measured_at)
        n = len(self.joint_names)
        _fill(ros, position=message.x[:n], velocity=message.x[n:])
        _fill(ros, disturbance=message.disturbance, strength=message.strength)
        return ros

    def decode_estimate(self, ros: wire.Estimate, arrival: float) -> Estimate:
        stamp, n = self._checked_stamp(ros), len(ros.joint_names)
        x = _joined(ros, "position", "velocity", n)
        errors = _table(ros, "disturbance", n), _table(ros, "strength", len(ros.driven_names))
        return Estimate(stamp, x, *errors, _seconds(ros.measured_at), ros.held)

    def encode_plan(self, message: Plan) -> wire.Plan:
        ros = wire.Plan(
            horizon=len(message.us),
            dt=float(message.dt),
            cost=float(message.cost),
            iterations=int(message.iterations),
            status=message.status,
        )
        n = len(self.joint_names)
        _fill(ros, position=message.xs[:, :n], velocity=message.xs[:, n:], effort=message.us)
        _fill(ros, position_gain=message.gains[..., :n], velocity_gain=message.gains[..., n:])
        return self._signed(ros, message.stamp)

    def decode_plan(self, ros: wire.Plan, arrival: float) -> Plan:
        stamp, n, m = self._checked_stamp(ros), len(ros.joint_names), len(ros.driven_names)
        if ros.horizon == 0 or not 0 < ros.dt < math.inf:
            raise InputError(f"horizon and dt must be positive, not {ros.horizon} and {ros.dt}.")
        return Plan(
            stamp=stamp,
            dt=ros.dt,
            xs=_joined(ros, "position", "velocity", ros.horizon + 1, n),
            us=_table(ros, "effort", ros.horizon, m),
            gains=_joined(ros, "position_gain", "velocity_gain", ros.horizon, m, n),
            cost=ros.cost,
            iterations=ros.iterations,
            status=_choice(ros, "status", PlanStatus),
        )

    def encode_command(self, message: Command) -> wire.Command:
        return self._encode_effort(wire.Command(), message)

    def decode_command(self, ros: wire.Command, arrival: float) -> Command:
        return Command(*self._decode_effort(ros))

    def encode_applied(self, message: Applied) -> wire.Applied:
        return self._encode_effort(wire.Applied(), message)

    def decode_applied(self, ros: wire.Applied, arrival: float) -> Applied:
        return Applied(*self._decode_effort(ros))

    def encode_status(self, message: Status) -> wire.Status:
        ros = wire.Status(
            elapsed=float(message.elapsed),
            distance=float(message.distance),
            angle=float(message.angle),
            guard=message.guard,
            verdict=message.verdict,
            reason=message.reason,
        )
        return self._signed(ros, message.stamp)

    def decode_status(self, ros: wire.Status, arrival: float) -> Status:
        return Status(
            stamp=self._checked_stamp(ros),
            elapsed=ros.elapsed,
            distance=ros.distance,
            angle=ros.angle,
            guard=_choice(ros, "guard", GuardState),
            verdict=_choice(ros, "verdict", Verdict),
            reason=ros.reason,
        )

    def decode_joint_goal(self, ros: JointState, arrival: float) -> JointGoal:
        return JointGoal(tuple(ros.name), _table(ros, "position", len(ros.name)))

    def decode_pose_goal(self, ros: PoseStamped, arrival: float) -> PoseGoal:
        p, q = ros.pose.position, ros.pose.orientation
        return PoseGoal(
            np.array([p.x, p.y, p.z]), np.array([q.x, q.y, q.z, q.w]), ros.header.frame_id
        )

    def _encode_effort(self, ros: Any, message: Command | Applied) -> Any:
        _fill(ros, effort=message.effort)
        return self._signed(ros, message.stamp)

    def _decode_effort(self, ros: Any) -> tuple[float, Array]:
        return self._checked_stamp(ros), _table(ros, "effort", len(ros.driven_names))

    def _signed(self, ros: Any, stamp: float) -> Any:
        """Return `ros`, with the stamp and those of the robot's names that it has fields for."""
        _set_time(ros.header.stamp, stamp)
        for field, ours in vars(self).items():
            if hasattr(ros, field):
                setattr(ros, field, ours)
        return ros

    def _checked_stamp(self, ros: Any) -> float:
        """Return the stamp of `ros`, if it is about this robot with its joints in this order."""
        for field, ours in vars(self).items():
            theirs = getattr(ros, field, ours)
            if theirs != ours:
                raise InputError(
                    f"its {field} is {theirs!r}, but this node's is {ours!r}. "
                    "Give all nodes the same task, and each robot a namespace of its own."
                )
        return _seconds(ros.header.stamp)


def _set_time(time: Time, seconds: float) -> None:
    # The whole seconds go first: times 10⁹, a wall-clock stamp would lose its last digits.
    whole = math.floor(seconds)
    carry, time.nanosec = divmod(round((seconds - whole) * _NANOSECONDS), _NANOSECONDS)
    time.sec = whole + carry


def _seconds(time: Time) -> float:
    return time.sec + time.nanosec / _NANOSECONDS


def _fill(ros: Any, **fields: Array) -> None:
    # rclpy copies an `array` as one block, and anything else number by number.
    for field, values in fields.items():
        setattr(ros, field, array("d", np.asarray(values, np.float64).tobytes()))


def _table(ros: Any, field: str, *shape: int) -> Array:
    values: Sequence[float] = getattr(ros, field)
    if len(values) != math.prod(shape):
        raise InputError(
            f"{field} holds {len(values)} numbers, but the message's names and sizes call for "
            f"{math.prod(shape)}."
        )
    return np.array(values, np.float64).reshape(shape)


def _joined(ros: Any, first: str, second: str, *shape: int) -> Array:
    return np.concatenate((_table(ros, first, *shape), _table(ros, second, *shape)), axis=-1)


def _choice(ros: Any, field: str, choices: Any) -> Any:
    value = getattr(ros, field)
    if value not in get_args(choices):
        raise InputError(unknown_name(field, value, get_args(choices)))
    return value
