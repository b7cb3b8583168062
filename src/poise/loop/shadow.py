"""Shadow mode: a real robot that something else moves, and how well the model predicts it."""

from collections.abc import Sequence
from dataclasses import replace

from poise.core.component import Health
from poise.core.errors import InputError
from poise.core.messages import Arm, Command, GuardState, Measurement, Message
from poise.core.targets import Target
from poise.loop.prediction import Prediction
from poise.loop.readout import Readout
from poise.tasks.task import Task


class Shadow(Readout):
    """Measures, and never enables a motor. The other parts plan and command as if to begin."""

    def __init__(self, task: Task, target: Target) -> None:
        self._prediction = Prediction(task)
        super().__init__(task, target)

    @property
    def state(self) -> GuardState:
        return "shadow"

    def tick(self, t: float) -> Sequence[Message]:
        return [*self._measure(t), *self._report(t)]

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, Arm) and message.on:
            raise InputError("In shadow mode nothing is ever sent. Start again without --shadow.")
        if isinstance(message, Command):
            self._latency.add(t - message.stamp)
        return super().receive(t, message)

    def health(self) -> Health:
        health = super().health()
        return replace(health, values={**health.values, **self._prediction.figures()})

    def _observe(self, measurement: Measurement) -> None:
        super()._observe(measurement)
        self._prediction.add(measurement)
