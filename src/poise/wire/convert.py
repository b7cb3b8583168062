"""Turns Poise's messages into ROS 2 messages and back.

An encoder fills the blank message `ros`, which may be rclpy's or a recording's. A decoder raises
`InputError` for a message that is malformed or meant for another robot. It leaves the values, NaN
included, for the component to judge.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError, located
from poise.core.messages import (
    Adjustment,
    Aim,
    Applied,
    Command,
    ControllerKind,
    Episode,
    Estimate,
    GuardState,
    InCharge,
    JointGoal,
    LocalModels,
    Measurement,
    Model,
    ModelInUse,
    Plan,
    PlanStatus,
    Policy,
    PoseGoal,
    Shove,
    Status,
    TrajectoryGoal,
    Tryout,
    Turn,
    Verdict,
)
from poise.core.targets import JointTarget, PoseTarget, TrajectoryTarget
from poise.model.tree import Tree
from poise.wire.fields import choice, fill, joined, seconds, set_time, table
from poise.wire.models import fill_model, read_model
from poise.wire.policies import fill_policy, read_policy


@dataclass(frozen=True)
class Converter:
    """Encodes and decodes one robot's messages. Each field fills the message field of its name."""

    robot: str
    joint_names: list[str]
    driven_names: list[str]

    @classmethod
    def of(cls, tree: Tree) -> "Converter":
        return cls(tree.name, [j.name for j in tree.moving], [j.name for j in tree.driven])

    def encode_measurement(self, message: Measurement, ros: Any) -> None:
        ros.name = list(message.names)
        set_time(ros.header.stamp, message.stamp)
        fill(ros, position=message.position, velocity=message.velocity, effort=message.effort)

    def decode_measurement(self, ros: Any, arrival: float) -> Measurement:
        """Return the readings; without a stamp they count as taken at `arrival`."""
        position, velocity, effort = (
            table(ros, field, len(ros.name) if len(getattr(ros, field)) else 0)
            for field in ("position", "velocity", "effort")
        )
        stamp = seconds(ros.header.stamp) or arrival
        return Measurement(stamp, tuple(ros.name), position, velocity, effort)

    def encode_estimate(self, message: Estimate, ros: Any) -> None:
        self._sign(ros, message.stamp)
        set_time(ros.measured_at, message.measured_at)
        set_time(ros.applied_at, message.applied_at)
        set_time(ros.model_stamp, message.model_stamp)
        set_time(ros.turn_began, message.turn_began)
        n, ros.held, ros.in_charge = len(self.joint_names), bool(message.held), message.in_charge
        fill(ros, position=message.x[:n], velocity=message.x[n:])
        fill(ros, disturbance=message.disturbance, strength=message.strength)

    def decode_estimate(self, ros: Any, arrival: float) -> Estimate:
        stamp, n = self._checked_stamp(ros), len(ros.joint_names)
        return Estimate(
            stamp=stamp,
            x=joined(ros, "position", "velocity", n),
            disturbance=table(ros, "disturbance", n),
            strength=table(ros, "strength", len(ros.driven_names)),
            measured_at=seconds(ros.measured_at),
            held=ros.held,
            applied_at=seconds(ros.applied_at),
            model_stamp=seconds(ros.model_stamp),
            in_charge=choice(ros, "in_charge", InCharge),
            turn_began=seconds(ros.turn_began),
        )

    def encode_plan(self, message: Plan, ros: Any) -> None:
        self._sign(ros, message.stamp)
        set_time(ros.model_stamp, message.model_stamp)
        ros.horizon, ros.dt, ros.cost = len(message.us), float(message.dt), float(message.cost)
        ros.iterations, ros.status = int(message.iterations), message.status
        n = len(self.joint_names)
        fill(ros, position=message.xs[:, :n], velocity=message.xs[:, n:], effort=message.us)
        fill(ros, position_gain=message.gains[..., :n], velocity_gain=message.gains[..., n:])

    def decode_plan(self, ros: Any, arrival: float) -> Plan:
        stamp, n, m = self._checked_stamp(ros), len(ros.joint_names), len(ros.driven_names)
        if ros.horizon == 0 or not 0 < ros.dt < math.inf:
            raise InputError(f"horizon and dt must be positive, not {ros.horizon} and {ros.dt}.")
        return Plan(
            stamp=stamp,
            dt=ros.dt,
            xs=joined(ros, "position", "velocity", ros.horizon + 1, n),
            us=table(ros, "effort", ros.horizon, m),
            gains=joined(ros, "position_gain", "velocity_gain", ros.horizon, m, n),
            cost=ros.cost,
            iterations=ros.iterations,
            status=choice(ros, "status", PlanStatus),
            model_stamp=seconds(ros.model_stamp),
        )

    def encode_model(self, message: Model | ModelInUse | LocalModels, ros: Any) -> None:
        model = message.model if isinstance(message, ModelInUse) else message
        self._sign(ros, model.stamp)
        fill_model(model, ros)

    def decode_model(self, ros: Any, arrival: float) -> Model | LocalModels:
        return read_model(ros, self._checked_stamp(ros))

    def decode_model_in_use(self, ros: Any, arrival: float) -> ModelInUse:
        if not isinstance(model := self.decode_model(ros, arrival), Model):
            raise InputError("its kind is 'local', and such models are never in use.")
        return ModelInUse(model)

    def encode_episode(self, message: Episode, ros: Any) -> None:
        self._sign(ros, message.stamp)
        ros.condition, ros.steps, ros.dt = message.condition, message.steps, float(message.dt)
        ros.samples, ros.more = message.samples, message.more

    def decode_episode(self, ros: Any, arrival: float) -> Episode:
        stamp = self._checked_stamp(ros) or arrival
        return Episode(stamp, ros.condition, ros.steps, ros.dt, ros.samples, ros.more)

    def encode_policy(self, message: Policy, ros: Any) -> None:
        self._sign(ros, message.stamp)
        fill_policy(message, ros)

    def decode_policy(self, ros: Any, arrival: float) -> Policy:
        return read_policy(ros, self._checked_stamp(ros))

    def encode_tryout(self, message: Tryout, ros: Any) -> None:
        self._sign(ros, message.stamp)
        set_time(ros.policy_stamp, message.policy_stamp)
        ros.steps = message.steps
        fill(ros, goal=message.goal)

    def decode_tryout(self, ros: Any, arrival: float) -> Tryout:
        stamp, n = self._checked_stamp(ros), len(ros.joint_names)
        return Tryout(stamp, seconds(ros.policy_stamp), ros.steps, table(ros, "goal", n))

    def encode_turn(self, message: Turn, ros: Any) -> None:
        self._sign(ros, message.stamp)
        set_time(ros.policy_stamp, message.policy_stamp)
        ros.seconds, ros.obstacle = float(message.seconds), message.obstacle

    def decode_turn(self, ros: Any, arrival: float) -> Turn:
        return Turn(self._checked_stamp(ros), ros.seconds, seconds(ros.policy_stamp), ros.obstacle)

    def encode_effort(self, message: Command | Applied, ros: Any) -> None:
        self._sign(ros, message.stamp)
        fill(ros, effort=message.effort)
        if isinstance(message, Command):
            fill(ros, expected=np.zeros(0) if message.expected is None else message.expected)

    def decode_command(self, ros: Any, arrival: float) -> Command:
        stamp, effort = self._checked_stamp(ros), table(ros, "effort", len(ros.driven_names))
        n = len(self.joint_names)
        return Command(stamp, effort, table(ros, "expected", n) if len(ros.expected) else None)

    def decode_applied(self, ros: Any, arrival: float) -> Applied:
        m = len(ros.driven_names) if len(ros.effort) else 0
        return Applied(self._checked_stamp(ros), table(ros, "effort", m))

    def encode_status(self, message: Status, ros: Any) -> None:
        self._sign(ros, message.stamp)
        ros.elapsed = float(message.elapsed)
        ros.distance, ros.angle = float(message.distance), float(message.angle)
        ros.guard, ros.verdict, ros.reason = message.guard, message.verdict, message.reason

    def decode_status(self, ros: Any, arrival: float) -> Status:
        return Status(
            stamp=self._checked_stamp(ros),
            elapsed=ros.elapsed,
            distance=ros.distance,
            angle=ros.angle,
            guard=choice(ros, "guard", GuardState),
            verdict=choice(ros, "verdict", Verdict),
            reason=ros.reason,
        )

    def encode_aim(self, message: Aim, ros: Any) -> None:
        self._sign(ros, message.stamp)
        match message.target:
            case JointTarget(position):
                ros.kind = "joints"
                fill(ros, position=position)
            case PoseTarget(xyz, rotation):
                ros.kind = "pose"
                fill(ros, xyz=xyz, rotation=np.zeros(0) if rotation is None else rotation)
            case TrajectoryTarget(start, times, positions, velocities):
                ros.kind = "trajectory"
                set_time(ros.start, start)
                fill(ros, times=times, position=positions, velocity=velocities)

    def decode_aim(self, ros: Any, arrival: float) -> Aim:
        stamp, n, k = self._checked_stamp(ros), len(ros.joint_names), len(ros.times)
        kind = choice(ros, "kind", Literal["joints", "pose", "trajectory"])
        if kind == "joints":
            return Aim(stamp, JointTarget(table(ros, "position", n)))
        if kind == "pose":
            rotation = table(ros, "rotation", 3, 3) if len(ros.rotation) else None
            return Aim(stamp, PoseTarget(table(ros, "xyz", 3), rotation))
        if k == 0:
            raise InputError("times is empty, but a trajectory needs at least one point.")
        points = table(ros, "position", k, n), table(ros, "velocity", k, n)
        return Aim(stamp, TrajectoryTarget(seconds(ros.start), table(ros, "times", k), *points))

    def encode_adjustment(self, message: Adjustment, ros: Any) -> None:
        ros.robot, ros.controller, ros.terms = self.robot, message.controller, list(message.weights)
        fill(ros, factors=np.array(list(message.weights.values())))

    def decode_adjustment(self, ros: Any, arrival: float) -> Adjustment:
        self._check_names(ros)
        factors = table(ros, "factors", len(ros.terms)).tolist()
        weights = dict(zip(ros.terms, factors, strict=True))
        return Adjustment(choice(ros, "controller", ControllerKind), weights)

    def decode_joint_goal(self, ros: Any, arrival: float) -> JointGoal:
        return JointGoal(tuple(ros.name), table(ros, "position", len(ros.name)))

    def decode_pose_goal(self, ros: Any, arrival: float) -> PoseGoal:
        p, q = ros.pose.position, ros.pose.orientation
        return PoseGoal(
            np.array([p.x, p.y, p.z]), np.array([q.x, q.y, q.z, q.w]), ros.header.frame_id
        )

    def decode_shove(self, ros: Any, arrival: float) -> Shove:
        force, torque = ros.wrench.force, ros.wrench.torque
        if torque.x or torque.y or torque.z:
            raise InputError("A push is a force on a link's centre of mass. Leave its torque at 0.")
        return Shove(ros.header.frame_id, np.array([force.x, force.y, force.z]))

    def decode_trajectory_goal(self, ros: Any, arrival: float) -> TrajectoryGoal:
        """Return the goal of a JointTrajectory. Without a stamp, it starts at once."""
        given = [len(point.velocities) > 0 for point in ros.points]
        if any(given) and not all(given):
            raise InputError(
                f"point {given.index(True)} has velocities and point {given.index(False)} has "
                "none. Give them for every point, or for none."
            )
        return TrajectoryGoal(
            names=tuple(ros.joint_names),
            times=np.array([seconds(point.time_from_start) for point in ros.points]),
            positions=_of_each_point(ros, "positions"),
            velocities=_of_each_point(ros, "velocities") if any(given) else None,
            start=seconds(ros.header.stamp) or None,
        )

    def _sign(self, ros: Any, stamp: float) -> None:
        """Write the stamp, and those of the robot's names that `ros` has fields for."""
        set_time(ros.header.stamp, stamp)
        for field, ours in vars(self).items():
            if hasattr(ros, field):
                setattr(ros, field, ours)

    def _checked_stamp(self, ros: Any) -> float:
        self._check_names(ros)
        return seconds(ros.header.stamp)

    def _check_names(self, ros: Any) -> None:
        """Refuse `ros` unless it is about this robot, with its joints in this order."""
        for field, ours in vars(self).items():
            theirs = getattr(ros, field, ours)
            if theirs != ours:
                raise InputError(
                    f"its {field} is {theirs!r}, but this node's is {ours!r}. "
                    "Give all nodes the same task, and each robot a namespace of its own."
                )


def _of_each_point(trajectory: Any, field: str) -> Array:
    rows = np.empty((len(trajectory.points), len(trajectory.joint_names)))
    for i, point in enumerate(trajectory.points):
        with located(f"point {i}"):
            rows[i] = table(point, field, rows.shape[1])
    return rows
