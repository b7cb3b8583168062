"""What a robot is asked to reach, and how far from it the robot is."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import casadi as ca
import numpy as np

from poise.core.arrays import Array, Expression, checked
from poise.core.errors import InputError, unknown_name
from poise.core.messages import Goal, JointGoal
from poise.model.bodies import ROOT, lump
from poise.model.robot import Robot


@dataclass(frozen=True)
class JointTarget:
    position: Array


@dataclass(frozen=True)
class PoseTarget:
    """Where the goal frame should be, in the root link's frame."""

    xyz: Array
    rotation: Array | None = None
    """None leaves the orientation free."""


Target: TypeAlias = JointTarget | PoseTarget


def target_of(goal: Goal, robot: Robot, last: Target, here: Array) -> Target:
    """Return a goal message as a target, or refuse it.

    Joints that it leaves out keep their `last` target, or after a pose stay `here`.
    """
    if isinstance(goal, JointGoal):
        if not goal.names or len(set(goal.names)) < len(goal.names):
            raise InputError("A joint goal must name at least one joint, and each only once.")
        values = checked("A joint goal's position", goal.position, (len(goal.names),))
        named = dict(zip(goal.names, values, strict=True))
        others = last.position if isinstance(last, JointTarget) else here
        return JointTarget(with_positions(robot, named, others))
    reference = _fixed_pose(robot, goal.reference or robot.tree.root)
    xyz = reference[:3, :3] @ checked("A pose goal's xyz", goal.xyz, (3,)) + reference[:3, 3]
    if goal.quaternion is None:
        return PoseTarget(xyz)
    quaternion = checked("A pose goal's quaternion", goal.quaternion, (4,))
    return PoseTarget(xyz, reference[:3, :3] @ _rotation(quaternion))


def with_positions(robot: Robot, positions: dict[str, float], others: Array) -> Array:
    """Return `others` with the named joints at `positions`, which must be inside their limits."""
    q = others.copy()
    for name, position in positions.items():
        if name not in robot.joint_names:
            raise InputError(unknown_name("moving joint", name, robot.joint_names))
        i = robot.joint_names.index(name)
        if not robot.lower[i] <= position <= robot.upper[i]:
            raise InputError(
                f"{position:.10g} is outside the range [{robot.lower[i]:.10g}, "
                f"{robot.upper[i]:.10g}] of '{name}'. Choose a position inside it, in rad or m."
            )
        q[i] = position
    return q


def rotation_error(rotation: Expression, target: Expression) -> Expression:
    """Return the rotation vector from `target` to `rotation`, in the root link's frame."""
    relative = rotation @ target.T
    axis = ca.inv_skew(relative)
    # The offset only avoids 0/0 where the two agree.
    sine = ca.sqrt(ca.sumsqr(axis) + 1e-24)
    angle = ca.atan2(sine, (ca.trace(relative) - 1) / 2)
    # Half a turn leaves no axis to read. Any will do to move off it, but the length must be π.
    return ca.if_else(
        ca.logic_and(sine < 1e-9, angle > 1), ca.SX([math.pi, 0, 0]), axis * angle / sine
    )


def _fixed_pose(robot: Robot, link: str) -> Array:
    fixed = {name: pose for name, (body, pose) in lump(robot.tree)[1].items() if body == ROOT}
    if link not in fixed:
        raise InputError(unknown_name("fixed frame for a pose goal", link, fixed))
    return fixed[link]


def _rotation(quaternion: Array) -> Array:
    length = math.hypot(*quaternion)
    if not 0.9 < length < 1.1:
        raise InputError(
            f"A pose goal's quaternion has length {length:.3g}. It must have length 1."
        )
    cross, w = np.cross(np.eye(3), quaternion[:3] / length), quaternion[3] / length
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross
