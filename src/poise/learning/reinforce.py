"""`reinforce`: each round samples the policy, and ascends the gradient that those trials show."""

import math
from dataclasses import dataclass

import numpy as np

from poise.core.arrays import Array
from poise.core.laws import Network
from poise.core.messages import Policy
from poise.learning.direct import DirectSearch, moved, sizes_of
from poise.learning.gradient import advantages, natural, payoffs, scores
from poise.learning.learner import Options, Round
from poise.learning.networks import inputs_at, policy_of
from poise.learning.rollout import fresh_seeds
from poise.learning.search import round_of
from poise.learning.trials import Attempt, Trial
from poise.tasks.task import Task

_TRIALS, _FEWEST_STEPS = 6, 200
# A step's divergence in nats at a cost of 1. It falls with the square of the cost.
_DIVERGENCE, _LEAST_DIVERGENCE = 0.06, 0.005
# Trials that soon fall all look alike, so at first the directions that they hardly show are damped.
_DAMPING, _LEAST_DAMPING = 0.3, 1e-5
# Rewards are discounted over this many of the robot's own time constants.
_FORESIGHT = 14.0
# A step is undone if it raises the cost by this much, beyond what chance explains.
_WORSE = 0.1
# The result is a mean over about one in this many of the rounds so far.
_RECENT = 4


@dataclass
class Progress:
    origin: Network
    """The policies below are steps from this."""
    candidate: Array
    """The next to try."""
    good: Array
    """The last that was tried and did no worse."""
    mean: Array
    """Of the recent good ones. It is the result, as their noise cancels in it."""
    seen: Array
    """The lowest and the highest of each input."""
    cost: float = math.inf
    """Of `good`."""
    rounds: int = 0


class Reinforce(DirectSearch):
    kept = ("progress",)

    def __init__(self, task: Task, options: Options) -> None:
        super().__init__(task, options)
        self.progress: Progress | None = None
        self._conditions = task.settings.learning.conditions or _TRIALS
        self._discount = math.exp(-self.dt * task.derived.envelope.frequency / _FORESIGHT)

    def least_seconds(self) -> float:
        return self._conditions * self.samples * self.steps * self.dt

    def advance(self, seconds: float, random: np.random.Generator) -> Round | None:
        progress = self.progress or self._begin(random)
        network = moved(progress.origin, progress.candidate)
        policy = policy_of(self.task, network, self.dt, progress.seen, explores=True)
        if not (trials := self._trials(policy, seconds, random)):
            return None
        if not (moving := [trial for trial in trials if len(trial.us)]):
            return round_of(trials, 1.0)
        self.progress = progress
        rewards = [self.rewards(trial.xs, trial.us, trial.goal) for trial in moving]
        costs = np.array([1 - each.sum() / self.steps for each in rewards])
        cost, doubt = float(costs.mean()), float(costs.std() / math.sqrt(max(len(costs) - 1, 1)))
        if cost > progress.cost + _WORSE + doubt:
            progress.candidate, progress.cost = progress.good, math.inf
            return round_of(trials, cost, "it got worse, so the last good policy stays")
        progress.good, progress.cost, progress.rounds = (
            progress.candidate,
            cost,
            progress.rounds + 1,
        )
        share = max(cost, _RECENT / (_RECENT + progress.rounds - 1))
        progress.mean = progress.mean + share * (progress.good - progress.mean)
        self._step(progress, network, moving, rewards)
        mean = moved(progress.origin, progress.mean)
        self.policy = policy_of(self.task, mean, self.dt, progress.seen, explores=False)
        return round_of(trials, cost)

    def _begin(self, random: np.random.Generator) -> Progress:
        origin = self.first_network(random)
        still = np.zeros(sum(sizes_of(origin)))
        return Progress(origin, still, still, still, np.array([origin.mean, origin.mean]))

    def _step(
        self, progress: Progress, network: Network, trials: list[Trial], rewards: list[Array]
    ) -> None:
        xs = np.vstack([trial.xs[:-1] for trial in trials])
        us = np.vstack([trial.us for trial in trials])
        goals = np.vstack([np.tile(trial.goal, (len(trial.us), 1)) for trial in trials])
        rows = scores(network, self.robot, self.task.frame, xs, goals, us)
        damping = max(_DAMPING * progress.cost**4, _LEAST_DAMPING)
        step, divergence = natural(rows, self._weights(trials, rewards), damping)
        wanted = max(_DIVERGENCE * progress.cost**2, _LEAST_DIVERGENCE)
        if 0 < divergence < math.inf:
            progress.candidate = progress.good + step * math.sqrt(wanted / divergence)
        inputs = np.vstack([progress.seen, inputs_at(self.task, network.inputs, xs, goals)[0]])
        progress.seen = np.array([inputs.min(axis=0), inputs.max(axis=0)])

    def _trials(self, policy: Policy, seconds: float, random: np.random.Generator) -> list[Trial]:
        """Return whole batches: more of them while trials are short, as long as they fit."""
        trials: list[Trial] = []
        while sum(len(trial.us) + 1 for trial in trials) < _FEWEST_STEPS:
            left = seconds - sum(trial.seconds for trial in trials)
            attempts = [
                Attempt(policy, self.steps, seed, take, leash=self.leash)
                for seed in fresh_seeds(random, self._conditions)
                for take in range(self.samples)
            ]
            if left + 1e-7 < self.least_seconds():
                break
            trials += (batch := self.arena.run(attempts, left))
            if len(batch) < len(attempts):
                break
        return trials

    def _weights(self, trials: list[Trial], rewards: list[Array]) -> Array:
        if self.options.plain:
            return payoffs(rewards)
        errors = [
            self.robot.difference(trial.xs[:-1], np.r_[trial.goal, 0 * trial.goal])
            for trial in trials
        ]
        return advantages(rewards, errors, self._discount)
