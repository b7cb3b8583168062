"""A Gaussian process for each joint's acceleration.

The squared exponential is carried by a fixed number of inducing points. What they cannot carry
counts as noise on each example (FITC), so with a point for every example it is the exact process.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from poise.core.arrays import Array
from poise.fitting.covariance import Covariance, most_likely
from poise.fitting.model import FittedModel
from poise.fitting.regression import Regression
from poise.fitting.transitions import Transitions
from poise.model.approximators import GaussianProcess
from poise.model.robot import Robot

# The covariance is chosen on so many examples, the points among so many, and so many fill memory.
_EXACT, _CANDIDATES, _CHUNK = 400, 4000, 4096
# A point that adds less than this share of the signal adds only rounding error.
_NEGLIGIBLE = 1e-10


class Posterior:
    """One output's process, as Bayesian regression on a basis whose weights are N(0, I)."""

    def __init__(
        self, k: Covariance, inputs: Array, targets: Array, candidates: Array, points: int
    ) -> None:
        self.covariance = k
        self.points, self._root = _inducing(k, candidates, points)
        size = len(self.points) + inputs.shape[1] + 1
        precision, pull = np.eye(size), np.zeros(size)
        for rows, basis, rest in self._bases(inputs):
            weighted = basis / (k.noise + rest)
            precision += weighted @ basis.T
            pull += weighted @ targets[rows]
        self._sureness = cholesky(precision, lower=True)
        self._mean = cho_solve((self._sureness, True), pull)
        curved, straight = np.split(self._mean, [len(self.points)])
        self.weights = k.signal * solve_triangular(self._root, curved, lower=True, trans="T")
        self.linear = np.sqrt(k.linear) * straight
        """The slopes, then the offset."""

    def at(self, inputs: Array) -> Array:
        """Return three rows: the mean, its variance, and the variance that the points miss."""
        result = np.empty((3, len(inputs)))
        for rows, basis, rest in self._bases(inputs):
            unsure = solve_triangular(self._sureness, basis, lower=True, check_finite=False)
            result[:, rows] = self._mean @ basis, (unsure**2).sum(axis=0), rest
        return result

    def _bases(self, inputs: Array) -> Iterator[tuple[slice, Array, Array]]:
        k = self.covariance
        for first in range(0, len(inputs), _CHUNK):
            rows = slice(first, first + _CHUNK)
            z = inputs[rows]
            near = k.curved(z, self.points).T
            curved = solve_triangular(self._root, near, lower=True, check_finite=False)
            straight = np.sqrt(k.linear) * np.vstack([z.T, np.ones(len(z))])
            rest = np.maximum(k.signal - (curved**2).sum(axis=0), 0)
            yield rows, np.vstack([curved, straight]), rest


class GaussianProcessModel(FittedModel):
    def __init__(
        self, regression: Regression, posteriors: list[Posterior], form: GaussianProcess
    ) -> None:
        self.posteriors, self._regression = posteriors, regression
        places = np.zeros((len(posteriors), form.points, regression.inputs.shape[1]))
        weights = np.zeros(places.shape[:2])
        for i, each in enumerate(posteriors):
            places[i, : len(each.points)] = each.points / each.covariance.lengths
            weights[i, : len(each.points)] = each.weights
        linear = np.array([each.linear for each in posteriors])
        arrays = {
            "linear": linear[:, :-1],
            "offset": linear[:, -1],
            "lengths": np.array([each.covariance.lengths for each in posteriors]),
            "points": np.vstack(list(places)),
            "heights": -(places**2).sum(axis=2) / 2,
            "weights": weights,
        }
        robot = regression.robot(form, arrays)

        rows, deviation, us = regression.rows, regression.deviation, regression.transitions.us
        mean, unsure, rest = self._at(regression.inputs[rows])
        leverage = unsure / (rest + [each.covariance.noise for each in posteriors])
        # The closed form of leaving one example out.
        flattery = (regression.targets[rows] - mean) * leverage / np.maximum(1 - leverage, 1e-6)
        # What the points miss among the examples shows in the noise, and must not count twice.
        self._usual = rest.mean(axis=0)
        doubt = np.diagonal(self.doubt(regression.midpoints[rows], us[rows]), axis1=1, axis2=2)
        robot, noise = regression.calibrated(robot, deviation * flattery, doubt)
        super().__init__(robot, regression.transitions.dt, noise)

    def doubt(self, xs: Array, us: Array) -> Array:
        _, unsure, rest = self._at(self._regression.standardised(xs, us))
        variances = unsure + np.maximum(rest - self._usual, 0)
        return variances[..., None] * np.diag(self._regression.deviation**2)

    def _at(self, inputs: Array) -> Array:
        return np.stack([each.at(inputs) for each in self.posteriors], axis=-1)


def fit_gaussian_process(
    robot: Robot, transitions: Transitions, *, points: int = 64, seed: int = 0
) -> GaussianProcessModel:
    """Return a Gaussian process of the accelerations. Only the joints of `robot` are used.

    More inducing `points` follow finer detail, and slow the planner in proportion. Fits with as
    many share their machine code.
    """
    regression = Regression(robot, transitions)
    form, inputs, posteriors = GaussianProcess(regression.angles, points), regression.inputs, []
    order = np.random.default_rng(seed).permutation(len(inputs))
    for targets in regression.targets.T:
        k = most_likely(inputs[order[:_EXACT]], targets[order[:_EXACT]])
        posteriors.append(Posterior(k, inputs, targets, inputs[order[:_CANDIDATES]], points))
    return GaussianProcessModel(regression, posteriors, form)


def _inducing(k: Covariance, candidates: Array, most: int) -> tuple[Array, Array]:
    """Return points, each the least known from those before, and the Cholesky factor of their k."""
    columns, left = np.zeros((most, len(candidates))), np.full(len(candidates), k.signal)
    chosen: list[int] = []
    while len(chosen) < most and left[best := int(left.argmax())] > _NEGLIGIBLE * k.signal:
        near = k.curved(candidates[best, None], candidates)[0]
        columns[len(chosen)] = (near - columns[:, best] @ columns) / np.sqrt(left[best])
        left -= columns[len(chosen)] ** 2
        chosen.append(best)
    return candidates[chosen], np.tril(columns[: len(chosen), chosen].T)
