"""The strategy for a robot whose motors can carry it straight to its goal.

The reference leaves the present state along a straight line in joint space, cruises, brakes and
settles. The default cost weighs errors by the mass matrix, which gives every joint the same
bandwidth in every pose.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import casadi as ca
import numpy as np

from poise.compiler.graph import Graph, symbols
from poise.compiler.parameters import Parameters
from poise.core.arrays import Array, Expression
from poise.model import costs
from poise.model.dynamics import solve
from poise.model.robot import Robot

# The reference may accelerate this much harder than its braking curve, to catch up with it.
_CATCH_UP = 1.4


@dataclass(frozen=True)
class Reach:
    bandwidth: float
    """In rad/s. Raising it makes the robot stiffer, and more sensitive to noise and delay."""
    speed: Array
    acceleration: Array

    def terms(self, robot: Robot) -> tuple[costs.Term, ...]:
        """Return the default cost. `weigher` fills in its weights."""
        return (
            costs.state(np.zeros((2 * robot.n, 2 * robot.n)), "reference"),
            costs.effort(np.zeros((robot.m, robot.m)), "reference"),
        )

    def weigher(self, robot: Robot, x0: Array, parameters: Parameters) -> Callable[[], object]:
        """Return a call that sets the default cost's weights for the state then in `x0`."""

        def build() -> Graph:
            x, w, model = symbols(2 * robot.n), symbols(1), robot.dynamics
            mass = model.felt_mass(x[: robot.n], 1 / w)
            # On a double integrator these are a critically damped pair of poles at −w, and the
            # final weight is their cost to go.
            running = ca.kron(ca.diag(ca.vertcat(1, 2 / w**2)), mass)
            final = ca.kron(ca.blockcat([[2 / w, 1 / w**2], [1 / w**2, 2 / w**3]]), mass)
            effort = solve(mass, ca.SX.eye(robot.n)) / w**4
            return Graph([x, w], [running, final, effort], [model.parameters])

        weights = [parameters[name] for name in ("weight0", "final0", "weight1")]
        inputs = x0, np.array([self.bandwidth]), parameters["model"]
        return robot.kernel("weights", None, build).bind(*inputs, *weights)

    def referencer(
        self, robot: Robot, x0: Array, parameters: Parameters, guide: Array, xs: Array, us: Array
    ) -> Callable[[], object]:
        """Return a call that fills `xs` and `us` with the reference from the state in `x0`.

        `guide` holds how far the goal has moved at each step, and its velocity and acceleration.
        """
        own = Parameters(bandwidth=self.bandwidth, speed=self.speed, most=self.acceleration)

        def build() -> Graph:
            values, p = parameters.symbols(model=robot.dynamics.parameters)
            x, (numbers, r) = symbols(2 * robot.n), own.symbols()
            q, v, h, moving = x[: robot.n], x[robot.n :], p["dt"], symbols(3, robot.n)
            shift, speed, speedup = ca.horzsplit(moving.T)
            error = robot.symbolic_difference(p["goal"][: robot.n] + shift, q)
            a = speedup + _approach(error, v - speed, h, r)
            u = robot.dynamics.inverse_dynamics(q + h / 2 * v, v + h / 2 * a, a) - p["disturbance"]
            x_next = ca.vertcat(q + h * v + h**2 / 2 * a, v + h * a)
            return Graph([x, moving], [x_next, u], [values, numbers])

        kernel = robot.kernel("reference", parameters.layout, build)
        shared = (parameters.values, own.values)
        advance = kernel.bind(xs[:-1], guide, *shared, xs[1:], us, rows=len(us))

        def fill() -> None:
            xs[0] = x0
            advance()

        return fill

    def stopping_distance(self, v: Array) -> Array:
        """Return how far the reference goes to rest from `v`, or from its cruising speed if less.

        Only a push makes the robot faster, and it should not be followed.
        """
        v = v / max(1.0, np.abs(v / self.speed).max())
        return v * (2 / self.bandwidth + np.abs(v / self.acceleration).max() / 2)

    def guesses(self, horizon: int, dt: float) -> Iterator[Array]:
        """Return no further first guesses: the reference is a good one."""
        return iter(())


def _approach(
    error: Expression, v: Expression, h: Expression, r: dict[str, Expression]
) -> Expression:
    """Return the acceleration towards a goal that is `error` away."""
    # Above this the steps of `h` would overshoot.
    w = ca.fmin(r["bandwidth"], 0.4 / h)
    # The share of the way left that may be covered in a second: slow enough to brake from, within
    # the cruising speed, and w/2 at the very end.
    braking = 1 / w + ca.sqrt(1 / w**2 + ca.norm_inf(error / r["most"]) / 2)
    pace = 1 / ca.fmax(braking, ca.norm_inf(error / r["speed"]))
    a = 2 * w * (pace * error - v)
    return a / ca.fmax(1, ca.norm_inf(a / (_CATCH_UP * r["most"])))
