"""Turns a driver's newest values into measurements, each of which holds only what is new."""

import math
from collections.abc import Sequence

import numpy as np

from poise.core.messages import Measurement
from poise.core.stamps import to_nanoseconds, to_seconds
from poise.hardware.driver import Reading

_SHORTEST_STEP, _SURE_GROWTH = 1e-5, 0.004
# A first value that is older than this, in seconds, says nothing of where the robot is.
_OLDEST = 1.0


class Sampler:
    """Stamps a measurement with the instant of its newest position, and brings the others to it."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = tuple(names)
        self._read_at = self._stamp = -math.inf
        self._raw, self._given = np.full((2, len(names)), np.nan)
        self._age = np.full(len(names), np.inf)

    def measure(self, t: float, reading: Reading) -> Measurement | None:
        """Return what is new in `reading`, which is in the joints' units and was read at `t`."""
        raw, age, velocity = reading.position, reading.age, reading.velocity
        moved = raw != self._raw
        # Without a new sample, the age grows by the time from one reading's end to the next's.
        growth = min((t - self._read_at) / 2, _SURE_GROWTH)
        new = (moved | (age < self._age + growth)) & np.isfinite(raw)
        new &= age < _OLDEST
        self._raw, self._age, self._read_at = raw.copy(), age.copy(), t
        if not new.any():
            return None
        youngest = max(float(age[new].min()), 0.0)
        lag = np.where(new & np.isfinite(velocity), age - youngest, 0.0)
        ahead = raw + lag * np.where(np.isfinite(velocity), velocity, 0.0)
        # A value that stays the same must be seen to, as its sensor may have frozen.
        self._given = np.where(moved, ahead, self._given)
        values = np.where(new, [self._given, velocity, reading.effort], np.nan)
        return Measurement(self._next_stamp(t - youngest), self._names, *values)

    def nothing(self, t: float) -> Measurement:
        """Return a measurement of no joint, which moves a filter's prediction on to `t`."""
        return Measurement(self._next_stamp(t), self._names, *np.zeros((3, 0)))

    def _next_stamp(self, t: float) -> float:
        self._stamp = to_seconds(to_nanoseconds(max(t, self._stamp + _SHORTEST_STEP)))
        return self._stamp
