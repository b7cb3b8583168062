"""The estimator: measurements and applied efforts in, estimates out."""

from collections.abc import Sequence

from poise.core.component import Component
from poise.core.messages import Applied, Measurement, Message
from poise.estimation.observer import Observer
from poise.tasks.task import Task


def observer_for(task: Task) -> Observer:
    return Observer(task.derived.envelope.robot, task.settings.sensors, task.derived.tuning)


class Estimator(Component):
    def __init__(self, task: Task) -> None:
        self._observer = observer_for(task)

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, Applied):
            self._observer.apply(message)
        elif isinstance(message, Measurement) and (estimate := self._observer.observe(message)):
            return (estimate,)
        return ()
