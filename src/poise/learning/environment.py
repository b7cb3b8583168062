"""Any task as a Gymnasium environment: an agent in the place of the planner and the tracker."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from poise.core.arrays import Array, checked
from poise.core.errors import InputError, located
from poise.core.messages import Command, Estimate, Status
from poise.core.targets import Target
from poise.learning.rollout import fresh_setup
from poise.learning.senses import Senses
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import PARTS, Setup
from poise.model.robot import Robot
from poise.model.settings import per_joint
from poise.tasks.catalog import bundled_tasks
from poise.tasks.task import Task, load_task

Reward: TypeAlias = Callable[[Estimate, Target, Array], float]
"""Takes the estimate after a step, the given goal, and the step's action."""
Observation: TypeAlias = NDArray[np.float32]

ID = "poise/Task-v0"
_BOUND = 1e6
"""Of every observation. Gymnasium warns of infinite ones."""
_PARTS = tuple(part for part in PARTS if part.name in ("plant", "estimator"))


class Environment(gymnasium.Env[Observation, Observation]):
    """The simulated robot behind its guard, seen through the estimator.

    An action of 1 is the `effort_scale` of a joint, by default its limit. It is held for `dt`
    seconds, by default the planner's step, and comes on top of any gravity that the drives add.
    """

    def __init__(
        self,
        task: str | Path | Task,
        overrides: Sequence[str] = (),
        *,
        dt: float | None = None,
        effort_scale: float | Mapping[str, float] | None = None,
        reward: Reward | None = None,
        render_mode: None = None,
    ) -> None:
        if isinstance(task, Task) and overrides:
            raise InputError("overrides: give them to load_task, or give the task's name or path.")
        if render_mode is not None:
            raise InputError("render_mode: this environment draws nothing. Leave it out.")
        self.task = task = task if isinstance(task, Task) else load_task(task, overrides)
        robot, self._senses = task.robot, Senses(task)
        self._periods = _periods(task, dt)
        self.dt = self._periods / task.rate
        with located("effort_scale"):
            self.effort_scale = _effort_scale(robot, effort_scale)
        self._reward = reward or self._senses.reward
        # The drives go by the description, whatever model has been learned.
        described = Robot(robot.tree) if robot.form else robot
        self._weight = described.gravity if task.settings.simulator.adds_gravity else None
        self.action_space = gymnasium.spaces.Box(-1, 1, (robot.m,))
        self.observation_space = gymnasium.spaces.Box(-_BOUND, _BOUND, (self._senses.size,))
        self._closing, self._running = ExitStack(), False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin the episode of `poise run --seed`, or without a seed the next of a series."""
        super().reset(seed=seed)
        self.close()
        setup = fresh_setup(self.task, self.np_random) if seed is None else Setup(self.task, seed)
        self._loop = self._closing.enter_context(Lockstep(setup, _PARTS))
        self._goal, self._seed = self.task.draw_goal(setup.seed), setup.seed
        self._listen()
        self._began, self._running = self._estimate.stamp, True
        return self._observation(), self._info()

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset first.")
        robot = self.task.robot
        share = np.clip(checked("action", action, (robot.m,)), -1, 1)
        for _ in range(self._periods):
            effort = share * self.effort_scale
            if self._weight:
                effort += self._weight(self._estimate.x[: robot.n])[robot.driven]
            self._loop.send([Command(self._estimate.stamp, effort)])
            self._listen()
            tripped, over = self._status.guard == "tripped", self._status.verdict != "running"
            if tripped or over:
                self._running = False
                break
        reward = float(self._reward(self._estimate, self._goal, share))
        return self._observation(), reward, tripped, over and not tripped, self._info()

    def close(self) -> None:
        """Release the simulator. Closing twice does no harm, and `reset` opens it again."""
        self._running = False
        self._closing.close()

    def _listen(self) -> None:
        for message in self._loop.step():
            if isinstance(message, Estimate):
                self._estimate = message
            elif isinstance(message, Status):
                self._status = message

    def _observation(self) -> Observation:
        seen = self._senses.observation(self._estimate, self._goal)
        return np.clip(np.nan_to_num(seen), -_BOUND, _BOUND).astype(np.float32)

    def _info(self) -> dict[str, Any]:
        status = self._status
        verdict = "failure" if status.guard == "tripped" else status.verdict
        return {
            "verdict": verdict,
            "is_success": verdict == "success",
            "reason": status.reason,
            "distance": status.distance,
            "angle": status.angle,
            "robot_seconds": self._estimate.stamp - self._began,
            "seed": self._seed,
        }


def _periods(task: Task, dt: float | None) -> int:
    if dt is None:
        return max(round(task.derived.dt * task.rate), 1)
    periods = dt * task.rate
    if not 0.5 < periods < math.inf or abs(periods - round(periods)) > 1e-6:
        raise InputError(
            f"dt: {dt} s is no multiple of the control period, {1 / task.rate:.6g} s. "
            "Change it, or the task's rate."
        )
    return round(periods)


def _effort_scale(robot: Robot, scale: float | Mapping[str, float] | None) -> Array:
    scales = per_joint({} if scale is None else scale, robot.driven_names, robot.effort_limit)
    if not (np.isfinite(scales) & (scales > 0)).all():
        raise InputError(f"give positive numbers, in N·m or N, not {scale}.")
    return scales


gymnasium.register(ID, f"{__name__}:Environment")
for _name in bundled_tasks():
    gymnasium.register(f"poise/{_name}-v0", f"{__name__}:Environment", kwargs={"task": _name})
