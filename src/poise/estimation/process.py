"""A nonlinear system as a filter needs it: the next state, its Jacobian and the noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from poise.compiler.graph import Graph, symbols
from poise.compiler.kernel import Kernel
from poise.compiler.parameters import Parameters
from poise.compiler.tracing import trace
from poise.core.arrays import Array, Expression
from poise.core.errors import InputError
from poise.estimation.covariance import checked_covariance
from poise.model.integrators import step
from poise.model.robot import Robot


@dataclass(frozen=True)
class Process:
    kernel: Kernel
    """From x, u, a step h and `parameters` to the next x, its transposed Jacobian, and Q."""
    parameters: Array
    states: int
    efforts: int
    longest_step: float = math.inf

    def steps(self, dt: float) -> int:
        """Return how many equal steps to split `dt` into."""
        return max(math.ceil(dt / self.longest_step - 1e-3), 1)


@dataclass(frozen=True)
class ProcessNoise:
    """How wrong a robot's model is expected to be. Raising a figure makes the filter quicker."""

    jitter: Array
    """The density of white acceleration on each joint, in (rad/s²)²·s."""
    shove: Array
    """The density of white effort on each driven joint, in (N·m)²·s."""
    mismatch: float
    """That density grows by this many seconds times the square of the efforts at work."""
    drift: Array
    """The rate at which the disturbance's variance grows, as an acceleration, in (rad/s²)²/s."""
    bandwidth: float
    """The rate, in rad/s, at which a joint's damping is counted as inertia."""
    fading: float = 0.0
    """The rate at which the variance of a motor's strength grows, in 1/s; 0 if it is known."""


def process_of(
    function: Callable[[Expression, Expression, Expression], Expression],
    efforts: int,
    noise: ArrayLike,
) -> Process:
    """Return the system x' = function(x, u, dt), written with CasADi's operations.

    A step of dt adds `noise`·dt to the covariance.
    """
    density = checked_covariance("noise", noise, len(np.atleast_1d(noise)))
    x, u, h, rate = symbols(len(density)), symbols(efforts), symbols(1), symbols(*density.shape)
    graph, size, key = trace("the process", "f(x, u, dt)", function, x, u, h)
    if size != len(density):
        raise InputError(f"the process returns {size} states, and its noise has {len(density)}.")

    def build() -> Graph:
        x_next = graph(x, u, h)
        return Graph([x, u, h], [x_next, ca.jacobian(x_next, x).T, rate * h], [rate])

    return Process(Kernel("the process", key, build), density, len(density), efforts)


def robot_process(robot: Robot, noise: ProcessNoise, longest_step: float) -> Process:
    """Return the robot with the state [q, v, d, s], where a driven joint feels (1 + s)·u + d.

    s is left out unless it has a `fading`.
    """
    n, m = robot.n, robot.m
    size = 2 * n + m * (2 if noise.fading else 1)
    # The robot's come last, where `Observer` changes them.
    own = robot.parameters.values
    parameters = Parameters(**vars(noise), own=own, model=own)

    def build() -> Graph:
        z, u, h, model = symbols(size), symbols(m), symbols(1), robot.dynamics
        values, p = parameters.symbols(model=model.parameters)
        x, d, s = ca.vertsplit(z, [0, 2 * n, 2 * n + m, size])
        felt = u + d + (s * u if noise.fading else 0)
        x_next, slopes = step(model, "midpoint", x, model.on_all_joints(felt), h, z)
        jacobian = ca.vertcat(slopes, ca.jacobian(z[2 * n :], z))
        # A wrong mass acts like a wrong effort on the driven joints, as large as those at work.
        working = u**2 + model.gravity(x[:n])[robot.driven] ** 2
        kick = slopes[:, 2 * n : 2 * n + m]
        jitter = ca.diag(p["jitter"] + model.error)
        white = ca.kron(ca.blockcat([[h**3 / 3, h**2 / 2], [h**2 / 2, h]]), jitter)
        white += kick @ ca.diag((p["shove"] + p["mismatch"] * working) / h) @ kick.T
        # Drift in proportion to the inertia gives every joint's disturbance the same bandwidth.
        inertia = model.felt_mass(x[:n], 1 / p["bandwidth"])[robot.driven, robot.driven]
        # It stays that of the first model: gains that grew with a payload would outlast it.
        inertia = ca.substitute(inertia, model.parameters, p["own"])
        drift = inertia @ ca.diag(p["drift"] * h) @ inertia
        fading = p["fading"] * h * ca.SX.eye(s.numel())
        outputs = [ca.vertcat(x_next, d, s), jacobian.T, ca.diagcat(white, drift, fading)]
        return Graph([z, u, h], outputs, [values])

    kernel = robot.kernel("filter", (size, parameters.layout), build)
    return Process(kernel, parameters.values, size, m, longest_step)


def response_kernel(robot: Robot) -> Kernel:
    """Return the kernel from x and the robot's parameters to c and R of `Dynamics.response`."""

    def build() -> Graph:
        x, model = symbols(2 * robot.n), robot.dynamics
        outputs = model.response(x, x[robot.n :], ca.SX.zeros(robot.n), 0.0)
        return Graph([x], outputs, [model.parameters])

    return robot.kernel("response", None, build)
