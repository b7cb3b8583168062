"""Constant poses as (4, 4) matrices, for reading and writing robot descriptions."""

import math

import numpy as np
from numpy.typing import ArrayLike

from poise.core.arrays import Array
from poise.model.tree import Joint


def pose_from(xyz: ArrayLike, rpy: ArrayLike) -> Array:
    """Return the pose at `xyz`, turned by roll, pitch and yaw about the fixed x, y and z."""
    roll, pitch, yaw = (_turn(*pair) for pair in zip(np.eye(3), np.asarray(rpy), strict=True))
    pose = yaw @ pitch @ roll
    pose[:3, 3] = xyz
    return pose


def rpy_of(pose: Array) -> tuple[float, float, float]:
    """Return the roll, pitch and yaw of a pose or a rotation matrix."""
    yaw = math.atan2(pose[1, 0], pose[0, 0])
    # Roll is read after undoing the yaw, so the pair stays exact at a pitch of ±90°.
    rest = _turn(np.array([0.0, 0.0, 1.0]), -yaw)[:3, :3] @ pose[:3, :3]
    return math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw


def resting_pose(joint: Joint) -> Array:
    """Return the child's pose in the parent's frame: at the lock if locked, otherwise at 0."""
    if joint.role != "locked":
        return joint.origin
    if joint.kind == "prismatic":
        return joint.origin @ pose_from(joint.locked_at * joint.axis, np.zeros(3))
    return joint.origin @ _turn(joint.axis, joint.locked_at)


def point_inertia(mass: float, offset: Array) -> Array:
    """Return the inertia of a point mass about a point `offset` away from it, (3, 3)."""
    return mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))


def _turn(axis: Array, angle: float) -> Array:
    x, y, z = axis
    cross = np.array([[0, -z, y, 0], [z, 0, -x, 0], [-y, x, 0, 0], [0, 0, 0, 0]])
    return np.eye(4) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
