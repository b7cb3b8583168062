"""A neural network of the accelerations. Torch trains it, and compiled code runs it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from poise.compiler.graph import Graph, symbols
from poise.core.arrays import Array
from poise.core.errors import InputError, require
from poise.fitting.model import FittedModel
from poise.fitting.regression import Regression
from poise.fitting.transitions import Transitions
from poise.model.approximators import Network
from poise.model.robot import Robot

_FOLDS, _STRETCH = 4, 5
_UNITS, _CHUNK, _LEAST_MISS = 64, 4096, 1e-3


class NetworkModel(FittedModel):
    """The mean is one network. Its rivals each missed a fold of the data, and measure its doubt.

    Where there is no data, all tend to the same simple answer. So the doubt also holds that of a
    Bayesian last layer, on random units that no training has switched off.
    """

    def __init__(
        self, regression: Regression, members: list[Robot], folds: NDArray[np.intp], seed: int
    ) -> None:
        self._regression, self._members, rows = regression, members, regression.rows
        inputs, deviation = regression.inputs, regression.deviation
        size, random = inputs.shape[1], np.random.default_rng(seed)
        self._units = random.normal(0, size**-0.5, (size, _UNITS)), random.normal(0, 1, _UNITS)
        bases = map(self._basis, np.array_split(inputs, len(inputs) // _CHUNK + 1))
        strengths, self._axes = np.linalg.eigh(sum(basis.T @ basis for basis in bases))
        point = regression.midpoints[rows], regression.transitions.us[rows]
        misses = regression.accelerations[rows] - _accelerations(members[0], *point)
        scatter = (misses**2).mean(axis=0) + (_LEAST_MISS * deviation) ** 2
        self._variances = 1 / (deviation**-2 + np.maximum(strengths, 0)[:, None] / scatter)

        flattery = -self._apart(*point)[folds[rows], np.arange(len(rows))]
        doubt = np.diagonal(self.doubt(*point), axis1=1, axis2=2)
        robot, noise = regression.calibrated(members[0], flattery, doubt)
        super().__init__(robot, regression.transitions.dt, noise)

    def doubt(self, xs: Array, us: Array) -> Array:
        apart, basis = self._apart(xs, us), self._basis(self._regression.standardised(xs, us))
        unseen = ((basis @ self._axes) ** 2 @ self._variances)[..., None] * np.eye(apart.shape[2])
        return np.einsum("kri,krj->rij", apart, apart) / len(apart) + unseen

    def _basis(self, z: Array) -> Array:
        weights, biases = self._units
        return np.hstack([z / np.sqrt(z.shape[1]), np.tanh(z @ weights + biases) / np.sqrt(_UNITS)])

    def _apart(self, xs: Array, us: Array) -> Array:
        """Return how far each rival's acceleration is from the mean, (rivals, rows, n)."""
        mean, *rivals = (_accelerations(member, xs, us) for member in self._members)
        return np.array(rivals) - mean


def fit_network(
    robot: Robot,
    transitions: Transitions,
    *,
    widths: Sequence[int] = (32, 32),
    steps: int = 1500,
    seed: int = 0,
    device: str = "cpu",
) -> NetworkModel:
    """Return a network of the accelerations. Only the joints of `robot` are used.

    Greater `widths` of its layers follow finer detail, and slow the planner as their square. More
    `steps` of training make more of a long log.
    """
    if not isinstance(steps, int) or steps < 1:
        raise InputError(f"steps must be a whole number of at least 1, not {steps}.")
    regression = Regression(robot, transitions)
    require("torch", "learn")
    from poise.learning.ensemble import train

    form, (count, size) = Network(regression.angles, tuple(widths)), regression.inputs.shape
    shapes = {"linear": (robot.n, size), "offset": (robot.n,), **form.shapes(size, robot.n)}
    # In stretches, as neighbours share a measurement and its noise.
    folds = np.arange(count) // _STRETCH % _FOLDS
    seen = folds != np.arange(-1, _FOLDS)[:, None]
    trained = train(shapes, regression.inputs, regression.targets, seen, steps, seed, device)
    return NetworkModel(regression, [regression.robot(form, each) for each in trained], folds, seed)


def _accelerations(robot: Robot, xs: Array, us: Array) -> Array:
    def build() -> Graph:
        x, u, model = symbols(2 * robot.n), symbols(robot.m), robot.dynamics
        a = model.acceleration(x[: robot.n], x[robot.n :], model.on_all_joints(u))
        return Graph([x, u], [a], [model.parameters])

    kernel = robot.kernel("accelerations", None, build, wide=True)
    return kernel(xs, us, robot.parameters.values, rows=len(xs))[0]
