"""Cost terms. Each is ½·rᵀ·W·r for a residual r of one knot and a run-time weight W."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from poise.compiler.graph import symbols
from poise.compiler.tracing import trace
from poise.core.arrays import Array, Expression
from poise.core.errors import InputError
from poise.model.equations import rotation_error
from poise.model.robot import Robot

StateTarget: TypeAlias = Literal["goal", "start", "reference"]
EffortTarget: TypeAlias = Literal["zero", "reference"]
UserResidual: TypeAlias = Callable[[Robot, Expression, Expression, Expression], Expression]


@dataclass(frozen=True)
class Knot:
    """The symbols that a residual may use."""

    robot: Robot
    x: Expression
    u: Expression
    x_reference: Expression
    u_reference: Expression
    shared: dict[str, Expression]
    """The states "start" and "goal", and the goal frame's "xyz", "rotation" and "turns"."""

    @property
    def q(self) -> Expression:
        return self.x[: self.robot.n]


@dataclass(frozen=True)
class Term:
    """A residual and its weight: a number, one for each entry, or a matrix.

    It counts times dt at each running knot. Unless it depends on the effort, it also counts once
    at the last knot, with `final_weight` if there is one.
    """

    key: tuple[str, ...]
    """Tells this residual from all others, for the cache."""
    residual: Callable[[Knot], Expression]
    weight: Array
    final_weight: Array | None = None

    def ending_with(self, final_weight: ArrayLike) -> "Term":
        return replace(self, final_weight=np.asarray(final_weight, dtype=np.float64))


def state(weight: ArrayLike, target: StateTarget = "goal") -> Term:
    """Return the distance of the state from the goal or the start at rest, or the reference."""

    def residual(knot: Knot) -> Expression:
        wanted = knot.x_reference if target == "reference" else knot.shared[target]
        return knot.robot.symbolic_difference(knot.x, wanted)

    return _term(("state", target), residual, weight)


def effort(weight: ArrayLike, target: EffortTarget = "zero") -> Term:
    """Return the effort, or its distance from the effort that the reference needs."""
    if target == "zero":
        return _term(("effort", target), lambda knot: knot.u, weight)
    return _term(("effort", target), lambda knot: knot.u - knot.u_reference, weight)


def frame_position(weight: ArrayLike, frame: str) -> Term:
    """Return the distance of `frame` from the goal's position."""

    def residual(knot: Knot) -> Expression:
        return knot.robot.equations.frame_pose(knot.q, frame)[0] - knot.shared["xyz"]

    return _term(("frame_position", frame), residual, weight)


def frame_orientation(weight: ArrayLike, frame: str) -> Term:
    """Return the angle of `frame` from the goal's orientation, while the goal has one."""

    def residual(knot: Knot) -> Expression:
        rotation = knot.robot.equations.frame_pose(knot.q, frame)[1]
        return knot.shared["turns"] * rotation_error(rotation, knot.shared["rotation"])

    return _term(("frame_orientation", frame), residual, weight)


def limits(weight: ArrayLike, lower: Array, upper: Array) -> Term:
    """Return how far the state is outside [lower, upper]: a soft wall."""
    key = ("limits", repr(lower.tolist()), repr(upper.tolist()))
    return _term(key, lambda knot: excess(knot.x, ca.SX(lower), ca.SX(upper)), weight)


def custom(weight: ArrayLike, robot: Robot, function: UserResidual) -> Term:
    """Return a user's residual, `function(robot, q, v, u)`, written with CasADi's operations."""
    q, v, u = symbols(robot.n), symbols(robot.n), symbols(robot.m)
    graph, _, key = trace("the residual", "f(robot, q, v, u)", partial(function, robot), q, v, u)
    return _term(("python", key), lambda knot: graph(knot.q, knot.x[robot.n :], knot.u), weight)


def weight_matrix(weight: Expression, size: int) -> Expression:
    """Return a term's W for `size` residuals."""
    if weight.shape == (size, size):
        return weight
    if weight.shape not in ((1, 1), (size, 1)):
        raise InputError(f"A cost term has {weight.numel()} weights for {size} residuals.")
    return ca.diag(weight * ca.SX.ones(size))


def expanded(
    parts: Sequence[tuple[Expression, Expression]], z: Expression
) -> tuple[list[Expression], Expression, Expression]:
    """Return the cost of each (r, W), and their sum's gradient and Gauss-Newton Hessian in `z`."""
    values, gradient, hessian = [], ca.SX(z.numel(), 1), ca.SX(z.numel(), z.numel())
    for residual, weight in parts:
        slopes, weighted = ca.jacobian(residual, z), weight @ residual
        values.append(ca.dot(residual, weighted) / 2)
        gradient += slopes.T @ weighted
        hessian += ca.triu2symm(ca.triu(slopes.T @ (weight @ slopes)))
    return values, gradient, hessian


def excess(value: Expression, lower: Expression, upper: Expression) -> Expression:
    """Return how far `value` is above `upper`, or, as a negative number, below `lower`."""
    return ca.fmax(value - upper, 0) + ca.fmin(value - lower, 0)


def _term(key: tuple[str, ...], residual: Callable[[Knot], Expression], weight: ArrayLike) -> Term:
    return Term(key, residual, np.asarray(weight, dtype=np.float64))
