"""Identifies the numbers of the rigid-body model from logs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.fitting.log import Log
from poise.fitting.possible import NUMBERS, nearest_possible
from poise.fitting.prior import Prior, about_centres
from poise.fitting.rows import WINDOW, Rows, joined, rows_of
from poise.model.bodies import lump
from poise.model.regressor import linear_parameters
from poise.model.robot import Robot

_FLOOR = 0.002
"""No joint's equation is trusted to less than this share of its terms."""
_OUTLIER = 3.0
"""Deviations beyond which a window counts less, such as one in which the robot was pushed."""


@dataclass(frozen=True)
class Identified:
    """A name is that of a body's link or of its joint, then one of `possible.NUMBERS`."""

    robot: Robot
    """With the fitted parameters, which are physically possible."""
    covariance: Array
    """Of `regressor.linear_parameters(robot)`."""
    noise: Array
    """The deviation of the smoothed effort that is left on each moving joint."""
    weights: Array
    """That each window's equation for each joint had: one over its variance."""
    unidentified: tuple[str, ...]
    """What the data could not show. It is as it was."""
    forced: tuple[str, ...]
    """What the data could not show, but which had to change for the body to be possible."""
    combined: tuple[str, ...]
    """What the data showed only in sums with other numbers, which share the change."""


def identify(
    robot: Robot, logs: Sequence[Log], *, residual: bool = False, window: float = WINDOW
) -> Identified:
    """Return the possible bodies that explain `logs` best, and otherwise stay near `robot`'s.

    With `residual`, the weights of `equations.residual_terms` are fitted too.
    """
    return identify_rows(robot, joined([rows_of(robot, log, window) for log in logs]), residual)


def identify_rows(robot: Robot, rows: Rows, residual: bool = False) -> Identified:
    """Return `identify` for equations that are at hand."""
    if not len(rows):
        raise InputError("There is too little to fit: no log has a whole window of samples.")
    problem = Regression(robot, rows, residual)
    prior, theta = problem.prior, linear_parameters(robot).copy()
    x = nearest_possible(
        problem.information, problem.pull, prior.numbers, prior.blocks, prior.inside()
    )
    theta[prior.order] += prior.spread @ x
    seen = np.einsum("wj,wjp,wjp->p", problem.weights, rows.regressor, rows.regressor)
    unseen = seen[prior.places] * prior.sizes**2 < 1
    theta[prior.places] = prior.restored(theta[prior.places], unseen)

    covariance = np.zeros((len(theta), len(theta)))
    covariance[np.ix_(prior.order, prior.order)] = prior.spread @ problem.doubt @ prior.spread.T
    change = about_centres(theta[prior.places]) - about_centres(prior.numbers)
    moved = np.abs(change) > 1e-9 * prior.sizes
    vague = np.diag(problem.doubt)[: unseen.size].reshape(-1, 13) > 0.01
    fitted = robot.with_parameters()
    fitted.parameters.values[: len(theta)] = theta
    groups = _names(robot, unseen & ~moved, unseen & moved, vague & ~unseen)
    return Identified(fitted, covariance, problem.noise, problem.weights, *groups)


class Regression:
    """The normal equations in the prior's x, each joint weighed by the noise that it is left with.

    Without constraints, x has the mean `doubt`·`pull` and the covariance `doubt`.
    """

    def __init__(self, robot: Robot, rows: Rows, residual: bool = False) -> None:
        self.prior = prior = Prior(robot, rows, residual)
        self._rows, self._errors = rows, rows.errors(robot)
        self.noise = 0.03 * prior.effort
        self._friction = np.zeros(robot.n)
        np.add.at(self._friction, prior.joints, prior.numbers[:, 12])
        left = np.zeros_like(self._errors)
        for _ in range(3):
            left = self._renoise(self._weigh(left))
        self._weigh(left)

    def _weigh(self, left: Array) -> Array:
        """Set the normal equations, and return each joint's part of their matrix."""
        rows, prior = self._rows, self.prior
        # Friction holds a resting joint with any effort up to its own, the same in every window.
        stuck = (rows.resting * self._friction) ** 2 * (1 + rows.worth @ rows.resting**2) / 3
        variance = np.maximum(self.noise**2 + stuck, (left / _OUTLIER) ** 2)
        self._trust = rows.worth[:, None] * self.noise**2 / variance
        self.weights = self._trust / self.noise**2
        self._spread = np.zeros((rows.regressor.shape[2], len(prior.order)))
        self._spread[prior.order] = prior.spread
        columns = zip(rows.regressor.transpose(1, 0, 2), self.weights.T, strict=True)
        parts = np.array([(matrix.T * weights) @ matrix for matrix, weights in columns])
        self.information = self._spread.T @ parts.sum(axis=0) @ self._spread
        self.information += np.eye(len(prior.order))
        self.pull = self.pull_of(self._errors)
        self.doubt = np.linalg.inv(self.information)
        return parts

    def pull_of(self, errors: Array) -> Array:
        """Return the right side of the normal equations for these errors of the description."""
        return np.tensordot(self.weights * errors, self._rows.regressor, 2) @ self._spread

    def _renoise(self, parts: Array) -> Array:
        """Estimate the noise and the friction anew, and return the errors that are left."""
        prior, change = self.prior, self._spread @ (self.doubt @ self.pull)
        left = self._errors - self._rows.regressor @ change
        covariance = self._spread @ self.doubt @ self._spread.T
        # Each number that a joint's equations decide takes up one of them.
        spare = self._trust.sum(axis=0) - np.tensordot(parts, covariance, 2)
        squares = np.sum(self._trust * left**2, axis=0) + 0.5 * self.noise**2
        self.noise = np.sqrt(squares / (np.maximum(spare, 0) + 0.5) + (_FLOOR * prior.effort) ** 2)
        places = prior.places[:, 12]
        friction = np.abs(prior.numbers[:, 12] + change[places])
        friction += 0.25 * np.sqrt(covariance[places, places])
        self._friction = np.bincount(prior.joints, friction)
        return left


def _names(robot: Robot, *groups: Array) -> list[tuple[str, ...]]:
    joints = [body.joint for body in lump(robot.tree)[0]]
    return [
        tuple(
            f"{joints[b].child if k < 10 else joints[b].name} {NUMBERS[k]}"
            for b, k in np.argwhere(group)
        )
        for group in groups
    ]
