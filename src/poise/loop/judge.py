"""The judge: the only reader of the simulator's true state."""

import numpy as np

from poise.core.messages import Verdict
from poise.core.targets import Target
from poise.loop.criterion import Criterion
from poise.plants.bullet import BulletPlant
from poise.tasks.task import Task


class Judge:
    """An episode succeeds if it ends with the goal held, no limit passed and no guard trip."""

    def __init__(self, task: Task, target: Target, plant: BulletPlant) -> None:
        self._task, self._robot, self._plant = task, task.robot, plant
        self._criterion = Criterion(task, lambda _: plant.frame_pose(task.frame))
        self._strayed = self._trip = ""
        self.target = target
        self.distance = self.angle = 0.0
        self.verdict: Verdict = "running"
        self.reason = ""

    def in_last_stretch(self) -> bool:
        task = self._task
        return self._plant.time >= task.duration - task.settings.success.hold - 1e-9

    def look(self, trip: str) -> None:
        """Update the errors and the verdict. `trip` is the guard's reason, if it has tripped."""
        q, self._trip = self._plant.true_state()[: self._robot.n], self._trip or trip
        self.distance, self.angle, miss = self._criterion.gap(self.target, q)
        if self.verdict != "running":
            return
        if miss and self.in_last_stretch() and not self._strayed:
            self._strayed = f"did not hold the goal: at {self._plant.time:.2f} s {miss}"
        if self._plant.time >= self._task.duration - 1e-9:
            faults = [self._trip and f"the guard tripped: {self._trip}", self._limit_passed()]
            faults.append(f"stopped short of the goal: {miss}" if miss else self._strayed)
            self.reason = "; ".join(filter(None, faults))
            self.verdict = "failure" if self.reason else "success"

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
