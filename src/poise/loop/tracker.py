"""The tracker: estimates and plans in, commands out."""

import math
from collections.abc import Sequence

import numpy as np

from poise.control.follower import Follower
from poise.core.component import Component, Health
from poise.core.messages import Aim, Command, Estimate, Message, Plan
from poise.loop.expectation import Expectation
from poise.loop.handover import Handover
from poise.tasks.task import Task


class Tracker(Component):
    """Answers each estimate from the newest plan that has begun, until that plan expires.

    With no such plan it sends nothing, and the guard takes over. Nor does it answer while the
    policy is in charge.
    """

    def __init__(self, task: Task) -> None:
        problem, self._period = task.running_problem, 1 / task.rate
        self._driven = np.array(task.robot.driven)
        self._follower = Follower(task.robot, problem.horizon)
        # A healthy planner sends a plan in each of its steps.
        self._overdue = max(problem.dt, self._period) - self._period / 2
        self._lifetime = task.derived.lifetime
        self._next: Plan | None = None
        self._began, self._counted = -math.inf, False
        # Plans from before the robot was let go began early, and so must last longer.
        self._held_at = -math.inf
        self._reported, self._planless = 0, False
        self._model_stamp, self._handover = 0.0, Handover()
        self._expectation = Expectation(task) if task.settings.guard.tracking_error else None
        self.missed = 0
        """How many plans had to run past the time at which the next was due."""

    def receive(self, t: float, message: Message) -> Sequence[Command]:
        if isinstance(message, Plan):
            self._follower.check(message)
            # A newer plan comes from an estimate by which the waiting one had begun.
            self._begin_next()
            self._next = message
        elif isinstance(message, Estimate):
            return self._track(message)
        elif isinstance(message, Aim) and self._expectation:
            self._expectation.forget(message.stamp)
        return ()

    def health(self) -> Health:
        late, self._reported = self.missed - self._reported, self.missed
        warning = f"{late} plans came late" if late else ""
        error = "There is no plan to follow" if self._planless else ""
        return Health({"missed deadlines": self.missed}, warning, error)

    def _begin_next(self) -> None:
        if self._next is not None:
            self._follower.load(self._next)
            if self._expectation:
                self._expectation.add(self._next)
            self._model_stamp = self._next.model_stamp
            self._began, self._counted, self._next = self._next.stamp, False, None

    def _track(self, estimate: Estimate) -> Sequence[Command]:
        now, early = estimate.stamp, self._period / 2
        if self._next is not None and self._next.stamp <= now + early:
            self._begin_next()
        estimate = self._handover.under(self._model_stamp, estimate)
        age = now - self._began
        self._planless = not -early <= age <= self._lifetime
        expected = self._expectation.of(estimate) if self._expectation else None
        if self._planless or estimate.in_charge != "planner":
            return ()
        if estimate.held:
            now, self._held_at = self._began, now
        elif age > self._overdue and not self._counted and self._began > self._held_at:
            self.missed, self._counted = self.missed + 1, True
        felt = self._follower.effort(now, estimate.x, self._period)
        effort = (felt - estimate.disturbance[self._driven]) / estimate.strength
        return (Command(estimate.stamp, effort, expected),)
