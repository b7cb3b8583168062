"""The tracker: estimates and plans in, commands out."""

import math
from collections.abc import Sequence

import numpy as np

from poise.control.follower import Follower
from poise.core.component import Component
from poise.core.messages import Command, Estimate, Message, Plan
from poise.tasks.task import Task


class Tracker(Component):
    """Answers each estimate from the newest plan that has begun, until that plan expires.

    With no such plan it sends nothing, and the guard takes over.
    """

    def __init__(self, task: Task) -> None:
        problem, self._period = task.running_problem, 1 / task.rate
        self._driven = np.array(task.robot.driven)
        self._follower = Follower(task.robot, problem.horizon)
        # A healthy planner sends a plan every `cycle`.
        cycle = max(problem.dt, self._period)
        self._overdue = cycle - self._period / 2
        self._lifetime = task.settings.planner.lifetime or max(
            min(0.5, problem.horizon * problem.dt), 3 * cycle
        )
        self._next: Plan | None = None
        self._began, self._counted = -math.inf, False
        self.missed = 0
        """How many plans had to run past the time at which the next was due."""

    def receive(self, t: float, message: Message) -> Sequence[Command]:
        if isinstance(message, Plan):
            self._follower.check(message)
            self._next = message
        elif isinstance(message, Estimate):
            return self._track(message)
        return ()

    def _track(self, estimate: Estimate) -> Sequence[Command]:
        now, early = estimate.stamp, self._period / 2
        if self._next is not None and self._next.stamp <= now + early:
            self._follower.load(self._next)
            self._began, self._counted, self._next = self._next.stamp, False, None
        age = now - self._began
        if not -early <= age <= self._lifetime:
            return ()
        if estimate.held:
            now = self._began
        elif age > self._overdue and not self._counted:
            self.missed, self._counted = self.missed + 1, True
        effort = self._follower.effort(now, estimate.x, self._period)
        return (Command(estimate.stamp, effort - estimate.disturbance[self._driven]),)
