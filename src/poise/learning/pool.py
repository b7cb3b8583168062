"""Every trial of `gps-importance`, with the density of its efforts under all who drew trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logsumexp

from poise.core.arrays import Array
from poise.core.laws import Law, Network, Schedule
from poise.learning.importance import Samples, log_densities
from poise.learning.networks import inputs_at
from poise.learning.objective import Objective
from poise.learning.trials import Trial
from poise.policies.actor import NetworkActor
from poise.tasks.task import Task

# In nats: an effort that is this much less likely than usual belongs to another way to the goal.
_OTHER_WAY = 7.0


@dataclass(frozen=True)
class Draw:
    """A trial, padded to its full length."""

    xs: Array
    us: Array
    taken: Array
    costs: Array


@dataclass
class Pool:
    goal: Array
    samplers: list[Law] = field(default_factory=list)
    draws: list[Draw] = field(default_factory=list)
    origins: list[int] = field(default_factory=list)
    """For each draw, its sampler's index."""
    mixture: list[Array] = field(default_factory=list)
    """For each draw and step, the logarithm of the sum of the samplers' densities."""

    def add(self, task: Task, sampler: Law, draws: Sequence[Draw]) -> None:
        if self.draws:
            more = self._densities(task, sampler, self.draws)
            self.mixture = list(np.logaddexp(self.mixture, more))
        self.origins += [len(self.samplers)] * len(draws)
        self.samplers.append(sampler)
        self.draws += draws
        self.mixture += list(logsumexp([self._densities(task, s, draws) for s in self.samplers], 0))

    def samples(self, task: Task, network: Network) -> Samples:
        """Return the draws as networks like `network` see them."""
        xs, us, taken, costs = _stacked(self.draws)
        inputs, weight = inputs_at(task, network.inputs, np.concatenate(xs), self.goal)
        outputs = us - network.supported * weight.reshape(us.shape)
        mixture = np.array(self.mixture) - np.log(len(self.samplers))
        return Samples(inputs.reshape(*taken.shape, -1), outputs, taken, costs, mixture)

    def guiding(self) -> NDArray[np.bool_]:
        return np.array([isinstance(self.samplers[i], Schedule) for i in self.origins])

    def agreeing(self, task: Task, guide: Schedule) -> NDArray[np.bool_]:
        """Return the steps of guiding draws whose efforts `guide` could have drawn."""
        each = np.diff(self._densities(task, guide, self.draws), prepend=0.0)
        peak = -np.linalg.slogdet(np.sqrt(2 * np.pi) * guide.noise)[1]
        return self.guiding()[:, None] & (each > peak - _OTHER_WAY - guide.us.shape[1])

    def _densities(self, task: Task, law: Law, draws: Sequence[Draw]) -> Array:
        (xs, us, taken, _), robot = _stacked(draws), task.running_problem.robot
        if isinstance(law, Network):
            actor = NetworkActor(law, robot, task.frame, rows=taken.size)
            means = np.add(*actor.evaluate(np.concatenate(xs), self.goal)).reshape(us.shape)
        else:
            means = law.us + (law.gains @ robot.difference(xs, law.xs)[..., None])[..., 0]
        return log_densities(*map(torch.tensor, (us - means, law.noise, taken))).numpy()


def draw_of(trial: Trial, steps: int, objective: Objective, idle: float) -> Draw | None:
    """Return the trial up to a trip or a cost that is not finite, or None if that leaves no step.

    From there on, each step costs what the last did, plus its share of `idle`.
    """
    costs = objective.costs(trial.xs[:-1], trial.us, trial.goal)
    if not (length := int(np.isfinite(costs).cumprod().sum())):
        return None
    rows, taken = np.minimum(np.arange(steps), length - 1), np.arange(steps) < length
    xs, us = trial.xs[rows], trial.us[rows]
    return Draw(xs, us, taken.astype(float), costs[rows] + idle / steps * ~taken)


def _stacked(draws: Sequence[Draw]) -> list[Array]:
    names = "xs", "us", "taken", "costs"
    return [np.array([getattr(draw, name) for draw in draws]) for name in names]
