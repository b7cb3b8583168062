"""The Riccati backward pass, which LQR and iLQR share.

With z = [x, 1, u], a step is x' = F·z and costs ½·zᵀ·L·z, so the middle column of F is the
constant term and that of L is the gradient. The cost to go is V = [Vxx | Vx], and the controller
is u = G·[x, 1] with G = [K | k].
"""

from typing import NamedTuple

import numpy as np

from poise.compiler.linalg import symmetrise
from poise.compiler.primitives import run
from poise.compiler.routine import compiled
from poise.compiler.sized import Writer, padded, sized
from poise.control.box_qp import BoxQP, allocate_box_qp, solve_box_qp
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
    expand_kernel: int
    contract_kernel: int
    qp: BoxQP
    scratch: tuple[Array, Array, Array, Array, Array]


def allocate(steps: int, nx: int, m: int) -> Riccati:
    """Return zeroed buffers, and the machine code, for `nx` states and `m` efforts."""
    nz = nx + 1 + m
    shapes = (nx, nz), (nz, nz), (m, nx + 1), (m, m)
    dynamics, costs, gains, curvatures = (np.zeros((steps, *shape)) for shape in shapes)
    final, value, change = np.zeros((nx, nx + 1)), np.zeros((nx, nx + 1)), np.zeros(2)
    to_go, one, slack = padded(nx, nx + 1), padded(1, nz), padded(m, nx + 1)
    one[0, nx] = 1.0
    qp, scratch = allocate_box_qp(nx, m), (to_go, one, padded(nx, nz), padded(m, nz), slack)
    arrays = (dynamics[0], costs[0], gains[0], curvatures[0], qp.table, *scratch)
    expand, contract = (sized("the Riccati step", half, *arrays) for half in (_expand, _contract))
    results = gains, curvatures, value, change
    return Riccati(dynamics, costs, final, *results, expand, contract, qp, scratch)


def _expand(writer: Writer, F: Array, L: Array, *arrays: Array) -> None:
    """Put the efforts' rows of Q = L + Fᵀ·V·F into `q` and into the box QP's table."""
    nx, (_, _, table, to_go, one, carried, q, _) = len(F), arrays
    writer.combine(carried, None, (to_go[:, :nx], F), (to_go[:, nx : nx + 1], one))
    writer.combine(q, L[nx + 1 :], (F[:, nx + 1 :].T, carried))
    writer.combine(table, q)


def _contract(writer: Writer, F: Array, L: Array, *arrays: Array) -> None:
    """Set V = Qx + Quxᵀ·G + Kᵀ·(Qux + Quu·G), which holds for clamped and damped gains too."""
    (nx, nz), (gain, curvature, G, to_go, _, carried, q, slack) = F.shape, arrays
    writer.combine(slack, q, (q[:, nx + 1 : nz], G))
    products = (F[:, :nx].T, carried), (q[:, :nx].T, G), (G[:, :nx].T, slack)
    writer.combine(to_go, L[:nx], *products)
    writer.combine(gain, G)
    writer.combine(curvature, q[:, nx + 1 :])


@compiled
def backward(work: Riccati, us: Array, limit: Array, damping: float) -> bool:
    """Fill the results so that |us + k| ≤ limit; return False if some Quu is not definite.

    `damping` adds that fraction of Quu's diagonal to it, which shortens the step.
    """
    qp, (to_go, _, _, q, slack) = work.qp, work.scratch
    nx, m, slope, bend = len(to_go), len(limit), 0.0, 0.0
    for i in range(nx):
        for j in range(nx + 1):
            to_go[i, j] = work.final[i, j]
    for t in range(len(us) - 1, -1, -1):
        step = (work.dynamics[t], work.costs[t], work.gains[t], work.curvatures[t], qp.table)
        arrays = step + work.scratch
        run(work.expand_kernel, 1, arrays)
        for i in range(m if damping > 0.0 else 0):
            qp.table[i, nx + 1 + i] += damping * (abs(q[i, nx + 1 + i]) + _LEAST_CURVATURE)
        if not solve_box_qp(qp, us[t], limit):
            return False
        run(work.contract_kernel, 1, arrays)
        symmetrise(to_go)
        for i in range(m):
            slope += qp.k[i] * q[i, nx]
            bend += 0.5 * qp.k[i] * (slack[i, nx] - q[i, nx])
    for i in range(nx):
        for j in range(nx + 1):
            work.value[i, j] = to_go[i, j]
    work.change[0], work.change[1] = slope, bend
    return True
