"""Minimise ½·kᵀ·H·k + gᵀ·k over a box, by principal pivoting."""

from poise.compiler.linalg import exchange, invert
from poise.compiler.routine import compiled
from poise.core.arrays import Array


@compiled
def solve_box_qp(table: Array, center: Array, limit: Array, sides: Array, k: Array) -> bool:
    """Set `k` to the minimiser with |center + k| ≤ limit; return False if H is not definite.

    `table` holds [H | g] on entry. On return `sides` is −1, 0 or 1 for an entry on its lower
    bound, free, or on its upper bound, and the free rows and columns of `table` hold the inverse
    of H's free block. Each round mends the first entry that is wrong, a rule that cannot cycle
    (Murty's); the cap on rounds is for rounding errors.
    """
    m = len(k)
    if not invert(table):
        return False
    for i in range(m):
        sides[i] = 0.0
    for _ in range(10 * m * m):
        wrong, side = -1, 0.0
        for i in range(m - 1, -1, -1):
            # A free row gives the entry itself, and a clamped row the slope against its bound.
            value = table[i, m]
            for j in range(m):
                if sides[j] != 0.0:
                    value += table[i, j] * (sides[j] * limit[j] - center[j])
            if sides[i] == 0.0:
                k[i] = value
                if abs(center[i] + value) > limit[i]:
                    wrong, side = i, 1.0 if center[i] + value > 0.0 else -1.0
            else:
                k[i] = sides[i] * limit[i] - center[i]
                if value * sides[i] > 0.0:
                    wrong, side = i, 0.0
        if wrong < 0:
            break
        sides[wrong] = side
        if not exchange(table, wrong):
            return False
    return True
