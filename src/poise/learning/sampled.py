"""`gps-importance`: guided policy search by importance sampling.

The first round samples a Gaussian controller about each demonstration, and clones those samples.
Each later one optimises the estimate of `importance`, samples that candidate and a guide adapted
to it, and keeps whichever of candidate and incumbent all samples say is better.

Its guides are for one trajectory each, so it learns the task's goal without `goal.spread`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from poise.core.laws import Law, Network, Schedule
from poise.learning.adaptive import Adapter
from poise.learning.guides import first_guides
from poise.learning.importance import Estimator, Samples
from poise.learning.learner import Options, Round
from poise.learning.networks import new_network, policy_of
from poise.learning.pool import Pool, draw_of
from poise.learning.rollout import fresh_seeds
from poise.learning.search import PolicySearch, round_of
from poise.learning.training import Lesson, regress
from poise.learning.trials import Attempt, Trial
from poise.tasks.task import Task

_SAMPLES, _CLONING_STEPS = 5, 1000
# As shares of `first_noise`. The first guides must show a wide tube of states. A network with as
# much noise would fail for that alone, and its trials would say little about its mean.
_GUIDE_NOISE, _OWN_NOISE = 0.7, 0.3
_LEAST_REGULARISER, _FIRST_REGULARISER, _MOST_REGULARISER = 1e-4, 1e-2, 1.0
# L-BFGS sees this many of the latest guiding trials, and this many of the best-weighted others.
_MOST_GUIDING, _MOST_OTHERS = 100, 30
# Its iterations, and how far they may go, in nats a step.
_ITERATIONS, _REACH = 10, 0.02


@dataclass
class Progress:
    pool: Pool
    regulariser: float = _FIRST_REGULARISER
    improving: bool = False
    """Whether the last candidate was better."""


class Sampled(PolicySearch):
    kept = ("progress",)

    def __init__(self, task: Task, options: Options) -> None:
        super().__init__(task.with_one_goal(), options, _SAMPLES)
        noise = _GUIDE_NOISE * self.first_noise
        guides = first_guides(self.task, options, self.dt, self.steps, noise)
        self._guides, self.progress = guides.schedules, Progress(Pool(guides.goal))
        self._adapter = Adapter(self.task, self.dt, self.objective, guides.goal, guides.temperature)

    def least_seconds(self) -> float:
        # The mixture is an equal one, so every sampler must get its whole share of trials.
        samplers = len(self._guides) + 1 if self.policy is None else 2
        return samplers * self.samples * self.steps * self.dt

    def advance(self, seconds: float, random: np.random.Generator) -> Round | None:
        if seconds + 1e-7 < self.least_seconds():
            return None
        if self.policy is None:
            return self._clone(seconds, random)
        assert isinstance(self.policy.law, Network)
        return self._improve(self.policy.law, seconds, random)

    def _clone(self, seconds: float, random: np.random.Generator) -> Round | None:
        trials: list[Trial] = []
        for guide in self._guides:
            self._sample(self._cut(guide), trials, seconds, random)
        if not self.progress.pool.draws:
            return round_of(trials, 1.0, "no trial lasted a step") if trials else None
        blank = new_network(self.task, random, _OWN_NOISE * self.first_noise)
        network = self._likeliest(blank, self._samples(blank), random)
        own = self._sample(network, trials, seconds, random)
        self._keep(network, samples := self._samples(network))
        size = Estimator(network, samples, self.options.device).weighed().size
        return self._round(trials, own, "cloned", size)

    def _improve(self, best: Network, seconds: float, random: np.random.Generator) -> Round | None:
        progress, candidate, trials = self.progress, self._candidate(best, random), list[Trial]()
        own = self._sample(candidate, trials, seconds, random)
        self._sample(self._cut(self._adapted(candidate)[1]), trials, seconds, random)
        if not trials:
            return None
        samples, device = self._samples(best), self.options.device
        old, new = (Estimator(each, samples, device).weighed() for each in (best, candidate))
        if len(own) < self.samples:
            # On a real robot the ways back take time too. One lucky trial must not decide.
            why = "too few trials to judge, so the last good policy stays"
            return self._round(trials, own, why, old.size)
        progress.improving = new.cost < old.cost
        regulariser = progress.regulariser * (0.1 if progress.improving else 10.0)
        progress.regulariser = min(max(regulariser, _LEAST_REGULARISER), _MOST_REGULARISER)
        if not progress.improving:
            return self._round(trials, own, "no better, so the last good policy stays", old.size)
        self._keep(candidate, samples)
        return self._round(trials, own, "improved", new.size)

    def _candidate(self, best: Network, random: np.random.Generator) -> Network:
        progress, samples, device = self.progress, self._samples(best), self.options.device
        order = np.argsort(-Estimator(best, samples, device).weighed().weights, kind="stable")
        guiding, start = progress.pool.guiding(), best
        others = order[~guiding[order]][:_MOST_OTHERS]
        chosen = samples.rows(np.r_[np.flatnonzero(guiding)[-_MOST_GUIDING:], others])
        if not progress.improving:
            # Samples without weight have no gradient, and a clone of mirrored swings gives weight
            # to neither. So it starts again from those that go one way: the nearest to its own.
            way = self._cut(self._adapted(best)[0])
            taken = samples.taken * progress.pool.agreeing(self.task, way)
            start = self._likeliest(best, samples._replace(taken=taken), random)
        found = Estimator(start, chosen, device).optimised(
            progress.regulariser, _ITERATIONS, _REACH
        )
        return found if all(np.isfinite(a).all() for a in (*found.weights, *found.biases)) else best

    def _adapted(self, network: Network) -> tuple[Schedule, Schedule]:
        """Return the first guide that adapts best to `network`, and what it becomes."""
        results = [self._adapter.adapted(network, guide) for guide in self._guides]
        i = int(np.argmin([value for _, value in results]))
        return self._guides[i], results[i][0]

    def _likeliest(self, start: Network, samples: Samples, random: np.random.Generator) -> Network:
        """A network's noise is the same everywhere, so maximum likelihood is least squares."""
        inputs, outputs = samples.inputs[samples.taken > 0], samples.outputs[samples.taken > 0]
        if not len(inputs):
            return start
        precisions = np.tile(np.linalg.inv(start.noise @ start.noise.T), (len(inputs), 1, 1))
        lesson, device = Lesson(inputs, outputs, precisions), self.options.device
        return regress(start, lesson, self.first_noise, _CLONING_STEPS, random, device)

    def _cut(self, guide: Schedule) -> Schedule:
        return Schedule(*(array[: self.steps] for array in vars(guide).values()))

    def _sample(
        self, law: Law, trials: list[Trial], seconds: float, random: np.random.Generator
    ) -> list[Trial]:
        """Return new trials of `law`, and add them to the pool and to the round's `trials`."""
        inputs = len(law.mean) if isinstance(law, Network) else 3 * self.task.robot.n
        # Trials are meant to stray, so no input is reported as strange.
        anywhere = np.outer([-1e6, 1e6], np.ones(inputs))
        policy = policy_of(self.task, law, self.dt, anywhere, explores=True)
        attempts = [Attempt(policy, self.steps, seed) for seed in fresh_seeds(random, self.samples)]
        new = self.arena.run(attempts, seconds - sum(trial.seconds for trial in trials))
        trials += new
        made = (draw_of(t, self.steps, self.objective, self.idle_cost(t)) for t in new if len(t.us))
        if draws := [draw for draw in made if draw]:
            self.progress.pool.add(self.task, law, draws)
        return new

    def _samples(self, network: Network) -> Samples:
        """Return the pool, with costs in which a step of the first trials usually costs 1."""
        samples = self.progress.pool.samples(self.task, network)
        usual = np.median(samples.costs[: self.samples].mean(axis=1))
        return samples._replace(costs=samples.costs / usual)

    def _keep(self, network: Network, samples: Samples) -> None:
        seen = samples.inputs[samples.taken > 0]
        self.policy = policy_of(self.task, network, self.dt, seen, explores=False)

    def _round(self, trials: list[Trial], own: Sequence[Trial], what: str, size: float) -> Round:
        """Return a round that shows how the network's `own` trials went."""
        count, shown = len(self.progress.pool.draws), own or trials
        cost = float(np.mean([self.relative_cost(trial) for trial in shown]))
        whole = round_of(trials, cost, f"{what}; effective sample size {size:.1f} of {count}")
        ends = round_of(shown, cost)
        return replace(whole, distance=ends.distance, angle=ends.angle)
