"""Steps of equal length, each from a measured state to the next under a constant effort."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poise.core.arrays import Array
from poise.fitting.log import Log


@dataclass(frozen=True)
class Transitions:
    xs: Array
    """(count, 2n)"""
    us: Array
    """(count, m)"""
    next_xs: Array
    """(count, 2n). A continuous joint does not wrap between `xs` and these."""
    dt: float

    def __len__(self) -> int:
        return len(self.xs)

    def __getitem__(self, rows: slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Transitions":
        return Transitions(self.xs[rows], self.us[rows], self.next_xs[rows], self.dt)


def states_of(log: Log) -> Array:
    """Return [q, v] at each of the log's times. Velocities that it lacks are differences."""
    v = np.gradient(log.positions, log.times, axis=0) if log.velocities is None else log.velocities
    return np.hstack([log.positions, v])


def transitions_of(logs: Sequence[Log], dt: float) -> Transitions:
    """Return the steps of `dt` seconds that `logs` hold, each under its mean effort."""
    parts = []
    for log in logs:
        edges = log.times[0] + dt * np.arange(int(log.duration / dt + 1e-6) + 1)
        columns = states_of(log).T
        xs = np.column_stack([np.interp(edges, log.times, column) for column in columns])
        parts.append((xs[:-1], log.mean_efforts(edges), xs[1:]))
    xs, us, next_xs = (np.vstack(part) for part in zip(*parts, strict=True))
    return Transitions(xs, us, next_xs, dt)
