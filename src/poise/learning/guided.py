"""`gps`: guided policy search as mirror descent.

Each round samples the network from fresh conditions. For each, a local controller takes one step
within a bound on its divergence from the network's linearisation. The network is then regressed
onto those controllers' means at the sampled states, weighted by their precisions.
"""

from dataclasses import replace

import numpy as np

from poise.control.reach import Reach
from poise.control.trust import LinearGaussian
from poise.core.arrays import Array
from poise.core.laws import Network
from poise.core.messages import Policy
from poise.learning.bounded import BoundedSearch
from poise.learning.learner import Options
from poise.learning.local_step import Neighbourhood, floored, holding_gain
from poise.learning.networks import inputs_at, likely_states, new_network, policy_of
from poise.learning.rollout import fresh_seeds
from poise.learning.training import Lesson, device_of, regress
from poise.learning.trials import Attempt
from poise.policies.actor import NetworkActor
from poise.tasks.task import Task

_CONDITIONS, _SAMPLES, _TRAINING_STEPS = 5, 1, 600
# In a reach without contact the bound limits each step, not the data, so more rounds are better.
_FEW_CONDITIONS = 3
# Each sampled state is labelled again this many times, moved a little, which teaches the gains.
_COPIES = 4
# How little, in units and units a second.
_JITTER = 0.03, 0.2
# The last steps count on the episode's end, which the network cannot see coming.
_UNTAUGHT = 3
# A round has few conditions. The last rounds' lessons, which fade, keep it right for others.
_REMEMBERED, _FADING = 5, 0.6


class Guided(BoundedSearch):
    kept = ("lessons",)

    def __init__(self, task: Task, options: Options) -> None:
        super().__init__(task, options, _SAMPLES)
        device_of(options.device)
        settings = task.settings.learning
        smooth = isinstance(task.derived.strategy, Reach) and settings.prior_worth == 1
        self._conditions = settings.conditions or (_FEW_CONDITIONS if smooth else _CONDITIONS)
        self.lessons: list[Lesson] = []
        self._jitter = np.outer(_JITTER, task.derived.envelope.unit).ravel()

    def _first(self, random: np.random.Generator) -> Policy:
        task, robot = self.task, self.task.running_problem.robot
        network = new_network(task, random, self.first_noise)
        xs, goals = likely_states(task, random)
        # It holds the start as seen from the mean goal. A pull that differed from goal to goal
        # would have to be unlearned for each.
        errors = robot.difference(xs, np.r_[task.start, np.zeros(robot.n)])
        errors[:, : robot.n] -= goals - goals.mean(axis=0)
        targets = errors @ holding_gain(task, self.dt).T
        if not network.supported:
            targets += robot.gravity(task.start)[robot.driven]
        inputs = inputs_at(task, network.inputs, xs, goals)[0]
        z = np.column_stack([(inputs - network.mean) / network.scale, np.ones(len(xs))])
        line = np.linalg.solve(z.T @ z + 1e-6 * len(z) * np.eye(z.shape[1]), z.T @ targets)
        network.weights[-1][: len(line) - 1], network.biases[-1][:] = line[:-1], line[-1]
        seen = inputs_at(task, network.inputs, xs - errors, goals)[0]
        return policy_of(task, network, self.dt, seen, explores=True)

    def _attempts(self, policy: Policy, random: np.random.Generator) -> list[Attempt]:
        first = self.progress.rounds * self._conditions
        return [
            Attempt(policy, self.steps, seed, take, first + i)
            for i, seed in enumerate(fresh_seeds(random, self._conditions))
            for take in range(self.samples)
        ]

    def _linearised(self, policy: Policy, near: Neighbourhood) -> LinearGaussian:
        network, size, nx = policy.law, self._jitter / 2, len(self._jitter)
        assert isinstance(network, Network)
        probes = np.vstack([np.zeros(nx), np.diag(size), -np.diag(size)])
        xs = (near.xs[:, None] + near.deviations)[:-1, :, None] + probes
        robot = self.task.running_problem.robot
        actor = NetworkActor(network, robot, self.task.frame, rows=xs.size // nx)
        outputs, support = actor.evaluate(xs.reshape(-1, nx), near.goal)
        us = (outputs + support).reshape(*xs.shape[:3], -1).mean(axis=1)
        slopes = (us[:, 1 : nx + 1] - us[:, nx + 1 :]) / (2 * size[:, None])
        gains = np.concatenate([slopes, (us[:, 0] - near.us)[:, None]], axis=1).swapaxes(1, 2)
        return LinearGaussian(gains, np.tile(network.noise @ network.noise.T, (len(us), 1, 1)))

    def _next(
        self,
        policy: Policy,
        steps: list[tuple[Neighbourhood, LinearGaussian]],
        random: np.random.Generator,
    ) -> Policy:
        network = policy.law
        assert isinstance(network, Network)
        lessons = [self._lesson(network, *step, random) for step in steps]
        lesson = _joined(lessons)
        faded = (old._replace(precisions=_FADING * old.precisions) for old in self.lessons)
        self.lessons = [*faded, lesson][-_REMEMBERED:]
        training = _joined(self.lessons), self.first_noise, _TRAINING_STEPS
        network = regress(network, *training, random, self.options.device)
        noise = floored(np.linalg.inv(lesson.precisions.mean(axis=0)), self.least_noise)
        seen = np.vstack([policy.lowest, policy.highest, lesson.inputs])
        return policy_of(self.task, replace(network, noise=noise), self.dt, seen, explores=True)

    def _lesson(
        self,
        network: Network,
        near: Neighbourhood,
        teacher: LinearGaussian,
        random: np.random.Generator,
    ) -> Lesson:
        steps = max(self.steps - _UNTAUGHT, 1)
        deviations: Array = np.repeat(near.deviations[:steps], _COPIES + 1, axis=1)
        moved = np.arange(deviations.shape[1]) % (_COPIES + 1) > 0
        deviations += moved[:, None] * self._jitter * random.standard_normal(deviations.shape)
        gains, offsets = teacher.gains[:steps, :, :-1], teacher.gains[:steps, :, -1]
        us = (near.us[:steps] + offsets)[:, None] + deviations @ gains.swapaxes(1, 2)
        xs = (near.xs[:steps, None] + deviations).reshape(-1, deviations.shape[2])
        inputs, weight = inputs_at(self.task, network.inputs, xs, near.goal)
        precisions = np.repeat(np.linalg.inv(teacher.covariances[:steps]), deviations.shape[1], 0)
        return Lesson(inputs, us.reshape(len(xs), -1) - network.supported * weight, precisions)


def _joined(lessons: list[Lesson]) -> Lesson:
    return Lesson(*map(np.concatenate, zip(*lessons, strict=True)))
