"""How far a robot is from a target, and whether that is within the task's tolerance."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.core.targets import PoseTarget, Target
from poise.model.settings import per_joint
from poise.tasks.task import Task

# In metres and radians.
_SWING_TOLERANCE = 0.1, math.radians(10)
_JOINT_TOLERANCE = 0.005, 0.01
_FRAME_TOLERANCE = 0.005, math.radians(2)


class Gap(NamedTuple):
    distance: float
    """Metres: the frame's, or the worst prismatic joint's."""
    angle: float
    """Radians: the frame's, or the worst revolute joint's."""
    miss: str
    """Describes the error that is furthest out of tolerance; empty if none is."""


class Criterion:
    def __init__(self, task: Task, pose_at: Callable[[Array], Array]) -> None:
        """`pose_at` gives the goal frame's pose for joint positions."""
        self._robot, self._frame, self._pose_at = task.robot, task.frame, pose_at
        success, swings = task.settings.success, isinstance(task.derived.strategy, Swing)
        self._joint_tolerance = np.where(
            self._robot.prismatic, *(_SWING_TOLERANCE if swings else _JOINT_TOLERANCE)
        )
        metres, radians = _SWING_TOLERANCE if swings else _FRAME_TOLERANCE
        if success.tolerance is not None and not isinstance(task.target, PoseTarget):
            names = self._robot.joint_names
            self._joint_tolerance = per_joint(success.tolerance, names, self._joint_tolerance)
        elif isinstance(success.tolerance, float):
            metres = success.tolerance
        self._frame_tolerance = metres, success.angle_tolerance or radians

    def gap(self, target: Target, q: Array, tolerance: Array | None = None) -> Gap:
        """Return the gap to the target's end. Positive entries of `tolerance` replace a joint's."""
        robot = self._robot
        if isinstance(target, PoseTarget):
            pose, (metres, radians), angle = self._pose_at(q), self._frame_tolerance, 0.0
            distance = math.dist(pose[:3, 3].tolist(), target.xyz.tolist())
            if target.rotation is not None:
                chord = float(np.linalg.norm(pose[:3, :3] - target.rotation)) / math.sqrt(8)
                angle = 2 * math.asin(min(chord, 1.0))
            miss = _beyond(self._frame, distance, metres, "m")
            return Gap(distance, angle, miss or _beyond(self._frame, angle, radians, "rad"))
        allowed = self._joint_tolerance
        if tolerance is not None:
            allowed = np.where(tolerance > 0, tolerance, allowed)
        errors = np.abs(robot.difference(q, target.position))
        i = int(np.argmax(errors / allowed))
        return Gap(
            float(errors.max(where=robot.prismatic, initial=0.0)),
            float(errors.max(where=~robot.prismatic, initial=0.0)),
            _beyond(
                robot.joint_names[i], errors[i], allowed[i], "m" if robot.prismatic[i] else "rad"
            ),
        )


def _beyond(name: str, error: float, tolerance: float, unit: str) -> str:
    if error <= tolerance:
        return ""
    return f"'{name}' was {error:.3g} {unit} away, and the tolerance is {tolerance:.3g} {unit}"
