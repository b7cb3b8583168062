"""The judge: the only reader of the simulator's true state."""

import math

import numpy as np

from poise.control.swing import Swing
from poise.core.messages import Goal, Verdict
from poise.model.settings import per_joint
from poise.model.target import JointTarget, Target, target_of
from poise.plants.bullet import BulletPlant
from poise.tasks.task import Task

_SWING_TOLERANCE = 0.1, math.radians(10)
_JOINT_TOLERANCE = 0.005, 0.01
_FRAME_TOLERANCE = 0.005, math.radians(2)


class Judge:
    """An episode succeeds if it ends with the goal held, no limit passed and no guard trip."""

    def __init__(self, task: Task, target: Target, plant: BulletPlant) -> None:
        self._task, self._robot, self._target, self._plant = task, task.robot, target, plant
        success, swings = task.settings.success, isinstance(task.derived.strategy, Swing)
        self._joint_tolerance = np.where(
            self._robot.prismatic, *(_SWING_TOLERANCE if swings else _JOINT_TOLERANCE)
        )
        metres, radians = _SWING_TOLERANCE if swings else _FRAME_TOLERANCE
        if success.tolerance is not None and isinstance(target, JointTarget):
            names = self._robot.joint_names
            self._joint_tolerance = per_joint(success.tolerance, names, self._joint_tolerance)
        elif isinstance(success.tolerance, float):
            metres = success.tolerance
        self._frame_tolerance = metres, success.angle_tolerance or radians
        self._strayed = ""
        self.distance = self.angle = 0.0
        self.verdict: Verdict = "running"
        self.reason = ""

    def aim(self, goal: Goal) -> None:
        """Judge by this goal from now on."""
        here = self._plant.true_state()[: self._robot.n]
        self._target = target_of(goal, self._robot, self._target, here)

    def in_last_stretch(self) -> bool:
        task = self._task
        return self._plant.time >= task.duration - task.settings.success.hold - 1e-9

    def look(self, trip: str) -> None:
        """Update the errors and the verdict. `trip` is the guard's reason, if it has tripped."""
        miss = self._miss()
        if self.verdict != "running":
            return
        if miss and self.in_last_stretch() and not self._strayed:
            self._strayed = f"did not hold the goal: at {self._plant.time:.2f} s {miss}"
        if self._plant.time >= self._task.duration - 1e-9:
            faults = [trip and f"the guard tripped: {trip}", self._limit_passed()]
            faults.append(f"stopped short of the goal: {miss}" if miss else self._strayed)
            self.reason = "; ".join(filter(None, faults))
            self.verdict = "failure" if self.reason else "success"

    def _miss(self) -> str:
        """Measure the errors, and describe the one that is furthest out of tolerance, if any is."""
        robot, target = self._robot, self._target
        if isinstance(target, JointTarget):
            errors = np.abs(robot.difference(self._plant.true_state()[: robot.n], target.position))
            self.distance = float(errors.max(where=robot.prismatic, initial=0.0))
            self.angle = float(errors.max(where=~robot.prismatic, initial=0.0))
            i = int(np.argmax(errors / self._joint_tolerance))
            unit = "m" if robot.prismatic[i] else "rad"
            return _beyond(robot.joint_names[i], errors[i], self._joint_tolerance[i], unit)
        frame, (metres, radians) = self._task.frame, self._frame_tolerance
        pose = self._plant.frame_pose(frame)
        self.distance, self.angle = float(np.linalg.norm(pose[:3, 3] - target.xyz)), 0.0
        if target.rotation is not None:
            chord = np.linalg.norm(pose[:3, :3] - target.rotation) / math.sqrt(8)
            self.angle = 2 * math.asin(min(chord, 1.0))
        return _beyond(frame, self.distance, metres, "m") or _beyond(
            frame, self.angle, radians, "rad"
        )

    def _limit_passed(self) -> str:
        robot, (lowest, highest, fastest) = self._robot, self._plant.extremes()
        past = np.maximum(robot.lower - lowest, highest - robot.upper)
        # A joint may start on its limit, and then rounding alone would carry it over.
        slack = 1e-4 * self._task.derived.envelope.unit
        for i, name in enumerate(robot.joint_names):
            if past[i] > slack[i]:
                return f"'{name}' passed its position limit by {past[i]:.3g}"
            if fastest[i] > robot.velocity_limit[i]:
                return f"'{name}' passed its velocity limit, at {fastest[i]:.3g}"
        return ""


def _beyond(name: str, error: float, tolerance: float, unit: str) -> str:
    if error <= tolerance:
        return ""
    return f"'{name}' was {error:.3g} {unit} away, and the tolerance is {tolerance:.3g} {unit}"
