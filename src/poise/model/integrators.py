"""One step of the equations of motion under a constant effort, with its Jacobian.

Both integrators are implicit in damping and friction, so they are stable however stiff a joint
is. C(v) is taken at the start of the step.

Inside, each quantity is a "dual": its value in column 0 and its derivatives in the other columns.
The integrators are linear in their stages, so the same lines carry values and derivatives.
"""

import math
from typing import Literal, TypeAlias

import casadi as ca

from poise.core.arrays import Expression
from poise.model.equations import Equations, solve

Integrator: TypeAlias = Literal["midpoint", "semi_implicit_euler"]

# With this share of the step taken implicitly, the midpoint rule damps a stiff mode out at once.
_IMPLICIT_SHARE = 1 - math.sqrt(0.5)


def step(
    equations: Equations,
    integrator: Integrator,
    x: Expression,
    effort: Expression,
    h: Expression,
    variables: Expression | None = None,
) -> tuple[Expression, Expression]:
    """Return the state `h` seconds after `x`, and its Jacobian in the symbols `variables`.

    `effort` has an entry for each moving joint. "midpoint" is of second order.
    "semi_implicit_euler" is of first order, and moves positions with the new velocity.
    """
    n = equations.size

    def dual(value: Expression) -> Expression:
        return value if variables is None else ca.horzcat(value, ca.jacobian(value, variables))

    q, v, tau, drag = dual(x[:n]), dual(x[n:]), dual(effort), dual(equations.drag(x[n:]))
    if integrator == "semi_implicit_euler":
        v_next = v + h * _stage(equations, q, v, v, tau, drag, h)
        q_next = q + h * v_next
    else:
        lead = _IMPLICIT_SHARE * h
        first = _stage(equations, q, v, v, tau, drag, lead)
        q_mid, v_mid = q + h / 2 * v, v + h / 2 * first
        v_next = v + h * _stage(equations, q_mid, v_mid, v_mid - lead * first, tau, drag, lead)
        q_next = q + h / 2 * (v + v_next)
    result = ca.vertcat(q_next, v_next)
    return result[:, 0], result[:, 1:]


def _stage(
    equations: Equations,
    q: Expression,
    v: Expression,
    slip: Expression,
    tau: Expression,
    drag: Expression,
    lead: Expression,
) -> Expression:
    """Return the dual of the `a` that solves M(q)·a + b(q, v) + C·(slip + lead·a) = τ.

    Its derivatives come from those of the left side, which cost far less than differentiating
    through the solve.
    """
    c = drag[:, 0]
    matrix = equations.mass(q[:, 0]) + ca.diag(lead * c)
    bias = equations.rigid_effort(q[:, 0], v[:, 0], ca.SX.zeros(equations.size))
    a = solve(matrix, tau[:, 0] - bias - c * slip[:, 0])
    if q.size2() == 1:
        return a
    rigid = equations.rigid_slopes(q[:, 0], v[:, 0], a) @ ca.vertcat(q, v)[:, 1:]
    friction = ca.diag(c) @ slip[:, 1:] + ca.diag(slip[:, 0] + lead * a) @ drag[:, 1:]
    return ca.horzcat(a, solve(matrix, tau[:, 1:] - rigid - friction))
