"""What a robot was measured to do, and the efforts that made it."""

from dataclasses import dataclass

import numpy as np

from poise.core.arrays import Array
from poise.model.robot import Robot


@dataclass(frozen=True)
class Log:
    """One unbroken stretch, in SI units. Times increase, perhaps unevenly. All is finite."""

    times: Array
    """The instants that the rows of `positions` and `velocities` describe."""
    positions: Array
    """(times, moving joints). A continuous joint does not wrap."""
    velocities: Array | None
    effort_times: Array
    """The first is no later than the first of `times`."""
    efforts: Array
    """(effort times, driven joints). Each row acts until the next."""
    name: str = ""

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0])

    def mean_efforts(self, edges: Array) -> Array:
        """Return the mean effort between each two neighbours of the increasing `edges`."""
        first = max(int(np.searchsorted(self.effort_times, edges[0], "right")) - 1, 0)
        last = max(int(np.searchsorted(self.effort_times, edges[-1], "right")), first + 1)
        starts, efforts = self.effort_times[first:last], self.efforts[first:last]
        impulses = np.zeros_like(efforts)
        np.cumsum(efforts[:-1] * np.diff(starts)[:, None], axis=0, out=impulses[1:])
        rows = np.maximum(np.searchsorted(starts, edges, "right") - 1, 0)
        totals = impulses[rows] + efforts[rows] * (edges - starts[rows])[:, None]
        return np.diff(totals, axis=0) / np.diff(edges)[:, None]


def aligned(
    robot: Robot,
    times: Array,
    positions: Array,
    velocities: Array | None,
    effort_times: Array,
    efforts: Array,
    name: str = "",
) -> Log | None:
    """Return the log of rows in time order, where NaN means "not measured" or "unchanged".

    It covers the time in which every joint has a position and an effort: None if there is none.
    """
    seen, commanded = np.isfinite(positions), np.isfinite(efforts)
    if not (seen.any(axis=0).all() and commanded.any(axis=0).all()):
        return None
    latest = np.where(commanded, np.arange(len(efforts))[:, None], 0)
    held = np.take_along_axis(efforts, np.maximum.accumulate(latest, axis=0), axis=0)
    acting = np.isfinite(held).all(axis=1) & np.r_[np.diff(effort_times) > 0, True]
    start = max(effort_times[acting][0], *(times[column][0] for column in seen.T))
    end = min(times[column][-1] for column in seen.T)
    grid = np.unique(times[seen.any(axis=1) & (times >= start) & (times <= end)])
    if len(grid) < 2:
        return None

    def on_grid(values: Array, wraps: Array) -> Array:
        result = np.empty((len(grid), robot.n))
        for i, column in enumerate(values.T):
            known = np.isfinite(column)
            curve = np.unwrap(column[known]) if wraps[i] else column[known]
            result[:, i] = np.interp(grid, times[known], curve)
        return result

    if velocities is not None and (np.isfinite(velocities).sum(axis=0) < 2).any():
        velocities = None
    speeds = None if velocities is None else on_grid(velocities, robot.circular[robot.n :])
    q = on_grid(positions, robot.circular)
    return Log(grid, q, speeds, effort_times[acting], held[acting], name)
