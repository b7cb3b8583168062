"""`pegasus`: policy search on the model, with every random number fixed. It takes no robot time.

The cost over a set of scenarios is then a deterministic function of the policy's parameters, which
SciPy's differential evolution minimises. Each round's best is judged on other scenarios.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import differential_evolution

from poise.control.goals import Goals
from poise.core.arrays import Array
from poise.core.laws import Network
from poise.learning.direct import DirectSearch, moved, sizes_of
from poise.learning.imagination import Episodes, Imagination
from poise.learning.learner import Options, Round
from poise.learning.networks import inputs_at, policy_of
from poise.learning.rollout import fresh_seeds
from poise.loop.criterion import Criterion
from poise.policies.actor import NetworkActor
from poise.tasks.task import Task

_SCENARIOS, _JUDGING = 16, 64
_POPULATION, _GENERATIONS, _MOST_ROUNDS = 24, 5, 40
# It ends after this many rounds in which the judged cost has not fallen by this share.
_PATIENCE, _GAIN = 3, 0.02
# The first spread of the weights from the inputs to the outputs, of the others, and their bound.
_SPREAD, _INNER_SPREAD, _BOUND = 5.0, 0.02, 100.0


@dataclass(frozen=True)
class Scenarios:
    seeds: list[int]
    """Each draws a start and a goal."""
    starts: Array
    goals: Array
    noise: int
    """Draws how each robot differs from the model, and all process, sensor and action noise."""


@dataclass
class Progress:
    origin: Network
    population: Array
    """Each row is a step from `origin`."""
    searched: Scenarios
    judged: Scenarios
    cost: float = math.inf
    """The lowest on the judged scenarios."""
    rounds: int = 0
    stalled: int = 0


class Pegasus(DirectSearch):
    kept = ("progress",)

    def __init__(self, task: Task, options: Options) -> None:
        super().__init__(task, options)
        self.progress: Progress | None = None
        self._model = Imagination(task, self.dt)

    def scenarios(self, count: int, random: np.random.Generator) -> Scenarios:
        task, (noise, *seeds) = self.task, fresh_seeds(random, count + 1)
        finder = Goals(task.running_problem)
        starts = np.array([task.draw_start(seed) for seed in seeds])
        goals = np.array([finder.positions(task.draw_goal(seed), task.start) for seed in seeds])
        return Scenarios(seeds, np.hstack([starts, 0 * starts]), goals, noise)

    def cost(self, network: Network, scenarios: Scenarios) -> float:
        """Return 1 less the mean reward of a step. The same arguments give the same bits."""
        episodes, total = self._episodes(network, scenarios), 0.0
        for goal in np.unique(scenarios.goals, axis=0):
            rows = (scenarios.goals == goal).all(axis=1)
            total += self.rewards(episodes.xs[rows], episodes.us[rows], goal).sum()
        return 1 - float(total) / (len(scenarios.seeds) * self.steps)

    def advance(self, seconds: float, random: np.random.Generator) -> Round | None:
        progress = self.progress = self.progress or self._begin(random)
        if progress.rounds >= _MOST_ROUNDS or progress.stalled >= _PATIENCE:
            return None
        found = differential_evolution(
            lambda step: self.cost(moved(progress.origin, step), progress.searched),
            [(-_BOUND, _BOUND)] * progress.population.shape[1],
            maxiter=_GENERATIONS,
            init=progress.population,
            recombination=0.9,
            tol=0,
            polish=False,
            seed=int(random.integers(2**32)),
        )
        network = moved(progress.origin, found.x)
        cost, episodes = (
            self.cost(network, progress.judged),
            self._episodes(network, progress.judged),
        )
        progress.population, progress.rounds = found.population, progress.rounds + 1
        progress.stalled = 0 if cost < (1 - _GAIN) * progress.cost else progress.stalled + 1
        note = f"on the model, where the searched scenarios cost {found.fun:.4g}"
        if cost < progress.cost:
            progress.cost = cost
            self._keep(network, episodes, progress.judged.goals)
        else:
            note += "; it is no better, so the last good policy stays"
        gaps = self._gaps(episodes, progress.judged)
        return Round(0.0, 0, *gaps, note, cost, done=progress.rounds / _MOST_ROUNDS)

    def _begin(self, random: np.random.Generator) -> Progress:
        origin = self.first_network(random)
        spread = np.full(sum(sizes := sizes_of(origin)), _INNER_SPREAD)
        spread[-sizes[-1] :][: len(origin.mean) * len(origin.biases[-1])] = _SPREAD
        population = spread * random.standard_normal((_POPULATION, len(spread)))
        count = self.task.settings.learning.conditions or _SCENARIOS
        searched, judged = (self.scenarios(n, random) for n in (count, max(count, _JUDGING)))
        return Progress(origin, population, searched, judged)

    def _episodes(self, network: Network, scenarios: Scenarios) -> Episodes:
        actor = NetworkActor(network, self.robot, self.task.frame, rows=len(scenarios.seeds))
        # Every step draws as many numbers whatever the policy does, so each keeps its place.
        random = np.random.default_rng(scenarios.noise)
        efforts = partial(actor.efforts, goals=scenarios.goals, random=random)
        with np.errstate(all="ignore"):
            return self._model.roughly(
                scenarios.starts, lambda _, xs: efforts(xs), self.steps, random
            )

    def _keep(self, network: Network, episodes: Episodes, goals: Array) -> None:
        xs, goals = np.vstack(list(episodes.xs)), goals.repeat(self.steps + 1, axis=0)
        seen = inputs_at(self.task, network.inputs, xs, goals)[0]
        seen = seen[np.isfinite(seen).all(axis=1)]
        self.policy = policy_of(self.task, network, self.dt, seen, explores=False)

    def _gaps(self, episodes: Episodes, scenarios: Scenarios) -> tuple[float, float]:
        """Return the mean distance and angle from the goal at each episode's last finite state."""
        task = self.task
        criterion = Criterion(task, lambda q: task.robot.frame_pose(q, task.frame))
        ends = [xs[np.isfinite(xs).all(axis=1)][-1, : self.robot.n] for xs in episodes.xs]
        targets = map(task.draw_goal, scenarios.seeds)
        gaps = [criterion.gap(target, q)[:2] for target, q in zip(targets, ends, strict=True)]
        distance, angle = np.mean(gaps, axis=0)
        return float(distance), float(angle)
