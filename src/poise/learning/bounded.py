"""The round that `local-lqr` and `gps` share: try a policy, judge its step, take the next."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from poise.control.trust import LinearGaussian, improve
from poise.core.errors import InputError
from poise.core.messages import Policy
from poise.learning.learner import Options, Round
from poise.learning.local_step import Neighbourhood, neighbourhood
from poise.learning.search import PolicySearch, round_of
from poise.learning.trials import Attempt, Trial
from poise.tasks.task import Task

# Bounds on the divergence, in nats a step.
_LEAST_BOUND, _FIRST_BOUND, _MOST_BOUND = 0.2, 2.0, 5.0
# A step is undone if it makes the cost this many times higher, beyond what chance explains.
_WORSE, _AT_THE_FLOOR = 1.2, 1.5


@dataclass
class Progress:
    candidate: Policy | None = None
    """The next to try."""
    bound: float = _FIRST_BOUND
    cost: float = math.inf
    doubt: float = 0.0
    """The good policy's relative cost, and its standard error."""
    predicted: float = 0.0
    """By how much the models expect the candidate's to be lower."""
    rounds: int = 0


class BoundedSearch(PolicySearch):
    kept = ("progress",)

    def __init__(self, task: Task, options: Options, samples: int) -> None:
        super().__init__(task, options, samples)
        self.progress = Progress()

    @abstractmethod
    def _first(self, random: np.random.Generator) -> Policy:
        """Return a policy that holds the robot at its start."""

    @abstractmethod
    def _attempts(self, policy: Policy, random: np.random.Generator) -> list[Attempt]: ...

    @abstractmethod
    def _linearised(self, policy: Policy, near: Neighbourhood) -> LinearGaussian:
        """Return `policy` as a Gaussian controller about the neighbourhood's means."""

    @abstractmethod
    def _next(
        self,
        policy: Policy,
        steps: list[tuple[Neighbourhood, LinearGaussian]],
        random: np.random.Generator,
    ) -> Policy:
        """Return the policy that follows `policy`, from each condition's improved controller."""

    def advance(self, seconds: float, random: np.random.Generator) -> Round | None:
        progress = self.progress
        policy = progress.candidate or self._first(random)
        attempts = self._attempts(policy, random)
        if not (trials := self.arena.run(attempts, seconds)):
            return None
        progress.rounds += 1
        costs = np.array([self.relative_cost(trial) for trial in trials])
        cost, doubt = float(costs.mean()), float(costs.std() / math.sqrt(max(len(costs) - 1, 1)))
        if self.policy is None and (not math.isfinite(cost) or all(t.trip for t in trials)):
            return round_of(trials, cost, "no trial was of any use")
        # Only a shortfall that chance does not explain counts against the models.
        gain = progress.cost - cost + math.hypot(progress.doubt, min(doubt, 0.1 * progress.cost))
        if progress.predicted > 0:
            progress.bound = next_bound(progress.bound, progress.predicted, gain)
        if self.policy is not None and not gain > (1 - _WORSE) * progress.cost:
            progress.candidate, progress.predicted, progress.cost = self.policy, 0.0, math.inf
            return round_of(trials, cost, "it got worse, so the last good policy stays")
        if self.policy is not None and 2 * len(trials) < len(attempts):
            return round_of(trials, cost, "too few trials to judge, so the last good policy stays")
        note = "" if self.policy else "this first policy only holds the start"
        self.policy, progress.cost, progress.doubt = policy, cost, doubt
        progress.candidate, progress.predicted = policy, 0.0
        groups: dict[int, list[Trial]] = {}
        for attempt, trial in zip(attempts, trials, strict=False):
            if attempt.condition is not None and not trial.trip:
                groups.setdefault(attempt.condition, []).append(trial)
        if groups and len(trials) == len(attempts):
            try:
                self._step(policy, groups, random)
            except (InputError, np.linalg.LinAlgError):
                return round_of(trials, cost, "its step diverged, so the last good policy stays")
        return round_of(trials, cost, note)

    def _step(
        self, policy: Policy, groups: dict[int, list[Trial]], random: np.random.Generator
    ) -> None:
        steps, gains, bound = [], [], self.progress.bound * self.steps
        precision = np.linalg.inv(self.least_noise @ self.least_noise.T)
        for condition, trials in groups.items():
            models = self.arena.local_models(condition)
            near = neighbourhood(self.task, self.objective, trials, models)
            old = self._linearised(policy, near)
            # Noise that is at its floor would be cut at the cost of most of the bound, in vain.
            excess = np.trace(old.covariances.mean(axis=0) @ precision) / len(precision)
            better = improve(near.problem, old, bound, keep_noise=excess < _AT_THE_FLOOR)
            gains.append((better.old_cost - better.cost) / self.idle_cost(trials[0]))
            steps.append((near, better.controller))
        self.progress.candidate = self._next(policy, steps, random)
        self.progress.predicted = float(np.mean(gains))


def next_bound(bound: float, predicted: float, actual: float) -> float:
    """Return the bound at which the gain would have been greatest, were it a parabola in it."""
    factor = np.clip(predicted / (2 * max(predicted - actual, 1e-12)), 0.1, 5.0)
    return float(np.clip(bound * np.nan_to_num(factor), _LEAST_BOUND, _MOST_BOUND))
