"""The guard's limit on the tracking error, and on a speed that it cannot bring down."""

import math

import numpy as np

from poise.core.errors import located
from poise.core.messages import Command, Estimate
from poise.model.settings import per_joint
from poise.tasks.task import Task

# Seconds for which a driven joint may be past its velocity limit, as after a blow.
_OVERSPEED = 0.3


class Tracking:
    """Each check returns the reason to trip, or "". Both need `guard.tracking_error`."""

    def __init__(self, task: Task) -> None:
        self._robot, limit = task.robot, task.settings.guard.tracking_error
        with located(f"{task.path}: guard.tracking_error"):
            self._furthest = per_joint(limit or {}, task.robot.joint_names, math.inf)
        self._watches, self._too_fast_since = bool(limit), math.inf

    def strayed(self, command: Command, estimate: Estimate) -> str:
        if command.expected is None:
            return ""
        n = self._robot.n
        then = estimate.x[:n] + estimate.x[n:] * (command.stamp - estimate.stamp)
        errors = np.abs(self._robot.difference(then, command.expected))
        i = int(np.argmax(errors / self._furthest))
        if not errors[i] > self._furthest[i]:
            return ""
        return (
            f"the tracking error of '{self._robot.joint_names[i]}' was {errors[i]:.3g}, "
            f"and guard.tracking_error is {self._furthest[i]:.3g}"
        )

    def runaway(self, estimate: Estimate) -> str:
        """Braking would drive such a joint on, if its motor pushes the wrong way."""
        if not self._watches:
            return ""
        robot = self._robot
        speeds = (np.abs(estimate.x[robot.n :]) / robot.velocity_limit)[robot.driven]
        too_fast = speeds.max() > 1 and not estimate.held
        self._too_fast_since = min(self._too_fast_since, estimate.stamp) if too_fast else math.inf
        if estimate.stamp - self._too_fast_since < _OVERSPEED:
            return ""
        return (
            f"'{robot.driven_names[int(speeds.argmax())]}' stayed past its velocity limit: it is "
            "overloaded, or its motor pushes against the direction of its encoder"
        )
