"""The efforts of the rigid-body model as a matrix times its numbers: τ = Y(q, v, a)·θ."""

import casadi as ca

from poise.compiler.graph import Graph, symbols
from poise.core.arrays import Array
from poise.model.robot import Robot


def linear_parameters(robot: Robot) -> Array:
    """Return θ: the arrays of `inertials` but `onset`, flat and in their order."""
    parameters = robot.with_parameters().parameters
    return parameters.values[: -parameters["onset"].size]


def regressor(robot: Robot, qs: Array, vs: Array, accelerations: Array) -> Array:
    """Return Y for each row, (rows, moving joints, len(θ)). `robot` has the `RigidBody` form."""

    def build() -> Graph:
        q, v, a, model = symbols(robot.n), symbols(robot.n), symbols(robot.n), robot.dynamics
        theta = model.parameters[: len(linear_parameters(robot))]
        matrix = ca.jacobian(model.inverse_dynamics(q, v, a), theta)
        return Graph([q, v, a], [matrix], [model.parameters])

    kernel = robot.kernel("regressor", None, build, wide=True)
    return kernel(qs, vs, accelerations, robot.parameters.values, rows=len(qs))[0]
