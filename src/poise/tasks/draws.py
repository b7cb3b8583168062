"""What a seed makes of a task's start and goal."""

import math
from dataclasses import replace

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import located
from poise.core.targets import JointTarget, PoseTarget, Target
from poise.model.robot import Robot
from poise.model.settings import per_joint
from poise.tasks.schema import TaskSettings

# Each use of a seed has a stream of its own, so that a change in one leaves the others alone.
_START_STREAM, _GOAL_STREAM, NOISE_STREAM, _ERROR_STREAM, POLICY_STREAM = range(5)


class Draws:
    def __init__(self, settings: TaskSettings, robot: Robot) -> None:
        self._lower, self._upper, self._error = robot.lower, robot.upper, settings.goal.error
        with located("start.spread"):
            self._start_spread = per_joint(settings.start.spread, robot.joint_names, 0.0)
        with located("goal.spread"):
            spread = settings.goal.spread
            if isinstance(spread, tuple) or settings.goal.xyz is not None:
                self._goal_spread = np.array(spread, dtype=np.float64)
            else:
                self._goal_spread = per_joint(spread, robot.joint_names, 0.0)

    def start(self, middle: Array, seed: int) -> Array:
        return self._scatter(middle, self._start_spread, [seed, _START_STREAM])

    def goal(self, middle: Target, seed: int) -> Target:
        stream = [seed, _GOAL_STREAM]
        if isinstance(middle, PoseTarget):
            shift = self._goal_spread * np.random.default_rng(stream).uniform(-1, 1, 3)
            return replace(middle, xyz=middle.xyz + shift)
        return JointTarget(self._scatter(middle.position, self._goal_spread, stream))

    def true_goal(self, given: Target, seed: int) -> Target:
        if not self._error or not isinstance(given, PoseTarget):
            return given
        area, turn = np.random.default_rng([seed, _ERROR_STREAM]).random(2)
        direction = np.array([math.cos(math.tau * turn), math.sin(math.tau * turn), 0.0])
        return replace(given, xyz=given.xyz + self._error * math.sqrt(area) * direction)

    def _scatter(self, q: Array, spread: Array, stream: list[int]) -> Array:
        low, high = np.maximum(q - spread, self._lower), np.minimum(q + spread, self._upper)
        return np.random.default_rng(stream).uniform(low, high)
