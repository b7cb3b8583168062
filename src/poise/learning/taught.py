"""`gps` with the planner as its teacher. It all happens on the model, and takes no robot time.

Each round runs the network on robots that differ a little from the model, and the planner plans
from the states that it visits. The first steps of each plan label a tube of states, through its
gains. The network is regressed onto all labels so far, weighted by the plans' precisions.
"""

import math
from dataclasses import dataclass

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.laws import Network
from poise.core.targets import Target
from poise.learning.imagination import Imagination
from poise.learning.learner import Options, Round
from poise.learning.networks import inputs_at, new_network, policy_of
from poise.learning.rollout import fresh_seeds
from poise.learning.search import PolicySearch
from poise.learning.teacher import Advice, Teacher
from poise.learning.training import Lesson, regress
from poise.learning.trials import Trial
from poise.loop.criterion import Criterion
from poise.tasks.task import Task

_ROUNDS, _CONDITIONS, _TRAINING_STEPS = 6, 32, 1500
# Each plan labels this many of its steps, and each of those in this many places.
_STRIDE, _COPIES = 4, 4
# How far the places and the starts are moved, in units and units a second.
_JITTER, _SCATTER = (0.015, 0.1), (0.05, 0.2)
# A plan that presses on a limit is very sure of itself. It counts as this many usual ones at most.
_KEENEST = 3.0
# States far from the planner's own way need large efforts, and would swamp the rest. So they count
# less from one of the cost's scales on, and not at all beyond this many.
_LOST = 3.0
# Networks are compared on the same episodes in every round. A later one has seen more states, so
# it is kept unless it costs this many times as much.
_TEST_EPISODES, _TEST_SEED, _WORSE = 64, 0, 1.05


@dataclass
class Progress:
    network: Network | None = None
    """The latest, which need not be good."""
    lesson: Lesson | None = None
    cost: float = math.inf
    """The least so far."""
    rounds: int = 0


class Taught(PolicySearch):
    kept = ("progress",)

    def __init__(self, task: Task, options: Options) -> None:
        super().__init__(task, options, samples=1)
        self.progress, self._robot = Progress(), task.running_problem.robot
        self._model, self._teacher = Imagination(task, self.dt), Teacher(task, self.dt)
        self._conditions = task.settings.learning.conditions or _CONDITIONS
        self._jitter, self._scatter = (
            np.outer(sizes, task.derived.envelope.unit).ravel() for sizes in (_JITTER, _SCATTER)
        )
        example = self._teacher.afresh(np.r_[task.start, np.zeros(task.robot.n)])
        if example is None:
            raise InputError(f"{task.path}: no plan from the start is finite, so none can teach.")
        self._example = example

    def advance(self, seconds: float, random: np.random.Generator) -> Round | None:
        progress = self.progress
        if progress.rounds >= _ROUNDS:
            return None
        network = progress.network or new_network(self.task, random, self.first_noise)
        lessons = [progress.lesson] if progress.lesson else []
        lessons += self._lessons(network, random)
        if not lessons:
            raise InputError(f"{self.task.path}: the planner finds no way to the goal to teach.")
        progress.lesson = lesson = Lesson(*map(np.concatenate, zip(*lessons, strict=True)))
        device = self.options.device
        network = regress(network, lesson, self.first_noise, _TRAINING_STEPS, random, device)
        progress.network, progress.rounds = network, progress.rounds + 1
        cost, distance, angle = self._tested(network)
        note = f"on the model, from {len(lesson.inputs)} labels"
        if cost < _WORSE * progress.cost:
            self.policy = policy_of(self.task, network, self.dt, lesson.inputs, explores=False)
            progress.cost = min(cost, progress.cost)
        elif self.policy is not None:
            note += "; it got worse, so the last good policy stays"
        elif progress.rounds < _ROUNDS:
            note += "; its cost is not finite, so it is not kept"
        else:
            raise InputError(
                f"{self.task.path}: no network had a finite cost on the model. Lower learning.dt, "
                "or check any cost terms of your own."
            )
        return Round(0.0, 0, distance, angle, note, cost, done=progress.rounds / _ROUNDS)

    def _conditions_from(self, seeds: list[int]) -> tuple[Array, list[Target], Array]:
        """Return the starts, the targets and their joint positions."""
        positions = np.array([self.task.draw_start(seed) for seed in seeds])
        targets = [self.task.draw_goal(seed) for seed in seeds]
        goals = np.array([self._teacher.aim(target) for target in targets])
        return np.hstack([positions, 0 * positions]), targets, goals

    def _lessons(self, network: Network, random: np.random.Generator) -> list[Lesson]:
        """Return the labels of new episodes. In the first round, plans steer them."""
        teacher, lessons, plans = self._teacher, [], []
        starts, targets, goals = self._conditions_from(fresh_seeds(random, self._conditions))
        starts += self._scatter * random.random((len(starts), 1)) * random.normal(size=starts.shape)
        for start, target in zip(starts, targets, strict=True):
            teacher.aim(target)
            plans.append(teacher.advice(start, self._example) or self._example)
        trained = self.progress.rounds > 0
        efforts = self._model.efforts_of(network, goals) if trained else teacher.efforts_of(plans)
        visited = self._model.roughly(starts, efforts, self.steps, random).xs
        for xs, plan, target, goal in zip(visited, plans, targets, goals, strict=True):
            teacher.aim(target)
            xs = xs[np.r_[0, random.integers(_STRIDE) + 1 : len(xs) : _STRIDE]]
            efforts = self._model.efforts_of(network, np.tile(goal, (len(xs), 1)))
            own = self._model.exactly(xs, efforts, teacher.horizon * teacher.swings).us
            for x, us in zip(xs, own, strict=True):
                astray = teacher.astray(x, plan)
                if astray < _LOST and (advice := teacher.advice(x, plan, us if trained else None)):
                    lesson = self._lesson(network, advice, goal, random)
                    lessons.append(lesson._replace(precisions=lesson.precisions / (1 + astray**4)))
        return lessons

    def _lesson(
        self, network: Network, advice: Advice, goal: Array, random: np.random.Generator
    ) -> Lesson:
        xs, us, gains, precisions = (array[:_STRIDE] for array in vars(advice).values())
        moves = self._jitter * random.standard_normal((len(xs), _COPIES, xs.shape[1]))
        moves[:, 0], limit = 0.0, self._robot.effort_limit
        us = np.concatenate(us[:, None] + moves @ gains.swapaxes(1, 2)).clip(-limit, limit)
        inputs, weight = inputs_at(
            self.task, network.inputs, np.concatenate(xs[:, None] + moves), goal
        )
        sizes, usual = (
            np.trace(self.unit.T @ each @ self.unit, axis1=1, axis2=2)
            for each in (precisions, self._example.precisions)
        )
        precisions = precisions * np.minimum(_KEENEST * np.median(usual) / sizes, 1)[:, None, None]
        return Lesson(inputs, us - network.supported * weight, precisions.repeat(_COPIES, axis=0))

    def _tested(self, network: Network) -> tuple[float, float, float]:
        """Return the mean cost on the model, and the mean distance and angle at the end."""
        task, random = self.task, np.random.default_rng(_TEST_SEED)
        starts, targets, goals = self._conditions_from(fresh_seeds(random, _TEST_EPISODES))
        efforts = self._model.efforts_of(network, goals)
        episodes = self._model.roughly(starts, efforts, self.steps, random)
        if not np.isfinite(episodes.xs).all():
            return math.inf, math.inf, math.inf
        criterion = Criterion(task, lambda q: task.robot.frame_pose(q, task.frame))
        trials = [Trial(*row, 0.0, "", 0.0, 0.0) for row in zip(*episodes, goals, strict=True)]
        costs, idle = ([f(trial) for trial in trials] for f in (self.relative_cost, self.idle_cost))
        ends = episodes.xs[:, -1, : task.robot.n]
        gaps = [criterion.gap(target, q)[:2] for target, q in zip(targets, ends, strict=True)]
        distance, angle = map(float, np.mean(gaps, axis=0))
        return float(np.average(costs, weights=idle)), distance, angle
