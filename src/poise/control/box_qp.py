"""Minimise ½·kᵀ·H·k + gᵀ·k over a box, by principal pivoting."""

from typing import NamedTuple

import numpy as np

from poise.compiler.linalg import invert_sized
from poise.compiler.primitives import run
from poise.compiler.routine import compiled
from poise.compiler.sized import Writer, padded, sized
from poise.core.arrays import Array


class BoxQP(NamedTuple):
    exchange_kernel: int
    nx: int
    table: Array
    """[N | g | H] and padding, where the slope is g + N·x for some x of `nx` entries."""
    sides: Array
    """Result: −1, 0 or 1 for an entry on its lower bound, free, or on its upper bound."""
    k: Array
    near: Array
    """One number. A bound counts only if `center` has come this share of the way to it from 0."""


def allocate_box_qp(nx: int, m: int) -> BoxQP:
    table = padded(m, nx + 1 + m)
    kernel = sized("the box QP", Writer.exchange, table, offset=nx + 1)
    return BoxQP(kernel, nx, table, np.zeros(m), np.zeros(m), np.array([-np.inf]))


@compiled
def solve_box_qp(work: BoxQP, center: Array, limit: Array) -> bool:
    """Find the minimiser at x = 0 with |center + k| ≤ limit; return False if H is not definite.

    On return the table begins with [∂k/∂x | k]. Each round mends the first entry that is wrong, a
    rule that cannot cycle (Murty's); the cap on rounds is for rounding errors.
    """
    kernel, nx, table, sides, k, near = work
    m, clamped = len(k), 0
    if not invert_sized(kernel, table, nx + 1):
        return False
    for i in range(m):
        sides[i] = 0.0
    for _ in range(10 * m * m):
        wrong, side = -1, 0.0
        for i in range(m - 1, -1, -1):
            # A free row gives the entry itself, and a clamped row the slope against its bound.
            value = table[i, nx]
            for j in range(m if clamped else 0):
                if sides[j] != 0.0:
                    value += table[i, nx + 1 + j] * (sides[j] * limit[j] - center[j])
            if sides[i] == 0.0:
                k[i] = value
                if abs(center[i] + value) > limit[i]:
                    passed = 1.0 if center[i] + value > 0.0 else -1.0
                    if passed * center[i] >= near[0] * limit[i]:
                        wrong, side = i, passed
            else:
                k[i] = sides[i] * limit[i] - center[i]
                if value * sides[i] > 0.0:
                    wrong, side = i, 0.0
        if wrong < 0:
            break
        sides[wrong] = side
        clamped += 1 if side else -1
        if not table[wrong, nx + 1 + wrong] > 0.0:
            return False
        run(kernel, wrong, (table,))
    for i in range(m if clamped else 0):
        for j in range(nx if sides[i] else 0):
            table[i, j] = 0.0
        table[i, nx] = k[i]
    return True
