"""Bayesian linear regression at every step at once: a Gaussian of rows [z, y], conditioned on z.

With N samples of mean m and scatter D, and a normal-inverse-Wishart prior of mean μ and covariance
Φ that is worth one sample, the covariance is Σ = (D + Φ + N/(N+1)·(m − μ)(m − μ)ᵀ) / (N + 1).
The Gaussian is centred on m, so that each line passes through its own step's samples.
"""

import math
from typing import NamedTuple

import numpy as np

from poise.compiler.linalg import invert
from poise.compiler.primitives import multiply
from poise.compiler.routine import bind, compiled
from poise.core.angles import wrapped
from poise.core.arrays import Array
from poise.core.errors import InputError

RIDGE = 1e-7
"""The share by which the diagonal grows, so that entries that move as one can be told apart."""
FLOOR = 1e-7
"""No entry's deviation is taken to be less than this share of its scale."""
# Inputs are eliminated this many at a time, which leaves most of the work to matrix products.
_BLOCK = 4


class Prior(NamedTuple):
    """What a global model says of the rows at each step."""

    means: Array
    """(steps, entries)"""
    covariances: Array
    """(steps, entries, entries)"""


class Conditional(NamedTuple):
    """At step t, y ~ N(ȳ + slopes[t]·(z − z̄), covariances[t]), where [z̄, ȳ] = means[t]."""

    means: Array
    slopes: Array
    covariances: Array
    spreads: Array
    """The covariance of z."""


def condition(rows: Array, inputs: int, prior: Prior, scale: Array) -> Conditional:
    """Return each step's regression of the other entries of `rows` on their first `inputs`.

    `rows` is (steps, samples, entries), and no angle wraps among one step's samples: see
    `gathered`. `scale` is each entry's `scale_of`. A constant input gets the prior's slope, or 0.
    """
    steps, samples, size = rows.shape
    outputs = size - inputs
    shapes = (size,), (outputs, inputs), (outputs, outputs), (inputs, inputs)
    result = Conditional(*(np.empty((steps, *shape)) for shape in shapes))
    scratch = (samples + 1, size), (size, size), (_BLOCK, _BLOCK), (_BLOCK, size)
    work = _Work(*map(np.empty, scratch))
    rows, floor, *moments = (
        np.ascontiguousarray(array, np.float64) for array in (rows, (FLOOR * scale) ** 2, *prior)
    )
    if step := bind("the regression", _condition, rows, Prior(*moments), floor, result, work)():
        raise InputError(f"The samples or the prior of step {step - 1} are not finite.")
    return result


def gathered(rows: Array, circular: Array) -> Array:
    """Return `rows` with each step's angles moved by whole turns to be near its first sample's."""
    return rows[:, :1] + wrapped(rows - rows[:, :1], circular, np.floor)


def scale_of(rows: Array) -> Array:
    """Return each entry's deviation over all `rows`, or 1 if it is constant."""
    flat = rows.reshape(-1, rows.shape[-1])
    deviation = flat.std(axis=0)
    return np.where(deviation > 1e-9 * np.abs(flat.mean(axis=0)), deviation, 1.0)


class _Work(NamedTuple):
    deviations: Array
    table: Array
    pivot: Array
    panel: Array


@compiled
def _condition(rows: Array, prior: Prior, floor: Array, result: Conditional, work: _Work) -> int:
    """Return 0, or one more than the step at which Σ is not definite."""
    steps, samples, size = rows.shape
    inputs, deviations, table = result.spreads.shape[1], work.deviations, work.table
    share, pull = 1.0 / (samples + 1), math.sqrt(samples / (samples + 1))
    for t in range(steps):
        for j in range(size):
            total = 0.0
            for i in range(samples):
                total += rows[t, i, j]
            result.means[t, j] = mean = total / samples
            for i in range(samples):
                deviations[i, j] = rows[t, i, j] - mean
            deviations[samples, j] = pull * (mean - prior.means[t, j])
        multiply(table, deviations.T, deviations, prior.covariances[t])
        for j in range(size):
            table[j, j] += RIDGE * table[j, j] + floor[j] / share
        for i in range(inputs):
            for j in range(inputs):
                result.spreads[t, i, j] = share * table[i, j]
        if not _eliminate(work, inputs):
            return t + 1
        for i in range(size - inputs):
            for j in range(inputs):
                result.slopes[t, i, j] = table[j, inputs + i]
            for j in range(i + 1):
                covariance = share * table[inputs + j, inputs + i]
                result.covariances[t, i, j] = result.covariances[t, j, i] = covariance
    return 0


@compiled
def _eliminate(work: _Work, inputs: int) -> bool:
    """Leave Σzz⁻¹·Σzy above Σyy − Σyz·Σzz⁻¹·Σzy in the table's last columns, by Gauss-Jordan."""
    table, size = work.table, len(work.table)
    for first in range(0, inputs, _BLOCK):
        end = min(first + _BLOCK, inputs)
        width = end - first
        pivot, panel = work.pivot[:width, :width], work.panel[:width, : size - end]
        for i in range(width):
            for j in range(width):
                pivot[i, j] = table[first + i, first + j]
        if not invert(pivot):
            return False
        for i in range(width):
            for j in range(width):
                pivot[i, j] = -pivot[i, j]
        multiply(panel, pivot, table[first:end, end:], None)
        multiply(table[:, end:], table[:, first:end], panel, table[:, end:])
        for i in range(width):
            for j in range(size - end):
                table[first + i, end + j] = -panel[i, j]
    return True
