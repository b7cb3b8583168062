"""A log as linear equations in the rigid-body numbers: τ = Y·θ, both sides under Hann windows.

Smoothing after the regressor keeps the equation exact, and averages out the noise of
differentiating.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from poise.core.arrays import Array
from poise.fitting.log import Log
from poise.fitting.motion import Motion, hann, smoothed
from poise.model.regressor import linear_parameters, regressor
from poise.model.robot import Robot
from poise.model.tree import FRICTION_SPEED

WINDOW = 0.2
"""Seconds. A longer window lets less noise through, and less of the fast motion."""
_CHUNK = 500_000
"""Entries of the regressor that are held at once, before smoothing."""


@dataclass(frozen=True)
class Rows:
    """The first axis is over windows, and the second over moving joints."""

    times: Array
    """The middle of each window."""
    regressor: Array
    efforts: Array
    """0 on a passive joint."""
    resting: Array
    """The share of the window in which the joint is too slow to tell which way friction acts."""
    worth: Array
    """For how many independent equations a window counts, since they overlap. (windows,)"""

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, windows: slice | NDArray[np.bool_]) -> "Rows":
        return Rows(*(getattr(self, field.name)[windows] for field in fields(self)))

    def errors(self, robot: Robot) -> Array:
        """Return the efforts less those that the rigid-body model `robot` needs."""
        return self.efforts - self.regressor @ linear_parameters(robot)


def joined(parts: Sequence[Rows]) -> Rows:
    """Return the windows of all `parts`, in order."""
    if len(parts) == 1:
        return parts[0]
    return Rows(
        *(np.concatenate([getattr(p, field.name) for p in parts]) for field in fields(Rows))
    )


class Windows:
    """The windows of one log. Those that span a gap in its samples are left out."""

    def __init__(self, robot: Robot, log: Log, window: float = WINDOW) -> None:
        self._robot, self._motion = robot.with_parameters(), Motion(log)
        motion = self._motion
        self._taps = hann(max(round(window / motion.step) - 1, 3))
        self._hop = (len(self._taps) + 1) // 4
        times = self._smoothed(motion.times[:-1] + motion.step / 2)
        gaps = np.flatnonzero(np.diff(log.times) > 4.5 * motion.step)
        reach = (len(self._taps) / 2 + 3) * motion.step
        begun = np.searchsorted(log.times[gaps], times + reach)
        self._whole = begun == np.searchsorted(log.times[gaps + 1], times - reach)
        self._rows = self._evaluated(times)

    def rows(self, delay: float = 0.0) -> Rows:
        """Return the equations if each effort acts `delay` seconds after its time in the log."""
        efforts = np.zeros((len(self._whole), self._robot.n))
        if len(efforts):
            efforts[:, self._robot.driven] = self._smoothed(self._motion.efforts(delay))
        return replace(self._rows, efforts=efforts[self._whole])

    def _smoothed(self, values: Array) -> Array:
        return smoothed(values, self._taps, self._hop)

    def _evaluated(self, times: Array) -> Rows:
        robot, motion, hop, count = self._robot, self._motion, self._hop, len(times)
        shape = robot.n, len(linear_parameters(robot))
        matrix, resting = np.empty((count, *shape)), np.empty((count, robot.n))
        slow = 2 * np.maximum(motion.noise, FRICTION_SPEED)
        chunk = max(_CHUNK // (2 * hop * shape[0] * shape[1]), 16)
        for first in range(0, count, chunk):
            last = min(first + chunk, count)
            q, v, a = motion.within(first * hop, (last - 1) * hop + len(self._taps))
            both = regressor(robot, *(x.reshape(-1, robot.n) for x in (q, v, a)))
            matrix[first:last] = self._smoothed(both.reshape(2, -1, *shape).sum(axis=0)) / 2
            resting[first:last] = self._smoothed(np.mean(np.abs(v) < slow, axis=0))
        worth = np.full(count, hop * np.sum(self._taps**2))
        rows = Rows(times, matrix, np.zeros_like(resting), resting, worth)
        return rows if self._whole.all() else rows[self._whole]


def rows_of(robot: Robot, log: Log, window: float = WINDOW) -> Rows:
    """Return the equations of `log`: none if it is shorter than a window."""
    return Windows(robot, log, window).rows()


def effort_errors(robot: Robot, log: Log, window: float = WINDOW) -> Array:
    """Return the smoothed effort that `robot` leaves unexplained, (windows, moving joints).

    To compare several models on one log, call `errors` on its `rows_of`.
    """
    return rows_of(robot, log, window).errors(robot)
