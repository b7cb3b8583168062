"""Act, fit, re-plan: the methods `mpc` and `mpc-no-model`.

Each episode runs the whole loop under the newest model, with noise added to its efforts. The model
is fitted again to all data while the episode runs, and once more after it.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from poise.core.component import Component
from poise.core.errors import InputError
from poise.core.messages import Applied, Measurement, Message, Model
from poise.fitting.identify import identify_rows
from poise.fitting.log import Log
from poise.fitting.rows import joined, rows_of
from poise.fitting.series import fit_series, ignorant
from poise.learning.exploring import DitheringTracker, Probe
from poise.learning.learner import Learner, Options, Round
from poise.learning.rollout import Rollout, fresh_setup, roll_out
from poise.loop.tape import Tape
from poise.loop.wiring import PARTS, Part
from poise.model.robot import Robot
from poise.tasks.learned import Learned
from poise.tasks.task import Task

# Seconds of robot time.
_FIRST_EPISODE, _LONGEST_PROBE, _SHORTEST_EPISODE, _REFIT_INTERVAL = 1.0, 3.0, 0.5, 0.25
# Data that has grown by less than this share is not worth a fit within the episode.
_WORTH_REFITTING = 0.08
# A residual extrapolates poorly, so it must cut some joint's error to this share.
_WORTH_A_RESIDUAL = 0.7
_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 20_000


class ModelLearner(Learner):
    kept = ("_logs", "_model")

    def __init__(self, task: Task) -> None:
        self.task = task
        """Under the newest model."""
        self._logs: list[Log] = []

    @property
    def _model(self) -> bytes | None:
        return learned.to_bytes() if (learned := self.task.learned) else None

    @_model.setter
    def _model(self, data: bytes | None) -> None:
        if data is not None:
            self.task = self.task.with_robot(
                Learned.from_bytes(data).robot_on(self.task.robot.tree)
            )

    @abstractmethod
    def _fit(self, logs: Sequence[Log]) -> Robot: ...

    def advance(self, seconds: float, random: np.random.Generator) -> Round | None:
        if seconds * self.task.rate < _FEWEST_SAMPLES:
            return None
        rollout = self._act(seconds, random)
        status, note = rollout.status, ""
        if status.guard == "tripped":
            note = f"the guard tripped: {status.reason}"
        if rollout.log is not None and len(rollout.log.times) >= _FEWEST_SAMPLES:
            self._logs.append(rollout.log)
            while sum(len(log.times) for log in self._logs[1:]) >= _MOST_SAMPLES:
                del self._logs[0]
            try:
                fitted = self.task.with_robot(self._fit(self._logs))
                self.task, _ = fitted, fitted.derived
            except InputError as error:
                note = f"the last model stays, as the new one cannot be used: {error}"
        return Round(rollout.seconds, 1, status.distance, status.angle, note)

    def result(self) -> Learned | None:
        return self.task.learned if self._logs else None

    def _act(self, left: float, random: np.random.Generator) -> Rollout:
        # Horizon and weights follow the model only between episodes, so the first ones are short.
        task, known = self.task, sum(log.duration for log in self._logs)
        seconds = min(task.duration, max(2 * known, _FIRST_EPISODE))
        seconds = left if left < seconds + _SHORTEST_EPISODE else seconds
        tracker, refitter = DitheringTracker(task, random), _Refitter(task, self._fit, self._logs)
        parts = [replace(p, build=lambda _: tracker) if p.name == "tracker" else p for p in PARTS]
        parts.append(Part("refitter", lambda _: refitter, (Measurement, Applied), (Model,)))
        return roll_out(fresh_setup(task, random), parts, seconds)


class Correcting(ModelLearner):
    """`mpc`: the URDF's bodies, with their numbers and a residual fitted."""

    def __init__(self, task: Task, options: Options) -> None:
        super().__init__(task)
        self._described = task.robot

    def _fit(self, logs: Sequence[Log]) -> Robot:
        rows = joined([rows_of(self._described, log) for log in logs])
        plain, rich = (identify_rows(self._described, rows, residual) for residual in (False, True))
        return (rich if (rich.noise < _WORTH_A_RESIDUAL * plain.noise).any() else plain).robot


class FromNothing(ModelLearner):
    """`mpc-no-model`: a series, which begins with a probe. `task` must not be weighed."""

    def __init__(self, task: Task, options: Options) -> None:
        super().__init__(task.with_robot(ignorant(task.robot)))

    def _fit(self, logs: Sequence[Log]) -> Robot:
        return fit_series(self.task.robot, logs, self.task.settings.sensors)

    def _act(self, left: float, random: np.random.Generator) -> Rollout:
        if self._logs:
            return super()._act(left, random)
        return Probe(self.task, random).run(min(_LONGEST_PROBE, left))


class _Refitter(Component):
    """Sends the model of the earlier logs and of this episode so far."""

    def __init__(self, task: Task, fit: Callable[[list[Log]], Robot], logs: list[Log]) -> None:
        self._derived, self._fit, self._logs, self._tape = task.derived, fit, logs, Tape(task)
        self._known, self._fitted_at = sum(log.duration for log in logs), 0.0

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        self._tape.add(message)
        interval = max(_REFIT_INTERVAL, _WORTH_REFITTING * (self._known + self._fitted_at))
        if not isinstance(message, Applied) or message.stamp < self._fitted_at + interval - 1e-6:
            return ()
        self._fitted_at, log = message.stamp, self._tape.log()
        if log is None or len(log.times) < _FEWEST_SAMPLES:
            return ()
        try:
            model = Model(message.stamp, self._fit([*self._logs, log]).parameters.arrays())
            self._derived.values_for(model)
        except InputError:  # There is too little to fit yet.
            return ()
        return (model,)
