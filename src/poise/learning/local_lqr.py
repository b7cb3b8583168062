"""`local-lqr`: a Gaussian controller for each step, improved within a bound on its divergence.

It works only near its own trajectory, so it learns the task's goal without `goal.spread`.
"""

from dataclasses import replace

import numpy as np

from poise.control.trust import LinearGaussian
from poise.core.laws import Schedule
from poise.core.messages import Policy
from poise.learning.bounded import BoundedSearch
from poise.learning.learner import Options
from poise.learning.local_step import Neighbourhood, floored, holding_gain
from poise.learning.networks import policy_of
from poise.learning.objective import Objective
from poise.learning.rollout import fresh_seeds
from poise.learning.trials import Attempt
from poise.tasks.learned import Learned
from poise.tasks.task import Task

# Trials in a round. Under a strong prior they matter less, and more rounds are worth more.
_SAMPLES, _FEW_SAMPLES = 4, 2
# The last steps count on the episode's end. So the result stops before them, and holds on.
_KEPT = 0.9
# Round after round on one trajectory, the force on what stops the frame would wind up without this.
_PRESSING = 1.5


class LocalLQR(BoundedSearch):
    def __init__(self, task: Task, options: Options) -> None:
        samples = _FEW_SAMPLES if task.settings.learning.prior_worth > 1 else _SAMPLES
        super().__init__(task.with_one_goal(), options, samples)
        self.objective = Objective(self.task, self.dt, _PRESSING)

    def result(self) -> Learned | None:
        learned = super().result()
        if learned is None or learned.policy is None:
            return None
        kept = (array[: int(_KEPT * self.steps)] for array in vars(learned.policy.law).values())
        return replace(learned, policy=replace(learned.policy, law=Schedule(*kept)))

    def _first(self, random: np.random.Generator) -> Policy:
        task, robot = self.task, self.task.running_problem.robot
        start, holding = np.r_[task.start, np.zeros(robot.n)], robot.gravity(task.start)
        parts = start, holding[robot.driven], holding_gain(task, self.dt), self.first_noise
        law = Schedule(*(np.repeat(part[None], self.steps, axis=0) for part in parts))
        seen = np.r_[np.zeros(2 * robot.n), task.start][None]
        return policy_of(task, law, self.dt, seen, explores=True)

    def _attempts(self, policy: Policy, random: np.random.Generator) -> list[Attempt]:
        seeds = fresh_seeds(random, self.samples)
        return [Attempt(policy, self.steps, seed, condition=0) for seed in seeds]

    def _linearised(self, policy: Policy, near: Neighbourhood) -> LinearGaussian:
        law = policy.law
        assert isinstance(law, Schedule)
        shift = self.task.robot.difference(near.xs[:-1], law.xs)[..., None]
        offsets = (law.us - near.us)[..., None] + law.gains @ shift
        gains = np.concatenate([law.gains, offsets], axis=2)
        return LinearGaussian(gains, law.noise @ law.noise.swapaxes(1, 2))

    def _next(
        self,
        policy: Policy,
        steps: list[tuple[Neighbourhood, LinearGaussian]],
        random: np.random.Generator,
    ) -> Policy:
        ((near, (gains, covariances)),) = steps
        noise = floored(covariances, self.least_noise)
        law = Schedule(near.xs[:-1], near.us + gains[..., -1], gains[..., :-1], noise)
        # The new controller leaves the old trajectory on purpose, about as far as it moves in all.
        reach = np.abs(near.deviations).max(axis=(0, 1)) + 0.25 * np.ptp(near.xs, axis=0)
        seen = np.array([np.r_[-reach, near.goal], np.r_[reach, near.goal]])
        return policy_of(self.task, law, self.dt, seen, explores=True)
