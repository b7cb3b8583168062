"""A log as linear equations in the rigid-body numbers: τ = Y·θ, both sides under Hann windows.

Smoothing after the regressor keeps the equation exact, and averages out the noise of
differentiating.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from poise.core.arrays import Array
from poise.fitting.log import Log
from poise.fitting.motion import STEP, Motion, hann, smoothed
from poise.model.regressor import linear_parameters, regressor
from poise.model.robot import Robot
from poise.model.tree import FRICTION_SPEED

WINDOW = 0.2
"""Seconds. A longer window lets less noise through, and less of the fast motion."""
LONGEST_WINDOW = 0.5
_CHUNK = 500_000
"""Entries of the regressor that are held at once, before smoothing."""

Held: TypeAlias = Literal["nothing", "all", "described"]
"""The weight that the drives hold up besides the logged efforts: the robot's, or the model's."""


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
    source: Array
    """Counts the logs that were joined. (windows,)"""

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
    names = (field.name for field in fields(Rows))
    whole = Rows(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))
    firsts = np.cumsum([0, *(part.source.max(initial=0) + 1 for part in parts[:-1])])
    return replace(whole, source=whole.source + np.repeat(firsts, [len(part) for part in parts]))


def window_for(logs: Sequence[Log]) -> float:
    """Return the longest window that leaves enough equations, and the motion's usual period."""
    spread = squared_speed = np.zeros(logs[0].positions.shape[1])
    for log in logs:
        every = max(round(2 * STEP * len(log.times) / log.duration), 1)
        q = log.positions[::every]
        spread = spread + log.duration * q.var(axis=0)
        step = log.duration * every / (len(log.times) - 1)
        squared_speed = squared_speed + np.sum(np.diff(q, axis=0) ** 2, axis=0) / step
    period = 2 * np.pi * np.sqrt(spread.sum() / (squared_speed.sum() + 1e-300))
    enough = min(sum(log.duration for log in logs) / 10, max(log.duration for log in logs) / 3)
    # Differentiating twice takes more samples to average over.
    steps = [log.duration / len(log.times) for log in logs if log.velocities is None]
    least = 10 * max(steps, default=0.0)
    return float(min(max(min(max(enough, WINDOW), period), WINDOW / 2, least), LONGEST_WINDOW))


class Windows:
    """The windows of one log. Those that span a gap in its samples are left out."""

    def __init__(self, robot: Robot, log: Log, window: float, held: Held = "nothing") -> None:
        self._robot, self._motion = robot.with_parameters(), Motion(log)
        motion, self._held = self._motion, held
        self._taps = hann(max(round(window / motion.step) - 1, 3))
        self._hop = (len(self._taps) + 1) // 4
        times = self._smoothed(motion.times[:-1] + motion.step / 2)
        gaps = np.flatnonzero(np.diff(log.times) > max(2.5 * motion.step, window / 5))
        reach = (len(self._taps) / 2 + 3) * motion.step
        begun = np.searchsorted(log.times[gaps], times + reach)
        self._whole = begun == np.searchsorted(log.times[gaps + 1], times - reach)
        self._rows = self._evaluated(times)

    def rows(self, delay: float = 0.0) -> Rows:
        """Return the equations if each effort acts `delay` seconds after its time in the log."""
        return replace(self._rows, efforts=self.efforts(delay))

    def efforts(self, delay: float) -> Array:
        """Return the efforts of `rows`."""
        efforts = np.zeros((len(self._whole), self._robot.n))
        if len(efforts):
            efforts[:, self._robot.driven] = self._smoothed(self._motion.efforts(delay))
        return self._rows.efforts + efforts[self._whole]

    def _smoothed(self, values: Array) -> Array:
        return smoothed(values, self._taps, self._hop)

    def _evaluated(self, times: Array) -> Rows:
        robot, motion, hop, count = self._robot, self._motion, self._hop, len(times)
        shape = robot.n, len(linear_parameters(robot))
        matrix, (added, resting) = np.empty((count, *shape)), np.zeros((2, count, robot.n))
        # In a coarse log, quick motion passes for noise.
        noise = np.minimum(motion.noise, 0.05 * np.abs(motion.v).max(axis=0, initial=0))
        slow = 2 * np.maximum(noise, FRICTION_SPEED)
        chunk = max(_CHUNK // (2 * hop * shape[0] * shape[1]), 16)
        for first in range(0, count, chunk):
            last = min(first + chunk, count)
            q, v, a = motion.within(first * hop, (last - 1) * hop + len(self._taps))
            both = regressor(robot, *(x.reshape(-1, robot.n) for x in (q, v, a)))
            matrix[first:last] = self._smoothed(both.reshape(2, -1, *shape).sum(axis=0)) / 2
            if self._held != "nothing":
                pose = q.mean(axis=0)
                weight = self._smoothed(regressor(robot, pose, 0 * pose, 0 * pose))[:, robot.driven]
                if self._held == "all":
                    matrix[first:last, robot.driven] -= weight
                else:
                    added[first:last, robot.driven] = weight @ linear_parameters(robot)
            resting[first:last] = self._smoothed(np.mean(np.abs(v) < slow, axis=0))
        worth = np.full(count, hop * np.sum(self._taps**2))
        rows = Rows(times, matrix, added, resting, worth, np.zeros(count))
        return rows if self._whole.all() else rows[self._whole]


def rows_of(robot: Robot, log: Log, window: float = WINDOW) -> Rows:
    """Return the equations of `log`: none if it is shorter than a window."""
    return Windows(robot, log, window).rows()


def effort_errors(robot: Robot, log: Log, window: float = WINDOW) -> Array:
    """Return the smoothed effort that `robot` leaves unexplained, (windows, moving joints).

    To compare several models on one log, call `errors` on its `rows_of`.
    """
    return rows_of(robot, log, window).errors(robot)
