"""What a robot heads for. Positions are over all its moving joints."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from poise.core.arrays import Array


@dataclass(frozen=True)
class JointTarget:
    position: Array


@dataclass(frozen=True)
class PoseTarget:
    """Where the goal frame should be, in the root link's frame."""

    xyz: Array
    rotation: Array | None = None
    """None leaves the orientation free."""


@dataclass(frozen=True)
class TrajectoryTarget:
    """Cubics through positions and velocities at `times`, which are seconds after `stamp`."""

    stamp: float
    times: Array
    positions: Array
    velocities: Array

    @property
    def position(self) -> Array:
        """Where it ends."""
        return self.positions[-1]

    @property
    def end(self) -> float:
        return self.stamp + float(self.times[-1])

    def sample(self, stamps: Array) -> tuple[Array, Array]:
        """Return positions and velocities. Before and after the trajectory, it is at rest."""
        times, last = self.times, len(self.times) - 1
        t = np.clip(stamps - self.stamp, times[0], times[-1])
        i = np.searchsorted(times, t, side="right") - 1
        j = np.minimum(i + 1, last)
        span = np.where(j > i, times[j] - times[i], 1.0)[:, None]
        s, rise = (t - times[i])[:, None] / span, self.positions[j] - self.positions[i]
        first, second = self.velocities[i] * span, self.velocities[j] * span
        square, cube = 3 * rise - 2 * first - second, first + second - 2 * rise
        moving = ((stamps - self.stamp >= times[0]) & (i < last))[:, None]
        q = self.positions[i] + s * (first + s * (square + s * cube))
        return q, moving * (first + s * (2 * square + 3 * s * cube)) / span


Target: TypeAlias = JointTarget | PoseTarget | TrajectoryTarget
