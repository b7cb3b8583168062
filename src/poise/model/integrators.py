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
from poise.model.dynamics import Dynamics

Integrator: TypeAlias = Literal["midpoint", "semi_implicit_euler"]

# With this share of the step taken implicitly, the midpoint rule damps a stiff mode out at once.
_IMPLICIT_SHARE = 1 - math.sqrt(0.5)


def step(
    dynamics: Dynamics,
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
    n = dynamics.size

    def dual(value: Expression) -> Expression:
        return value if variables is None else ca.horzcat(value, ca.jacobian(value, variables))

    q, v, tau, drag = dual(x[:n]), dual(x[n:]), dual(effort), dual(dynamics.drag(x[n:]))
    if integrator == "semi_implicit_euler":
        v_next = v + h * dynamics.stage(q, v, v, tau, drag, h)
        q_next = q + h * v_next
    else:
        lead = _IMPLICIT_SHARE * h
        first = dynamics.stage(q, v, v, tau, drag, lead)
        q_mid, v_mid = q + h / 2 * v, v + h / 2 * first
        v_next = v + h * dynamics.stage(q_mid, v_mid, v_mid - lead * first, tau, drag, lead)
        q_next = q + h / 2 * (v + v_next)
    result = ca.vertcat(q_next, v_next)
    return result[:, 0], result[:, 1:]
