"""The planner: estimates and aims in, plans out."""

import math
from collections.abc import Sequence
from typing import get_args

import numpy as np

from poise.control.mpc import MPC
from poise.core.arrays import Array, is_finite
from poise.core.component import Component, Health
from poise.core.errors import InputError
from poise.core.messages import (
    Adjustment,
    Aim,
    ControllerKind,
    Estimate,
    Message,
    Model,
    ModelInUse,
    Status,
    Turn,
)
from poise.core.tally import Tally
from poise.core.targets import Target
from poise.loop.handover import Handover
from poise.loop.turns import NO_POLICY
from poise.model.settings import check_names
from poise.tasks.task import Task

WEIGHT_RANGE = 100.0
"""A running planner's weights may be this many times larger or smaller than the task's."""
# A weight changes by at most a factor of e in this many seconds, so that the effort does not jump.
_WEIGHT_TIME = 0.25
_MODELS_KEPT = 4
# A held robot gets a plan for each of its first estimates, as it may be let go at any moment.
_EAGER_PLANS = 5
# Once hands have left it this share of a unit away, almost at rest, the last plan is no guide.
_MOVED, _SLOW = 0.3, 0.1


def check_adjustment(adjustment: Adjustment, terms: Sequence[str]) -> None:
    """Raise `InputError` unless a planner whose cost has these `terms` can take `adjustment`."""
    check_names("controller", [adjustment.controller], get_args(ControllerKind))
    check_names("cost term", adjustment.weights, terms)
    for name, factor in adjustment.weights.items():
        if type(factor) not in (int, float) or not 1 / WEIGHT_RANGE <= factor <= WEIGHT_RANGE:
            raise InputError(
                f"The factor on '{name}' must be a number from {1 / WEIGHT_RANGE:g} to "
                f"{WEIGHT_RANGE:g}, not {factor!r}."
            )


class Planner(Component):
    """Plans once in each of the problem's steps.

    A plan that is `late` reaches the tracker after the command for its estimate has gone out, so
    it begins one period after that estimate. A new model is taken with the first estimate that is
    made with it, as a disturbance means nothing without its model. It gets a plan at once.

    It plans on while the policy is in charge, so that it can take over in any period. It does so
    when the guard trips: after a reset, a policy would set off from wherever the robot has stopped.
    """

    def __init__(
        self, task: Task, target: Target, kind: ControllerKind = "mpc", *, late: bool = True
    ) -> None:
        self._robot, period = task.robot, 1 / task.rate
        check_adjustment(Adjustment(kind, {}), ())
        self._mpc = MPC(task.running_problem, task.derived.iterations)
        self._adjustment, self._obstacle = Adjustment(kind, {}), "" if task.policy else NO_POLICY
        self._lead = period if late else 0.0
        self._interval = task.derived.dt - min(period, task.derived.dt) / 2
        self._planned_at, self._due = -math.inf, False
        self._target, self._aimed, self._plans = target, False, 0
        self._searched_at = task.start
        self._names = task.running_problem.term_names
        # Logarithms of the factors on the weights.
        self._weights, self._wanted = np.zeros((2, len(self._names)))
        self._weight_step = max(task.derived.dt, period) / _WEIGHT_TIME
        self._iterations, self._failures = Tally(), 0
        self._derived, self._models = task.derived, dict[float, Array]()
        self._own = task.running_problem.robot.parameters.values
        self._handover = Handover()
        self._adjust(self._adjustment)

    def restart(self) -> None:
        """Forget the last plan, as estimates have been kept from it."""
        self._mpc.restart()
        self._due = True

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, Aim):
            self._target, self._aimed = message.target, False
        elif isinstance(message, Adjustment):
            self._adjust(message)
        elif isinstance(message, Turn):
            self._obstacle = message.obstacle
        elif isinstance(message, Status):
            if message.guard == "tripped" and self._adjustment.controller == "policy":
                self._adjust(Adjustment("mpc", self._adjustment.weights))
                return (self._adjustment,)
        elif isinstance(message, Model):
            self._keep(message)
        elif isinstance(message, ModelInUse) and message.model.stamp:
            self._keep(message.model)
        elif isinstance(message, Estimate) and is_finite(message.x):
            estimate = self._for_own_model(message)
            return () if estimate is None else self._plan(estimate)
        return ()

    def health(self) -> Health:
        failures, self._failures = self._failures, 0
        error = f"{failures} plans were not finite" if failures else ""
        controller, iterations = self._adjustment.controller, self._iterations.take().mean
        return Health({"controller": controller, "iterations": iterations}, error=error)

    def _adjust(self, adjustment: Adjustment) -> None:
        check_adjustment(adjustment, self._names)
        piloted = adjustment.controller == "policy"
        if piloted and self._adjustment.controller != "policy" and self._obstacle:
            raise InputError(f"The policy cannot take over: {self._obstacle}")
        factors = [adjustment.weights.get(name, 1.0) for name in self._names]
        self._adjustment, self._wanted = adjustment, np.log(factors)
        self._mpc.kind = "mpc" if piloted else adjustment.controller

    def _keep(self, model: Model) -> None:
        values = self._derived.values_for(model)
        self._models.pop(model.stamp, None)
        self._models = dict([*self._models.items(), (model.stamp, values)][-_MODELS_KEPT:])

    def _for_own_model(self, estimate: Estimate) -> Estimate | None:
        """Take the estimate's model; if that has not come, go on with the last, or wait."""
        seen, stamp = self._handover.answer, estimate.model_stamp
        if seen is None or stamp != seen.model_stamp:
            values = self._models.get(stamp) if stamp else self._own
            if values is None:
                return seen and self._handover.under(seen.model_stamp, estimate)
            self._mpc.remodel(values, seen or estimate, estimate)
            self._due = True
        return self._handover.under(stamp, estimate)

    def _follow_hands(self, estimate: Estimate) -> None:
        n, envelope = self._robot.n, self._derived.envelope
        if not (estimate.held and self._plans):
            self._searched_at = estimate.x[:n]
            return
        away = np.abs(self._robot.difference(estimate.x[:n], self._searched_at)) / envelope.unit
        speed = np.abs(estimate.x[n:]) / (envelope.frequency * envelope.unit)
        if away.max() > _MOVED and speed.max() < _SLOW:
            self._mpc.restart()
            self._searched_at, self._aimed = estimate.x[:n], False

    def _plan(self, estimate: Estimate) -> Sequence[Message]:
        eager = estimate.held and self._plans < _EAGER_PLANS
        if estimate.stamp < self._planned_at:
            self._mpc.restart()
        elif estimate.stamp < self._planned_at + self._interval and not (eager or self._due):
            return ()
        self._follow_hands(estimate)
        if not self._aimed:
            self._mpc.aim(self._target, estimate.x[: self._robot.n])
        self._aimed, self._plans = True, self._plans + 1
        if self._wanted.tolist() != self._weights.tolist():
            way = np.abs(self._wanted - self._weights).max()
            share = 1.0 if estimate.held else min(1.0, self._weight_step / way)
            self._weights = self._wanted - (1 - share) * (self._wanted - self._weights)
            self._mpc.reweigh(np.exp(self._weights))
        self._planned_at, self._due = estimate.stamp, False
        plan = self._mpc.plan(estimate, self._lead)
        if plan is None:
            self._failures += 1
            return ()
        self._iterations.add(plan.iterations)
        return (plan,)
