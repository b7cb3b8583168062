"""The one interface of fitted models: a mean, a Jacobian and an uncertainty for each step."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from poise.compiler.graph import Graph, symbols
from poise.core.arrays import Array, checked
from poise.core.errors import InputError
from poise.fitting.transitions import Transitions
from poise.model.integrators import step
from poise.model.robot import Robot


class Prediction(NamedTuple):
    """The Gaussian of the state that will be measured a step later, for each row."""

    mean: Array
    """(rows, 2n)"""
    jacobian: Array
    """Of the mean in [x, u], (rows, 2n, 2n + m)."""
    covariance: Array
    """(rows, 2n, 2n): the model's own doubt, and the noise."""


class FittedModel(ABC):
    """Steps of `dt` seconds. `task.with_robot(model.robot)` plans and filters with its mean."""

    def __init__(self, robot: Robot, dt: float, noise: Array) -> None:
        self.robot, self.dt, self.noise = robot, dt, noise
        """`noise` is the covariance of what no amount of data would explain in one step."""

    @abstractmethod
    def doubt(self, xs: Array, us: Array) -> Array:
        """Return the covariance of the mean acceleration at each row, (rows, n, n)."""

    def predict(self, xs: ArrayLike, us: ArrayLike) -> Prediction:
        xs = checked("xs", xs, (-1, 2 * self.robot.n))
        us = checked("us", us, (len(xs), self.robot.m))
        mean, jacobian = advance(self.robot, xs, us, self.dt)
        spread = spread_of(self.robot.n, self.dt)
        doubt = spread @ self.doubt((xs + mean) / 2, us) @ spread.T
        return Prediction(mean, jacobian, doubt + self.noise)


def spread_of(n: int, dt: float) -> Array:
    """Return how the state after a step changes with the acceleration during it, (2n, n)."""
    return np.vstack([dt**2 / 2 * np.eye(n), dt * np.eye(n)])


def usable(robot: Robot, transitions: Transitions, least: int = 1) -> Transitions:
    """Return at least `least` finite transitions of `robot`, in which no angle jumps by a turn."""
    if not isinstance(transitions, Transitions):
        raise InputError(f"Give poise.Transitions, not {type(transitions).__name__}.")
    xs = checked("xs", transitions.xs, (-1, 2 * robot.n))
    us = checked("us", transitions.us, (len(xs), robot.m))
    next_xs, dt = checked("next_xs", transitions.next_xs, xs.shape), transitions.dt
    if not 0 < dt < np.inf:
        raise InputError(f"dt must be a positive number of seconds, not {dt}.")
    if len(xs) < least:
        raise InputError(f"There are {len(xs)} transitions, and the fit needs at least {least}.")
    coasting = xs + dt / 2 * np.pad((xs + next_xs)[:, robot.n :], ((0, 0), (0, robot.n)))
    return Transitions(xs, us, coasting + robot.difference(next_xs, coasting), dt)


def advance(robot: Robot, xs: Array, us: Array, dt: float) -> tuple[Array, Array]:
    """Return the state `dt` after each row, as the planner has it, and its Jacobian in [x, u]."""

    def build() -> Graph:
        x, u, h, model = symbols(2 * robot.n), symbols(robot.m), symbols(1), robot.dynamics
        outputs = step(model, "midpoint", x, model.on_all_joints(u), h, ca.vertcat(x, u))
        return Graph([x, u], outputs, [h, model.parameters])

    kernel = robot.kernel("prediction", None, build, wide=True)
    mean, jacobian = kernel(xs, us, np.array([dt]), robot.parameters.values, rows=len(xs))
    return mean, jacobian
