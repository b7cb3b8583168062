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
        self._mpc = MPC(task.problem, task.derived.iterations, kind)
        self._lead = period if late else 0.0
        self._interval = task.problem.dt - min(period, task.problem.dt) / 2
        self._planned_at = -math.inf
        self._new_target: Target | None = target
        # The joints that a goal leaves out keep theirs; after a pose goal, where they are.
        self._joint_goal, self._position = target.position, task.start

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, JointGoal | PoseGoal):
            others = self._position if self._joint_goal is None else self._joint_goal
            self._new_target = target_of(message, self._robot, others)
            self._joint_goal = self._new_target.position
        elif isinstance(message, Estimate) and np.isfinite(message.x).all():
            return self._plan(message)
        return ()

    def _plan(self, estimate: Estimate) -> Sequence[Message]:
        self._position = estimate.x[: self._robot.n]
        if estimate.stamp < self._planned_at:
            self._mpc.restart()
        elif estimate.stamp < self._planned_at + self._interval and not estimate.held:
            return ()
        if self._new_target is not None:
            self._mpc.aim(self._new_target, self._position)
            self._new_target = None
        self._planned_at = estimate.stamp
        plan = self._mpc.plan(estimate, self._lead)
        return () if plan is None else (plan,)
