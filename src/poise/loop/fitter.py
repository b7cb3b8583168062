"""The fitter: measurements and applied efforts in, models out."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from poise.core.component import Component, Health
from poise.core.errors import InputError
from poise.core.messages import Episode, Measurement, Message, Model, ModelInUse, Status
from poise.core.stamps import to_nanoseconds, to_seconds
from poise.fitting.correction import Rig, Trial
from poise.loop.episodes import LONGEST_EPISODE, Episodes
from poise.loop.tape import Tape
from poise.model.equations import RigidBody
from poise.model.regressor import regressor
from poise.model.robot import Robot
from poise.tasks.task import Task

# After this many fits in a row that mend nothing, each pause doubles, up to so many windows.
_EAGER_FITS, _LONGEST_PAUSE = 8, 16
# An error this many times the worst that those fits met is news, and ends the pause.
_NEWS = 2.0
# Seconds between a round's local models: in one burst, they would crowd out the loop's datagrams.
_SPACING = 0.04

_log = logging.getLogger(__name__)


class Fitter(Component):
    """Checks the model in use once in each window, and fits only if that model is wrong.

    It learns nothing from the time of a guard trip, as the sensors may have lied, nor while the
    robot is disarmed. A robot that is not modelled as rigid bodies gets no corrections.
    """

    def __init__(self, task: Task, *, corrects: bool = True) -> None:
        """Unless it `corrects`, it only fits local models."""
        self._derived, period = task.derived, 1 / task.rate
        self._own = self._model = own = task.robot.with_parameters()
        self._corrects = corrects and isinstance(own.form, RigidBody)
        channels = 1 + task.settings.sensors.velocity
        noise = task.derived.tuning.sensor_deviation.reshape(2, -1)[:channels]
        self._rig = Rig(own, task.frame, period, noise)
        self._tape = Tape(task, self._rig.longest + LONGEST_EPISODE)
        self._episodes = Episodes(task, self._tape)
        self._sent_at = -math.inf
        self._since = self._looked_at = self._fitted_at = self._tripped_at = -math.inf
        self._tripped, self._warning = False, ""
        self._failures, self._error, self._worst = 0, 0.0, 0.0
        self._counts = dict.fromkeys(("fits", "models", "episodes"), 0)
        if self._corrects:
            # So that nothing compiles while the robot runs.
            regressor(own, *np.zeros((3, 1, own.n)))
            own.mass_matrix(task.start)

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        before = self._tape.end
        self._tape.add(message)
        if isinstance(message, ModelInUse):
            self._follow(message.model)
        elif isinstance(message, Status):
            self._tripped = message.halted
        elif isinstance(message, Episode):
            self._episodes.expect(message)
        elif isinstance(message, Measurement) and self._tape.end != before:
            if self._tape.end < before - self._rig.window:
                self._since = self._looked_at = self._fitted_at = self._tripped_at = -math.inf
                self._episodes.waiting.clear()
            if self._tripped:
                self._since = self._tripped_at = self._tape.end
            return [*self._correction(message.stamp), *self._local_models(t)]
        return ()

    def health(self) -> Health:
        warning, self._warning = self._warning, ""
        if self._failures > _EAGER_FITS:
            warning = warning or "The model does not explain the motion, and no fit does better"
        model = "the task's" if self._model is self._own else "fitted"
        return Health({"model": model, "model error": self._error, **self._counts}, warning)

    def _follow(self, model: Model) -> None:
        if model.stamp:
            self._derived.values_for(model)
        else:
            # The estimator was surprised, so the robot may no longer be what it was.
            self._since = self._tape.end
        own = self._own
        self._model = own.with_parameters(**model.parameters) if model.parameters else own

    def _correction(self, stamp: float) -> Sequence[Message]:
        now = self._tape.end
        if not self._corrects or now < self._looked_at + self._rig.window - self._rig.period / 2:
            return ()
        self._looked_at = now
        try:
            with np.errstate(all="ignore"):
                if (robot := self._better(now)) is None:
                    return ()
            parameters = {} if robot is self._own else robot.parameters.arrays()
            parameters.pop("onset", None)
            model = Model(to_seconds(to_nanoseconds(stamp)), parameters)
            self._derived.values_for(model)
        except (InputError, np.linalg.LinAlgError) as error:
            self._warning = f"A fit failed: {error}"
            return ()
        self._model = robot
        self._counts["models"] += 1
        return (model,)

    def _better(self, now: float) -> Robot | None:
        if (trial := self._trial(now - self._rig.shortest)) is None:
            return None
        self._error = trial.error(self._model)
        if trial.favours_own(self._model):
            return self._own
        if not self._error > 1:
            self._failures = 0
            return None
        if self._error > _NEWS * self._worst:
            self._failures = 0
        self._worst = max(self._error, self._worst if self._failures else 0.0)
        pause = min(2 ** max(self._failures - _EAGER_FITS, 0), _LONGEST_PAUSE)
        if now < self._fitted_at + (pause - 0.5) * self._rig.window:
            return None
        self._fitted_at, self._failures = now, min(self._failures + 1, _EAGER_FITS + _LONGEST_PAUSE)
        self._counts["fits"] += 1
        return (self._trial(now - self._rig.longest) or trial).better_than(self._model)

    def _trial(self, start: float) -> Trial | None:
        log = self._tape.log(max(start, self._since))
        trial = None if log is None else Trial(self._rig, log)
        return trial if trial and trial.usable else None

    def _local_models(self, t: float) -> Sequence[Message]:
        if (episode := self._episodes.take_passed()) is not None:
            with self._leaving_out(episode):
                if self._tripped_at >= episode.stamp:
                    raise InputError("the guard had tripped.")
                self._episodes.keep(episode)
                self._counts["episodes"] += 1
        if 0 <= t - self._sent_at < _SPACING or (episode := self._episodes.take_due()) is None:
            return ()
        self._sent_at = t
        with self._leaving_out(episode):
            return (self._episodes.fit(episode),)
        return ()

    @contextmanager
    def _leaving_out(self, episode: Episode) -> Iterator[None]:
        try:
            yield
        except (InputError, np.linalg.LinAlgError) as error:
            self._warning = f"An episode of condition {episode.condition} was left out: {error}"
            _log.warning(self._warning)
