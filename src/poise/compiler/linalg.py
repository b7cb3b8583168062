"""Small dense linear algebra for routines."""

from poise.compiler.primitives import run
from poise.compiler.routine import compiled
from poise.core.arrays import Array


@compiled
def copy(out: Array, source: Array) -> None:
    """Copy a contiguous array into another of the same size."""
    target, values = out.flat, source.flat
    for i in range(out.size):
        target[i] = values[i]


@compiled
def symmetrise(matrix: Array) -> None:
    """Average the leading square of `matrix` with its transpose."""
    for i in range(matrix.shape[0]):
        for j in range(i):
            matrix[i, j] = matrix[j, i] = 0.5 * (matrix[i, j] + matrix[j, i])


@compiled
def exchange(table: Array, p: int) -> bool:
    """Swap the roles of x[p] and y[p] in y = table·x; return False if the pivot is not positive.

    Exchanging every row of a square table inverts it, and exchanging a row again undoes it. The
    pivots of a symmetric table are all positive exactly when it is positive definite.
    """
    if not table[p, p] > 0.0:
        return False
    scale = -1.0 / table[p, p]
    table[p, p] = -1.0
    for j in range(table.shape[1]):
        table[p, j] *= scale
    for i in range(table.shape[0]):
        if i != p:
            factor = table[i, p]
            table[i, p] = 0.0
            for j in range(table.shape[1]):
                table[i, j] += factor * table[p, j]
    return True


@compiled
def invert(table: Array) -> bool:
    """Invert the leading square in place; return False if it is not positive definite."""
    definite = True
    for p in range(table.shape[0]):
        definite = definite and exchange(table, p)
    return definite


@compiled
def invert_sized(kernel: int, table: Array, offset: int) -> bool:
    """Do as `invert` does to the square from column `offset` on, by `Writer.exchange`'s code."""
    for p in range(table.shape[0]):
        if not table[p, offset + p] > 0.0:
            return False
        run(kernel, p, (table,))
    return True
