"""What a robot was measured to do, and the efforts that made it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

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

    def part(self, start: float, end: float) -> "Log | None":
        """Return the rows between two times, or None if there are fewer than two."""
        rows = slice(np.searchsorted(self.times, start), np.searchsorted(self.times, end, "right"))
        if rows.stop - rows.start < 2:
            return None
        v = None if self.velocities is None else self.velocities[rows]
        return replace(self, times=self.times[rows], positions=self.positions[rows], velocities=v)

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


class Signal(NamedTuple):
    """One joint's finite values, at times that never decrease."""

    times: Array
    values: Array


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

    def signals(stamps: Array, table: Array) -> list[Signal]:
        known = np.isfinite(table).T
        return [Signal(stamps[k], column[k]) for column, k in zip(table.T, known, strict=True)]

    q = [
        Signal(stamps, np.unwrap(values) if wraps else values)
        for (stamps, values), wraps in zip(signals(times, positions), robot.circular, strict=False)
    ]
    v = None if velocities is None else signals(times, velocities)
    return joined(q, v, signals(effort_times, efforts), name)


def joined(
    positions: Sequence[Signal],
    velocities: Sequence[Signal] | None,
    efforts: Sequence[Signal],
    name: str = "",
) -> Log | None:
    """Return the log of the time that all `positions` cover, from when every effort is known.

    Measurements are interpolated at each other's times, and efforts are held.
    """
    if not all(len(signal.times) for signal in (*positions, *efforts)):
        return None
    commanded = max(signal.times[0] for signal in efforts)
    start = max(commanded, *(signal.times[0] for signal in positions))
    grid = _instants(positions, start, min(signal.times[-1] for signal in positions))
    if len(grid) < 2:
        return None

    def on_grid(signals: Sequence[Signal]) -> Array:
        table = np.empty((len(grid), len(signals)))
        for i, (times, values) in enumerate(signals):
            table[:, i] = np.interp(grid, times, values)
        return table

    measured = velocities if velocities and all(len(v.times) > 1 for v in velocities) else None
    changes = _instants(efforts, commanded, np.inf)
    held = np.empty((len(changes), len(efforts)))
    for i, (times, values) in enumerate(efforts):
        held[:, i] = values[np.searchsorted(times, changes, "right") - 1]
    speeds = on_grid(measured) if measured else None
    return Log(grid, on_grid(positions), speeds, changes, held, name)


def _instants(signals: Sequence[Signal], start: float, end: float) -> Array:
    """Return each time from `start` to `end` at which any of the signals has a value."""
    instants = np.zeros(0)
    for times, _ in signals:
        if not (len(instants) and np.array_equal(times, instants)):
            instants = np.union1d(instants, times)
    return instants[np.searchsorted(instants, start) : np.searchsorted(instants, end, "right")]
