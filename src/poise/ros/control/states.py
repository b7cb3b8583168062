"""Each joint's newest values and their age, from JointState messages on any clock.

The smallest difference seen between this computer's clock and a joint's stamps counts as no delay.
A message that is later than that is old by as much, however recently it was delivered.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from poise.core.arrays import Array
from poise.core.messages import Measurement

# A stamp further than this before the last is from a clock that was set back.
_JUMP = 0.02
# How much slower than ours the robot's clock may run. While disarmed, any lag is soon forgiven.
_DRIFT, _IDLE_DRIFT = 0.01, 0.5


class JointStates:
    def __init__(self, names: Sequence[str]) -> None:
        self._indices = {name: i for i, name in enumerate(names)}
        self.values = np.full((3, len(names)), np.nan)
        """Rows of position, velocity and effort."""
        self._stamps = [-math.inf] * len(names)
        self._lags = [math.inf] * len(names)

    def age(self, t: float) -> Array:
        """Return the seconds since each position was measured."""
        pairs = zip(self._stamps, self._lags, strict=True)
        return np.array([max(t - s - lag, 0.0) if s > -math.inf else math.inf for s, lag in pairs])

    def update(self, t: float, newest_first: Iterable[Measurement], driving: bool) -> None:
        """Take what had arrived by `t`, going back no further than every joint needs."""
        wanted, drift = dict(self._indices), _DRIFT if driving else _IDLE_DRIFT
        for message in newest_first:
            count = len(message.names)
            if len(message.position) != count:
                continue
            fields = [
                field if len(field) == count else [math.nan] * count
                for field in (message.position, message.velocity, message.effort)
            ]
            for name, *values in zip(message.names, *fields, strict=True):
                i = wanted.get(name)
                if i is None or not math.isfinite(values[0]):
                    continue
                step = message.stamp - self._stamps[i]
                if -_JUMP <= step <= 0:
                    continue
                lag = t - message.stamp
                self._lags[i] = lag if step < 0 else min(lag, self._lags[i] + drift * step)
                self._stamps[i] = message.stamp
                self.values[:, i] = [x if math.isfinite(x) else math.nan for x in values]
                del wanted[name]
            if not wanted:
                return
