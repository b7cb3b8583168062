"""Motion as one linear model for each step of a repeated episode."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from poise.core.angles import wrapped
from poise.core.arrays import Array, Expression


@dataclass(frozen=True)
class LinearSteps:
    """At step t, x' = x + changes[t] + slopes[t]·[x − xs[t], u − us[t]], where angles wrap."""

    dt: float
    xs: Array
    """(steps, 2n)"""
    us: Array
    """(steps, m)"""
    changes: Array
    """(steps, 2n)"""
    slopes: Array
    """(steps, 2n, 2n + m), which is [A − I | B]."""

    def __len__(self) -> int:
        return len(self.xs)

    def table(self) -> Array:
        """Return a row for each step, as `linear_step` reads it."""
        return np.hstack([self.xs, self.us, self.changes, self.slopes.reshape(len(self), -1)])


def linear_step(
    row: Expression, x: Expression, u: Expression, circular: Array
) -> tuple[Expression, Expression]:
    """Return the state after `x` under one `row` of the table, and its Jacobian in [x, u]."""
    nx, nz = x.numel(), x.numel() + u.numel()
    error = ca.vertcat(wrapped(x - row[:nx], ca.SX(circular), ca.floor), u - row[nx:nz])
    slopes = ca.reshape(row[nz + nx :], nz, nx).T
    return x + row[nz : nz + nx] + slopes @ error, slopes + ca.SX.eye(nz)[:nx, :]
