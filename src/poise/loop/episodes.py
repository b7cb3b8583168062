"""Cuts announced episodes out of the tape, and fits local models to them."""

import math

import numpy as np

from poise.core.errors import InputError
from poise.core.messages import Episode, LocalModels
from poise.fitting.local import LocalFitter
from poise.fitting.transitions import transitions_of
from poise.loop.tape import Tape
from poise.model.robot import Robot

LONGEST_EPISODE = 30.0
"""Seconds."""
_MOST_STEPS, _MOST_CONDITIONS, _MOST_WAITING = 1000, 32, 100
# A start further ahead than this is a stamp from another clock.
_LATEST_START = 600.0
# In periods: a longer gap in the measurements would be filled with guesses.
_LONGEST_GAP = 10


class Episodes:
    """Keeps each condition's last rollouts. An episode with another `dt` starts them all anew."""

    def __init__(self, robot: Robot, period: float, tape: Tape) -> None:
        self._robot, self._period, self._tape = robot, period, tape
        self._fitter, self._dt = LocalFitter(robot), 0.0
        self._conditions: set[tuple[int, int]] = set()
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
        if len(self.waiting) >= _MOST_WAITING:
            raise InputError(f"{_MOST_WAITING} episodes are waiting already.")
        self.waiting = sorted([*self.waiting, episode], key=self._end)

    def take_passed(self) -> Episode | None:
        """Return the next episode, once the tape holds its end."""
        passed = self.waiting and self._tape.end >= self._end(self.waiting[0])
        return self.waiting.pop(0) if passed else None

    def fit(self, episode: Episode) -> LocalModels:
        """Return its condition's models with this episode added, or raise `InputError`."""
        log, key = (
            self._tape.log(episode.stamp - self._period / 2),
            (episode.condition, episode.steps),
        )
        if (
            log is None
            or log.times[0] > episode.stamp + 1.5 * self._period
            or log.duration < (episode.steps - 1e-6) * episode.dt
            or np.diff(log.times).max() > _LONGEST_GAP * self._period
        ):
            raise InputError("the robot was held or not measured during some of it.")
        if not math.isclose(episode.dt, self._dt, rel_tol=1e-6):
            self._fitter, self._dt, self._conditions = LocalFitter(self._robot), episode.dt, set()
        if len(self._conditions | {key}) > _MOST_CONDITIONS:
            raise InputError(f"there are {_MOST_CONDITIONS} conditions already.")
        self._conditions.add(key)
        self._fitter.add(transitions_of([log], episode.dt)[: episode.steps], key)
        stamp = episode.stamp + episode.steps * episode.dt
        return self._fitter.fit(key).message(stamp, episode.condition)

    def _end(self, episode: Episode) -> float:
        # The rollout begins at the measurement nearest to the stamp.
        return episode.stamp + episode.steps * episode.dt + 1.5 * self._period
