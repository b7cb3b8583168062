"""The estimator: measurements and applied efforts in, estimates out."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from poise.control.reach import Reach
from poise.core.arrays import Array
from poise.core.component import Component, Health
from poise.core.messages import (
    Adjustment,
    Applied,
    Estimate,
    Measurement,
    Message,
    Model,
    ModelInUse,
    Turn,
)
from poise.estimation.observer import Observer
from poise.estimation.plausibility import Plausibility
from poise.loop.turns import Turns
from poise.tasks.task import Task

# The mean squared innovation over its predicted variance is 1 if the filter is consistent.
_TOO_SURPRISING = 4.0
# A surprise startles at this many times its mean over `_MEMORY` seconds, taken within these bounds.
_STARTLING, _CALMEST, _BUSIEST, _MEMORY = 20.0, 0.05, 2.0, 0.3
_STARTLES_IN_A_ROW = 2
# A reach stays stable if the model has this many times the robot's inertia.
_HEAVIEST = 1.5
# Seconds by which a stamp may be off.
_JITTER, _REAL_JITTER = 0.001, 0.015
_OWN = Model(0.0, {})


def observer_for(task: Task, *, guards: bool = False) -> Observer:
    """Return the task's filter. One that `guards` the robot also checks the sensors."""
    derived, sensors = task.derived, task.settings.sensors
    guard, jitter = task.settings.guard, _REAL_JITTER if task.settings.hardware else _JITTER
    cap = (guard.cap or 1.0) if guard.tracking_error else None
    checks = Plausibility(derived.envelope, sensors, jitter, cap) if guards else None
    return Observer(derived.envelope.robot, sensors, derived.tuning, checks)


class Estimator(Component):
    """Takes each new model, and says which is in use and who is in charge.

    A model that is far heavier than the robot makes the loop unstable sooner than a fitter could
    tell, as when a payload is put down. So at a surprise, such a model gives way to the task's.
    A model that comes during a tryout waits for its end.
    """

    def __init__(self, task: Task, piloted: bool = False) -> None:
        self._observer, self._turns = observer_for(task), Turns(1 / task.rate, piloted)
        self._waiting: tuple[Model, Array] | None = None
        self._derived, self._own = task.derived, task.derived.envelope.robot
        self._names, self._timeout = task.robot.joint_names, task.derived.timeout
        self._model, self._announced, self._startles = _OWN, 0.0, 0
        self._usual, self._memory = 1.0, 1 / (1 + _MEMORY * task.rate)

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, Applied):
            self._observer.apply(message)
        elif isinstance(message, Turn):
            self._turns.grant(message)
        elif isinstance(message, Adjustment) and message.controller != "policy":
            self._turns.revoke()
        elif isinstance(message, Model):
            self._waiting = message, self._derived.values_for(message)
            self._remodel()
        elif isinstance(message, Measurement) and (estimate := self._observer.observe(message)):
            estimate = self._turns.marked(estimate)
            self._watch(estimate)
            model = self._model if estimate.model_stamp else _OWN
            self._remodel()
            if estimate.model_stamp == self._announced:
                return (estimate,)
            self._announced = estimate.model_stamp
            return ModelInUse(model), estimate
        return ()

    def _remodel(self) -> None:
        if self._waiting and not self._turns.in_tryout:
            (model, values), self._waiting = self._waiting, None
            if model.stamp != self._model.stamp:
                self._observer.remodel(model.stamp, values)
                self._model = model

    def _watch(self, estimate: Estimate) -> None:
        surprise, own = self._observer.filter.surprise, self._own
        startled = surprise > _STARTLING * min(max(self._usual, _CALMEST), _BUSIEST)
        self._usual += self._memory * (min(surprise, _STARTLING) - self._usual)
        self._startles = self._startles + 1 if startled and estimate.model_stamp else 0
        if self._startles >= _STARTLES_IN_A_ROW and isinstance(self._derived.strategy, Reach):
            q, fitted = estimate.x[: own.n], own.with_parameters(**self._model.parameters)
            ratio = np.linalg.solve(own.mass_matrix(q), fitted.mass_matrix(q))
            if np.linalg.eigvals(ratio).real.max() > _HEAVIEST:
                self._observer.remodel(0.0, own.parameters.values)

    def health(self) -> Health:
        observer = self._observer
        surprise = observer.surprise.take().mean
        values = {
            "normalised innovation": surprise,
            "outliers": observer.outliers,
            "dropped messages": observer.readings.dropped,
        }
        times = observer.readings.measured_at
        stale = list(compress(self._names, times < times.max() - self._timeout))
        warning = "The measurements do not fit the model" if surprise > _TOO_SURPRISING else ""
        return Health(values, warning, f"Not measured: {', '.join(stale)}" if stale else "")
