"""What the learners of policies share: their steps, their noise and their place of trial."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from poise.control.goals import Goals
from poise.control.reach import Reach
from poise.core.messages import Policy
from poise.learning.learner import Learner, Options, Round
from poise.learning.objective import Objective, effort_unit
from poise.learning.trials import Simulated, Trial
from poise.tasks.learned import Learned
from poise.tasks.task import Task

_REACH_STEP, _SETTLING = 0.04, 1.3
# The first noise as a share of `effort_unit`, for a reach and for a swing.
_REACH_NOISE, _SWING_NOISE = 0.02, 0.4
# The share of it that always stays, so that there is something to fit; more where it must search.
_LEAST_NOISE, _SEARCHING_NOISE = 0.25, 0.6


class PolicySearch(Learner):
    kept: ClassVar[tuple[str, ...]] = ("policy", "arena")

    def __init__(self, task: Task, options: Options, samples: int) -> None:
        """`samples` is the method's default for the trials from one condition in a round."""
        settings, period = task.settings.learning, 1 / task.rate
        reaches = isinstance(task.derived.strategy, Reach)
        wanted = settings.dt or (_REACH_STEP if reaches else task.derived.dt)
        self.task, self.options, self.dt = task, options, period * max(round(wanted / period), 1)
        self.samples = settings.samples or samples
        self.steps = max(math.ceil((settings.duration or _duration(task)) / self.dt - 1e-6), 2)
        self.arena = options.arena or Simulated(task, self.samples, options.workers)
        self.objective, self.unit = Objective(task, self.dt), effort_unit(task, self.dt)
        noise = self.unit * (_REACH_NOISE if reaches else _SWING_NOISE)
        self.first_noise = np.linalg.cholesky(noise @ noise.T).astype(np.float64)
        # Where the goal is known only roughly, the noise that is left searches for it.
        self._searches = task.settings.goal.error > 0
        self.least_noise = self.first_noise * (_SEARCHING_NOISE if self._searches else _LEAST_NOISE)
        self.policy: Policy | None = None
        """The last that was tried and found good."""

    def result(self) -> Learned | None:
        if self.policy is None:
            return None
        return self.task.with_policy(replace(self.policy, explores=self._searches)).learned

    def relative_cost(self, trial: Trial) -> float:
        """Return the trial's cost as a share of that of staying at its start. A trip adds 1."""
        costs = self.objective.costs(trial.xs[:-1], trial.us, trial.goal)
        return float(costs.sum() / self.idle_cost(trial) + bool(trial.trip))

    def idle_cost(self, trial: Trial) -> float:
        """Return the cost of staying at the trial's start."""
        robot = self.task.running_problem.robot
        holding = robot.gravity(trial.xs[0, : robot.n])[robot.driven]
        idle = self.objective.costs(trial.xs[:1], holding[None], trial.goal)[0]
        # A balance starts at its goal, where staying would cost nothing. Falling costs this.
        strategy = self.task.derived.strategy
        least = 1e-12 if isinstance(strategy, Reach) else 0.5 * self.dt * strategy.frequency
        return self.steps * max(float(idle), least)


def round_of(trials: Sequence[Trial], cost: float, note: str = "") -> Round:
    if trips := [trial.trip for trial in trials if trial.trip]:
        note = "; ".join(filter(None, [note, f"the guard tripped in {len(trips)}: {trips[0]}"]))
    distance, angle = np.mean([(trial.distance, trial.angle) for trial in trials], axis=0)
    seconds = sum(trial.seconds for trial in trials)
    return Round(seconds, len(trials), float(distance), float(angle), note, cost)


def _duration(task: Task) -> float:
    """Return the seconds of a trial: for a reach, enough to get there and to settle."""
    robot, derived = task.robot, task.derived
    if not isinstance(derived.strategy, Reach):
        return min(task.duration, derived.longest_move)
    goal = Goals(task.running_problem).positions(task.target, task.start)
    typical = derived.envelope.unit * derived.envelope.frequency
    speed = np.minimum(0.6 * robot.velocity_limit, typical)
    travel = np.abs(robot.difference(goal, task.start)) / speed
    return min(task.duration, _SETTLING + float(travel.max()))
