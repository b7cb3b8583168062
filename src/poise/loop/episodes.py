"""Cuts announced episodes out of the tape, and fits local models to them."""

import math
from collections import deque

import numpy as np

from poise.core.errors import InputError
from poise.core.messages import Episode, LocalModels
from poise.fitting.local import LocalFitter
from poise.fitting.transitions import Transitions, transitions_of
from poise.loop.local_fitter import local_fitter_for
from poise.loop.tape import Tape
from poise.tasks.task import Task

LONGEST_EPISODE = 30.0
"""Seconds."""
LONGEST_GAP = 10
"""In periods: a longer gap in the measurements would be filled with guesses."""
_MOST_STEPS, _MOST_SAMPLES, _MOST_WAITING = 1000, 1000, 100
_SAMPLES, _CONDITIONS = 5, 32
# A start further ahead than this is a stamp from another clock.
_LATEST_START = 600.0


class Episodes:
    """Keeps the last rollouts, and so forgets old conditions. Another `dt` starts all anew."""

    def __init__(self, task: Task, tape: Tape) -> None:
        self._task, self._period, self._tape = task, 1 / task.rate, tape
        self._samples, self._dt = task.settings.learning.samples or _SAMPLES, 0.0
        room = self._samples * max(task.settings.learning.conditions or 0, _CONDITIONS)
        self._rollouts = deque[tuple[tuple[int, int], Transitions]](maxlen=room)
        self._fitters: dict[int, LocalFitter] = {}
        self._unfitted: dict[int, Episode] = {}
        self._more = False
        self.waiting: list[Episode] = []
        """In the order in which they end."""

    def expect(self, episode: Episode) -> None:
        """Note an episode, or raise `InputError`."""
        steps, dt, now = episode.steps, episode.dt, self._tape.end
        if not (2 <= steps <= _MOST_STEPS and 0.99 * self._period <= dt <= LONGEST_EPISODE / steps):
            raise InputError(
                f"An episode has from 2 to {_MOST_STEPS} steps of at least {self._period:.3g} s, "
                f"and lasts at most {LONGEST_EPISODE:g} s. This one has {steps} of {dt:.3g} s."
            )
        if math.isfinite(now) and not -LONGEST_EPISODE <= episode.stamp - now <= _LATEST_START:
            raise InputError(
                f"The episode's stamp is {episode.stamp - now:+.3g} s from now on the robot's "
                "clock. Leave the stamp at zero to start at once."
            )
        if not 0 <= episode.samples <= _MOST_SAMPLES:
            raise InputError(f"samples is at most {_MOST_SAMPLES}, not {episode.samples}.")
        if len(self.waiting) >= _MOST_WAITING:
            raise InputError(f"{_MOST_WAITING} episodes are waiting already.")
        self.waiting = sorted([*self.waiting, episode], key=self._end)

    def take_passed(self) -> Episode | None:
        """Return the next episode, once the tape holds its end."""
        if not self.waiting or self._tape.end < self._end(self.waiting[0]):
            return None
        self._more = self.waiting[0].more
        return self.waiting.pop(0)

    def keep(self, episode: Episode) -> None:
        """Cut out an episode that has passed, or raise `InputError`."""
        log = self._tape.log(episode.stamp - self._period / 2)
        # A fitter that lags has more on its tape, and a gap in that does no harm.
        end = episode.stamp + episode.steps * episode.dt
        if (
            log is None
            or log.times[0] > episode.stamp + 1.5 * self._period
            or log.duration < (episode.steps - 1e-6) * episode.dt
            or np.diff(log.times)[log.times[:-1] < end].max(initial=0.0)
            > LONGEST_GAP * self._period
        ):
            raise InputError("the robot was held or not measured during some of it.")
        if not math.isclose(episode.dt, self._dt, rel_tol=1e-6):
            self._rollouts.clear()
            self._dt, self._unfitted = episode.dt, {}
        rollout = transitions_of([log], episode.dt)[: episode.steps]
        self._rollouts.append(((episode.condition, episode.steps), rollout))
        self._fitters, self._unfitted[episode.condition] = {}, episode
        if len(self._unfitted) > len(self._rollouts):
            del self._unfitted[next(iter(self._unfitted))]

    def take_due(self) -> Episode | None:
        """Return the last episode of a condition that needs new models, once its round is over."""
        due = self._unfitted and not self._more
        return self._unfitted.pop(next(iter(self._unfitted))) if due else None

    def fit(self, episode: Episode) -> LocalModels:
        """Return the models of its condition, or raise `InputError`."""
        samples = episode.samples or self._samples
        if samples not in self._fitters:
            fitter = local_fitter_for(self._task, samples)
            for key, rollout in self._rollouts:
                fitter.add(rollout, key)
            self._fitters[samples] = fitter
        fitted = self._fitters[samples].fit((episode.condition, episode.steps))
        return fitted.message(episode.stamp + episode.steps * episode.dt, episode.condition)

    def _end(self, episode: Episode) -> float:
        # The rollout begins at the measurement nearest to the stamp.
        return episode.stamp + episode.steps * episode.dt + 1.5 * self._period
