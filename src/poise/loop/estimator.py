"""The estimator: measurements and applied efforts in, estimates out."""

from collections.abc import Sequence
from itertools import compress

from poise.core.component import Component, Health
from poise.core.messages import Applied, Measurement, Message, Model, ModelInUse
from poise.estimation.observer import Observer
from poise.estimation.plausibility import Plausibility
from poise.tasks.task import Task

# The mean squared innovation over its predicted variance is 1 if the filter is consistent.
_TOO_SURPRISING = 4.0


def observer_for(task: Task, *, guards: bool = False) -> Observer:
    """Return the task's filter. One that `guards` the robot also checks the sensors."""
    derived, sensors = task.derived, task.settings.sensors
    checks = Plausibility(derived.envelope, sensors, 1 / task.rate) if guards else None
    return Observer(derived.envelope.robot, sensors, derived.tuning, checks)


class Estimator(Component):
    def __init__(self, task: Task) -> None:
        self._observer = observer_for(task)
        self._derived = task.derived
        self._names, self._timeout = task.robot.joint_names, task.derived.timeout
        self._model: Model | None = None
        self._announced = 0.0

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, Applied):
            self._observer.apply(message)
        elif isinstance(message, Model):
            values = self._derived.values_for(message)
            if self._model is None or message.stamp != self._model.stamp:
                self._observer.remodel(message.stamp, values)
                self._model = message
        elif isinstance(message, Measurement) and (estimate := self._observer.observe(message)):
            if self._model is None or estimate.model_stamp == self._announced:
                return (estimate,)
            self._announced = estimate.model_stamp
            return ModelInUse(self._model), estimate
        return ()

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
