"""The normal equations of a fit: how far each equation is trusted, and each number may move."""

import numpy as np

from poise.core.arrays import Array
from poise.fitting.prior import Prior
from poise.fitting.rows import Rows
from poise.model.regressor import linear_parameters
from poise.model.robot import Robot

_FLOOR = 0.002
"""No joint's equation is trusted to less than this share of its terms."""
_OFFSET = 4.0
"""Deviations of its noise by which a motor's zero may be off, differently in each log."""
_LOADED = 20.0
"""Under a steady load of this many deviations, a constant error is more likely a wrong mass."""
_OUTLIER = 2.0
"""Deviations beyond which a window counts less, such as one in which the robot was pushed."""
_NARROWEST = 0.02
"""What remains of the prior's deviation for a number that the data gives no cause to change."""


class NormalEquations:
    """The normal equations in the prior's x, each joint weighed by the noise that it is left with.

    Without constraints, x has the mean `doubt`·`pull` and the covariance `doubt`. The motors'
    zeros are integrated out, or else a drifting current sensor would move centres of mass.
    """

    def __init__(
        self, robot: Robot, rows: Rows, residual: bool = False, breadth: float = 1.0
    ) -> None:
        self.prior = prior = Prior(robot, rows, residual, breadth)
        self._rows, self._errors = rows, rows.errors(robot)
        self._spread = np.zeros((rows.regressor.shape[2], len(prior.order)))
        self._spread[prior.order] = prior.spread
        _, self._firsts, self._log = np.unique(rows.source, return_index=True, return_inverse=True)
        self._offset = np.zeros(robot.n)
        # The residual has a constant term of its own.
        self._offset[robot.driven] = 0.0 if residual else _OFFSET
        self._theta, self._passive = linear_parameters(robot), ~rows.efforts.any(axis=0)
        self.noise = 0.03 * prior.effort
        self._friction = np.zeros(robot.n)
        np.add.at(self._friction, prior.joints, prior.numbers[:, 12])
        left = np.zeros_like(self._errors)
        for turn in range(12):
            before = self.noise
            left = self._renoise(self._weigh(left))
            if turn > 1 and np.allclose(self.noise, before, rtol=0.1, atol=0):
                break
        self._weigh(left)

    def misfit(self, errors: Array) -> float:
        """Return the χ² that the best x leaves of these errors of the description."""
        pull = self._pull(errors)
        squares = np.sum(self.weights * self._less_zeros(errors) * errors)
        return float(squares - pull @ self.doubt @ pull)

    def reluctance(self) -> Array:
        """Return what to add to the diagonal of `information`, so that only wrong numbers move.

        A description is mostly near the truth, and far off in a few numbers. So each number's prior
        narrows to the change that the data supports (MacKay's relevance determination).
        """
        data = self.information - np.eye(len(self.pull))
        variance, doubt = np.ones(len(self.pull)), self.doubt
        for _ in range(6):
            decided = np.maximum(1 - np.diag(doubt) / variance, 1e-9)
            variance = np.clip((doubt @ self.pull) ** 2 / decided, _NARROWEST**2, 1.0)
            doubt = np.linalg.inv(data + np.diag(1 / variance))
        return 1 / variance - 1

    def _weigh(self, left: Array) -> Array:
        """Set the normal equations, and return each joint's part of their matrix."""
        rows = self._rows
        # Friction holds a resting joint with any effort up to its own, the same in every window.
        stuck = (rows.resting * self._friction) ** 2 * (1 + rows.worth @ rows.resting**2) / 3
        variance = np.maximum(self.noise**2 + stuck, (left / _OUTLIER) ** 2)
        self.weights = rows.worth[:, None] / variance
        load = np.abs(rows.efforts.mean(axis=0)) / (_LOADED * self.noise)
        zeros = (self._offset * self.noise / (1 + load)) ** 2
        self._zero_doubt = zeros / (1 + zeros * self._by_log(self.weights))
        parts = np.empty((len(self.noise), len(self._spread), len(self._spread)))
        for j, matrix in enumerate(rows.regressor.transpose(1, 0, 2)):
            weighed = matrix * self.weights[:, j, None]
            sums = self._by_log(weighed)
            parts[j] = weighed.T @ matrix - (sums.T * self._zero_doubt[:, j]) @ sums
        self.information = self._spread.T @ parts.sum(axis=0) @ self._spread
        self.information += np.eye(len(self.information))
        self.pull, self.doubt = self._pull(self._errors), np.linalg.inv(self.information)
        return parts

    def _renoise(self, parts: Array) -> Array:
        """Estimate the noise and the friction anew, and return the errors that are left."""
        prior, change = self.prior, self._spread @ (self.doubt @ self.pull)
        left = self._less_zeros(self._errors - self._rows.regressor @ change)
        covariance = self._spread @ self.doubt @ self._spread.T
        trust = self.weights * self.noise**2
        # Each number that a joint's equations decide takes up one of them.
        spare = trust.sum(axis=0) - np.tensordot(parts, covariance, 2)
        # A passive joint's equation holds exactly for a body without mass. That earns no trust.
        shrunk = prior.effort**2 / (prior.squares @ (self._theta + change) ** 2 + 1e-300)
        squares = np.sum(trust * left**2, axis=0) * np.where(self._passive, shrunk.clip(1, 1e4), 1)
        squares += 0.5 * self.noise**2
        self.noise = np.sqrt(squares / (np.maximum(spare, 0) + 0.5) + (_FLOOR * prior.effort) ** 2)
        places = prior.places[:, 12]
        friction = np.abs(prior.numbers[:, 12] + change[places])
        friction += 0.25 * np.sqrt(covariance[places, places])
        self._friction[:] = np.bincount(prior.joints, friction)
        return left

    def _pull(self, errors: Array) -> Array:
        weighed = self.weights * self._less_zeros(errors)
        return np.tensordot(weighed, self._rows.regressor, 2) @ self._spread

    def _less_zeros(self, errors: Array) -> Array:
        return errors - (self._zero_doubt * self._by_log(self.weights * errors))[self._log]

    def _by_log(self, values: Array) -> Array:
        return np.add.reduceat(values, self._firsts)
