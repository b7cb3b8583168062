"""Finds out how heavy an arm is, so that a policy can be learned without any inertial figure."""

from collections.abc import Callable
from typing import Any

import numpy as np

from poise.core.errors import InputError
from poise.fitting.lumped import fit_lumped, unweighed
from poise.learning.exploring import Probe
from poise.learning.learner import Learner, Round
from poise.tasks.learned import Learned
from poise.tasks.task import Task

_SECONDS, _HASTE = 1.5, 3.0


def floats(task: Task) -> bool:
    """Return whether the robot stays where it is without any effort, whatever it weighs."""
    return task.robot.m == task.robot.n and task.settings.simulator.adds_gravity


class Weighing(Learner):
    """Probes the arm in its first round. The learner that follows has the lumped model of that."""

    kept = ("_model", "learner")

    def __init__(self, task: Task, learner: Callable[[Task], Learner]) -> None:
        self._task, self._make = task, learner
        self.learner: Learner | None = None
        self._model: bytes | None = None

    def restore(self, state: dict[str, Any]) -> None:
        if (model := state.get("_model")) and model != self._model:
            self._begin_under(model)
        super().restore(state)

    def advance(self, seconds: float, random: np.random.Generator) -> Round | None:
        if self.learner is not None:
            return self.learner.advance(seconds, random)
        if seconds < _SECONDS:
            return None
        blind = self._task.with_robot(unweighed(self._task.robot))
        # Under a model that is far too heavy, a disturbance would make the guard act on nothing.
        quiet = blind.settings.estimator.model_copy(update={"disturbance": False})
        blind.settings = blind.settings.model_copy(update={"estimator": quiet})
        rollout = Probe(blind, random, _HASTE).run(_SECONDS, whole=True)
        status = rollout.status
        if rollout.log is None or status.guard == "tripped":
            raise InputError(f"The guard stopped the probe that weighs the arm: {status.reason}.")
        self._begin_under(Learned.of(fit_lumped(blind.robot, rollout.log)).to_bytes())
        return Round(rollout.seconds, 1, status.distance, status.angle, "the arm is weighed")

    def result(self) -> Learned | None:
        return self.learner.result() if self.learner else None

    def _begin_under(self, model: bytes) -> None:
        robot = Learned.from_bytes(model).robot_on(self._task.robot.tree)
        self._model, self.learner = model, self._make(self._task.with_robot(robot))
