"""The planner: estimates and goals in, plans out."""

import math
from collections.abc import Sequence

import numpy as np

from poise.control.mpc import MPC, ControllerKind
from poise.core.component import Component
from poise.core.messages import Estimate, JointGoal, Message, PoseGoal
from poise.model.target import Target, target_of
from poise.tasks.task import Task


class Planner(Component):
    """Plans once in each of the problem's steps.

    A plan that is `late` reaches the tracker after the command for its estimate has gone out, so
    it begins one period after that estimate.
    """

    def __init__(
        self, task: Task, target: Target, kind: ControllerKind = "mpc", *, late: bool = True
    ) -> None:
        self._robot, period = task.robot, 1 / task.rate
        self._mpc = MPC(task.running_problem, task.derived.iterations, kind)
        self._lead = period if late else 0.0
        self._interval = task.derived.dt - min(period, task.derived.dt) / 2
        self._planned_at = -math.inf
        self._target, self._aimed, self._position = target, False, task.start

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, JointGoal | PoseGoal):
            self._target = target_of(message, self._robot, self._target, self._position)
            self._aimed = False
        elif isinstance(message, Estimate) and np.isfinite(message.x).all():
            return self._plan(message)
        return ()

    def _plan(self, estimate: Estimate) -> Sequence[Message]:
        self._position = estimate.x[: self._robot.n]
        if estimate.stamp < self._planned_at:
            self._mpc.restart()
        elif estimate.stamp < self._planned_at + self._interval and not estimate.held:
            return ()
        if not self._aimed:
            self._mpc.aim(self._target, self._position)
            self._aimed = True
        self._planned_at = estimate.stamp
        plan = self._mpc.plan(estimate, self._lead)
        return () if plan is None else (plan,)
