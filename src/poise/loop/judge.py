"""The judge: the only reader of the simulator's true state."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from poise.core.arrays import Array
from poise.core.messages import Verdict
from poise.core.targets import Target
from poise.loop.criterion import Criterion
from poise.tasks.task import Task

if TYPE_CHECKING:
    from poise.plants.block import Block

INSERTED = 0.8
"""The share of a hole's depth that counts as in."""
MAX_PENETRATION = 1e-3


class Witness(Protocol):
    """What the judge asks of `BulletPlant`. For a real robot, the answers are estimates."""

    @property
    def time(self) -> float: ...

    @property
    def block(self) -> "Block | None": ...

    @property
    def penetration(self) -> float: ...

    def true_state(self) -> Array: ...

    def frame_pose(self, link: str) -> Array: ...

    def extremes(self) -> tuple[Array, Array, Array]: ...


class Judge:
    """An episode succeeds if it ends with the goal held, no limit passed and no guard trip.

    With a hole, the goal is held while the frame is between the walls and deep enough, and the
    robot must never have sunk into the block's material.
    """

    def __init__(self, task: Task, target: Target, plant: Witness) -> None:
        self._task, self._robot, self._plant = task, task.robot, plant
        self._criterion = Criterion(task, lambda _: plant.frame_pose(task.frame))
        self._strayed = self._trip = ""
        self.target = target
        self.distance = self.angle = 0.0
        self.verdict: Verdict = "running"
        self.reason = ""

    @property
    def elapsed(self) -> float:
        return self._plant.time

    def in_last_stretch(self) -> bool:
        task = self._task
        return self._plant.time >= task.duration - task.settings.success.hold - 1e-9

    def look(self, trip: str) -> None:
        """Update the errors and the verdict. `trip` is the guard's reason, if it has tripped."""
        q, self._trip = self._plant.true_state()[: self._robot.n], self._trip or trip
        self.distance, self.angle, miss = self._criterion.gap(self.target, q)
        if self.verdict != "running":
            return
        if self._plant.block:
            miss = self._outside(self._plant.block)
        if miss and self.in_last_stretch() and not self._strayed:
            self._strayed = f"did not hold the goal: at {self._plant.time:.2f} s {miss}"
        if self._plant.time >= self._task.duration - 1e-9:
            faults = [self._trip and f"the guard tripped: {self._trip}", self._limit_passed()]
            faults.append(self._penetrated())
            faults.append(f"stopped short of the goal: {miss}" if miss else self._strayed)
            self.reason = "; ".join(filter(None, faults))
            self.verdict = "failure" if self.reason else "success"

    def _outside(self, block: "Block") -> str:
        frame, hole = self._task.frame, block.hole
        offset = self._plant.frame_pose(frame)[:3, 3] - block.bottom
        aside, share = 1e3 * np.hypot(*offset[:2]), 1 - offset[2] / hole.depth
        if np.abs(offset[:2]).max() >= hole.width / 2 or offset[2] < -MAX_PENETRATION:
            return f"'{frame}' was not between the hole's walls, {aside:.1f} mm from its axis"
        if share < INSERTED:
            return (
                f"'{frame}' was {max(share, 0):.0%} of the depth in, {aside:.1f} mm from the"
                f" hole's axis, and {INSERTED:.0%} is needed"
            )
        return ""

    def _penetrated(self) -> str:
        if (depth := self._plant.penetration) < MAX_PENETRATION:
            return ""
        return f"it penetrated the block by {1e3 * depth:.2f} mm"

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
