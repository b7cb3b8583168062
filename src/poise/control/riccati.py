"""The Riccati backward pass, which LQR and iLQR share.

With z = [x, 1, u], a step is x' = F·z and costs ½·zᵀ·L·z, so the middle column of F is the
constant term and that of L is the gradient. The cost to go is V = [Vxx | Vx], and the controller
is u = G·[x, 1] with G = [K | k].
"""

from typing import NamedTuple

import numpy as np

from poise.compiler.linalg import copy, symmetrise
from poise.compiler.primitives import multiply
from poise.compiler.routine import compiled
from poise.control.box_qp import solve_box_qp
from poise.core.arrays import Array

# Keeps the regulariser effective on an effort that neither costs nor moves anything.
_LEAST_CURVATURE = 1e-12


class Riccati(NamedTuple):
    """The pass's inputs, results and scratch space."""

    dynamics: Array
    """F at each step."""
    costs: Array
    """L at each step."""
    final: Array
    """V at the last knot."""
    gains: Array
    """Result: G at each step."""
    curvatures: Array
    """Result: Quu at each step."""
    value: Array
    """Result: V at the first knot."""
    change: Array
    """Result: a step of α·k is expected to change the cost by α·change[0] + α²·change[1]."""
    carried: Array
    q: Array
    table: Array
    inverse: Array
    slack: Array
    sides: Array
    k: Array


def allocate(steps: int, nx: int, m: int) -> Riccati:
    """Return zeroed buffers for `nx` states and `m` efforts."""
    nz = nx + 1 + m
    shapes = {
        "dynamics": (steps, nx, nz),
        "costs": (steps, nz, nz),
        "final": (nx, nx + 1),
        "gains": (steps, m, nx + 1),
        "curvatures": (steps, m, m),
        "value": (nx, nx + 1),
        "change": (2,),
        "carried": (nx, nz),
        "q": (nz, nz),
        "table": (m, m + 1),
        "inverse": (m, m),
        "slack": (m, nx + 1),
        "sides": (m,),
        "k": (m,),
    }
    return Riccati(**{name: np.zeros(shape) for name, shape in shapes.items()})


@compiled
def backward(work: Riccati, us: Array, limit: Array, damping: float) -> bool:
    """Fill the results so that |us + k| ≤ limit; return False if some Quu is not definite.

    `damping` adds that fraction of Quu's diagonal to it, which shortens the step.
    """
    value, carried, q, slack = work.value, work.carried, work.q, work.slack
    nx, m = len(value), len(limit)
    copy(value, work.final)
    work.change[0] = work.change[1] = 0.0
    for t in range(len(us) - 1, -1, -1):
        dynamics, gain, quu = work.dynamics[t], work.gains[t], work.curvatures[t]
        multiply(carried, value[:, :nx], dynamics, None)
        for i in range(nx):
            carried[i, nx] += value[i, nx]
        multiply(q, dynamics.T, carried, work.costs[t])
        qux = q[nx + 1 :, : nx + 1]

        for i in range(m):
            for j in range(m):
                work.table[i, j] = quu[i, j] = q[nx + 1 + i, nx + 1 + j]
            work.table[i, i] += damping * (abs(quu[i, i]) + _LEAST_CURVATURE)
            work.table[i, m] = qux[i, nx]
        if not solve_box_qp(work.table, us[t], limit, work.sides, work.k):
            return False
        for i in range(m):
            for j in range(m):
                free = work.sides[i] == 0.0 and work.sides[j] == 0.0
                work.inverse[i, j] = -work.table[i, j] if free else 0.0
        multiply(gain, work.inverse, qux, None)
        for i in range(m):
            gain[i, nx] = work.k[i]

        # V = Qx + Quxᵀ·G + Kᵀ·(Qux + Quu·G), which holds for clamped and damped gains too.
        multiply(slack, quu, gain, qux)
        multiply(value, qux[:, :nx].T, gain, q[:nx, : nx + 1])
        multiply(value, gain[:, :nx].T, slack, value)
        symmetrise(value)
        for i in range(m):
            work.change[0] += work.k[i] * qux[i, nx]
            work.change[1] += 0.5 * work.k[i] * (slack[i, nx] - qux[i, nx])
    return True
