"""Goals as they are sent, checked and completed into targets."""

import math

import numpy as np

from poise.core.arrays import Array, checked
from poise.core.errors import InputError, unknown_name
from poise.core.messages import Goal, JointGoal, PoseGoal, TrajectoryGoal
from poise.core.targets import JointTarget, PoseTarget, Target, TrajectoryTarget
from poise.model.bodies import ROOT, lump
from poise.model.robot import Robot

FURTHEST = 1e6
MAX_POINTS = 100_000
# A start further ahead than this is a stamp from another clock.
_LATEST_START = 600.0
# Time-optimal planners run along the velocity limit, and the curve between their points overshoots.
_SPEED_SLACK = 1.05


def target_of(goal: Goal, robot: Robot, last: Target, here: Array, now: float) -> Target:
    """Return a goal as a target for the robot that is `here` at the stamp `now`, or refuse it.

    Joints that it leaves out keep their `last` target, or after a pose stay where they are.
    """
    if isinstance(goal, PoseGoal):
        reference = _fixed_pose(robot, goal.reference or robot.tree.root)
        xyz = checked("A pose goal's xyz", goal.xyz, (3,))
        if np.abs(xyz).max() > FURTHEST:
            raise InputError(f"A pose goal's xyz must be within {FURTHEST:g} m.")
        xyz = reference[:3, :3] @ xyz + reference[:3, 3]
        if goal.quaternion is None:
            return PoseTarget(xyz)
        quaternion = checked("A pose goal's quaternion", goal.quaternion, (4,))
        return PoseTarget(xyz, reference[:3, :3] @ _rotation(quaternion))
    if not goal.names or len(set(goal.names)) < len(goal.names):
        raise InputError("A goal must name at least one joint, and each only once.")
    others = here if isinstance(last, PoseTarget) else last.position
    if isinstance(goal, JointGoal):
        values = checked("A joint goal's position", goal.position, (len(goal.names),))
        return JointTarget(
            with_positions(robot, dict(zip(goal.names, values, strict=True)), others)
        )
    return _trajectory_of(goal, robot, others, here, now)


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


def _trajectory_of(
    goal: TrajectoryGoal, robot: Robot, others: Array, here: Array, now: float
) -> TrajectoryTarget:
    times = checked("A trajectory's times", goal.times, (-1,))
    if not 1 <= len(times) <= MAX_POINTS:
        raise InputError(f"A trajectory must have from 1 to {MAX_POINTS} points, not {len(times)}.")
    if times[0] < 0 or (np.diff(times) <= 0).any():
        raise InputError("A trajectory's times must start at 0 or later, and increase.")
    start, shape = now if goal.start is None else goal.start, (len(times), len(goal.names))
    if not now - times[-1] <= start <= now + _LATEST_START:
        raise InputError(
            f"The trajectory's stamp is {start - now:+.3g} s from now on the robot's clock. "
            "Leave the stamp at zero to start at once."
        )
    given = checked("A trajectory's positions", goal.positions, shape)
    for extreme in (given.min(axis=0), given.max(axis=0)):
        with_positions(robot, dict(zip(goal.names, extreme, strict=True)), others)
    columns = [robot.joint_names.index(name) for name in goal.names]
    positions, velocities = np.tile(others, (len(times), 1)), None
    positions[:, columns] = given
    if goal.velocities is not None:
        velocities = np.zeros_like(positions)
        velocities[:, columns] = checked("A trajectory's velocities", goal.velocities, shape)
        if np.abs(velocities[-1]).max() > 1e-3:
            raise InputError("A trajectory must end at rest. Make its last velocities 0.")
    times = start - now + times
    if times[0] > 0:
        # The way to the first point begins where the robot is.
        first = positions[0].copy()
        first[columns] = (first + robot.difference(here, first))[columns]
        times, positions = np.r_[0.0, times], np.vstack([first, positions])
        velocities = None if velocities is None else np.vstack([0 * first, velocities])
    steps = robot.difference(positions[1:], positions[:-1])
    positions[1:] = positions[0] + np.cumsum(steps, axis=0)
    slopes = steps / np.diff(times)[:, None]
    if velocities is None:
        # The harmonic mean of the slopes on either side never overshoots a point.
        velocities, product = np.zeros_like(positions), slopes[1:] * slopes[:-1]
        np.divide(2 * product, slopes[1:] + slopes[:-1], velocities[1:-1], where=product > 0)
    speeds = np.abs(np.vstack([slopes, velocities])).max(axis=0)
    for name, speed, limit in zip(robot.joint_names, speeds, robot.velocity_limit, strict=True):
        if speed > _SPEED_SLACK * limit:
            raise InputError(
                f"The trajectory moves '{name}' at {speed:.3g}, and its velocity limit is "
                f"{limit:g}. Give it more time."
            )
    return TrajectoryTarget(now, times, positions, velocities)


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
