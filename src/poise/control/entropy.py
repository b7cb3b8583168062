"""The maximum-entropy controller: a plan with as much noise as its cost can bear."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from poise.core.arrays import Array, checked
from poise.core.errors import InputError
from poise.model.robot import Robot


@dataclass(frozen=True)
class GaussianController:
    """At step t, u ~ N(us[t] + gains[t]·(x − xs[t]), covariances[t]). Samples are not clipped."""

    robot: Robot
    xs: Array
    us: Array
    gains: Array
    covariances: Array

    def mean(self, t: int, x: ArrayLike) -> Array:
        if not 0 <= t < len(self.us):
            raise InputError(f"t must be a step from 0 to {len(self.us) - 1}, not {t}.")
        error = self.robot.difference(checked("x", x, self.xs[t].shape), self.xs[t])
        return self.us[t] + self.gains[t] @ error

    def sample(self, t: int, x: ArrayLike, random: np.random.Generator) -> Array:
        noise = random.standard_normal(self.robot.m)
        return self.mean(t, x) + np.linalg.cholesky(self.covariances[t]) @ noise

    def log_probability(self, t: int, x: ArrayLike, u: ArrayLike) -> float:
        """Return the logarithm of the density of `u`."""
        error, covariance = checked("u", u, (self.robot.m,)) - self.mean(t, x), self.covariances[t]
        volume = np.linalg.slogdet(2 * np.pi * covariance)[1]
        return float(-(error @ np.linalg.solve(covariance, error) + volume) / 2)
