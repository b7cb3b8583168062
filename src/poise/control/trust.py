"""One step of trajectory optimisation within a bound on the KL divergence from a controller.

In the notation of `riccati`, with z = [x, 1, u], a controller is u ~ N(G·[x, 1], Σ). The one that
minimises E[cost] + η·KL(new ‖ old) is the maximum-entropy LQR of cost/η − log p_old(u | x), and
the dual variable η is searched for in log space.
"""

import math
from typing import NamedTuple

import numpy as np

from poise.compiler.linalg import copy, exchange, symmetrise
from poise.compiler.primitives import multiply
from poise.compiler.routine import bind, compiled
from poise.control.dual import TOLERANCE, search_dual
from poise.control.riccati import Riccati, allocate, backward
from poise.core.arrays import Array
from poise.core.errors import InputError

_ETA, _DIVERGENCE, _COST, _KEEPS_NOISE = range(4)


class LinearGaussian(NamedTuple):
    gains: Array
    """G, (steps, m, nx + 1)"""
    covariances: Array
    """Σ, (steps, m, m)"""


class LocalProblem(NamedTuple):
    """x' ~ N(F·z, S), at the cost ½·zᵀ·L·z a step, with L symmetric."""

    dynamics: Array
    """F, (steps, nx, nz)"""
    noise: Array
    """S, (steps, nx, nx)"""
    costs: Array
    """L, (steps, nz, nz)"""
    final: Array
    """The last state's L, over [x, 1]."""
    start: Array
    """The mean of [x, 1]·[x, 1]ᵀ at the first step."""


class Improvement(NamedTuple):
    controller: LinearGaussian
    divergence: float
    """Of the whole trajectory, in nats."""
    eta: float
    cost: float
    old_cost: float
    """Both are expected under the problem's dynamics."""


def improve(
    problem: LocalProblem,
    old: LinearGaussian,
    bound: float,
    eta: float = 1.0,
    *,
    keep_noise: bool = False,
) -> Improvement:
    """Return the best controller whose trajectories are within `bound` nats of those of `old`.

    The search begins at `eta`. Raising `bound` trusts the dynamics further from their data. To
    `keep_noise` is to spend all of it on the means.
    """
    steps, nx, nz = problem.dynamics.shape
    riccati, m = allocate(steps, nx, nz - nx - 1), nz - nx - 1
    problem = LocalProblem(*(np.ascontiguousarray(array, np.float64) for array in problem))
    new = LinearGaussian(riccati.gains, np.array(old.covariances, np.float64))
    riccati.dynamics[:], riccati.gains[:] = problem.dynamics, old.gains
    scratch = (steps, nz, nz), (steps,), (nz, nz), (nz, nx + 1), (nx, nz), (m, nz), (m, nz), (m, m)
    work = _Work(np.zeros((steps, m)), np.full(m, np.inf), *map(np.zeros, (*scratch, (4,))))
    work.report[_KEEPS_NOISE] = keep_noise
    arguments = problem, new, riccati, work
    if not bind("the old controller's cost", _begin, *arguments)():
        raise InputError("The controller or its dynamics are not finite, or it has no noise.")
    old_cost, attempt = float(work.report[_COST]), bind("the bounded step", _attempt, *arguments)

    best = Improvement(old, 0.0, eta, old_cost, old_cost)

    def divergence_at(eta: float) -> float:
        nonlocal best
        work.report[_ETA] = eta
        # Where Quu is not definite, η must rise as it must for too long a step.
        divergence = float(work.report[_DIVERGENCE]) if attempt() else math.inf
        if divergence <= (1 + TOLERANCE) * bound:
            controller = LinearGaussian(new.gains.copy(), new.covariances.copy())
            best = Improvement(controller, divergence, eta, float(work.report[_COST]), old_cost)
        return divergence

    search_dual(divergence_at, bound, eta)
    return best


class _Work(NamedTuple):
    us: Array
    limit: Array
    surprises: Array
    """At each step, the matrix for which ½·zᵀ·matrix·z is the exponent in −log p_old."""
    volumes: Array
    """log det Σ of the old controller."""
    moments: Array
    half: Array
    moved: Array
    error: Array
    weighted: Array
    table: Array
    report: Array


@compiled
def _begin(problem: LocalProblem, old: LinearGaussian, riccati: Riccati, work: _Work) -> int:
    """Note the density and the cost of `old`; return 0 if they are not finite."""
    (m, size), error = old.gains.shape[1:], work.error
    for t in range(len(old.gains)):
        copy(work.table, old.covariances[t])
        work.volumes[t] = _invert(work.table)
        for i in range(m):
            for j in range(size + m):
                error[i, j] = -old.gains[t, i, j] if j < size else 1.0 * (j - size == i)
        multiply(work.weighted, work.table, error, None)
        multiply(work.surprises[t], error.T, work.weighted, None)
    work.report[_DIVERGENCE] = 0.0
    return _expect(problem, old, work)


@compiled
def _attempt(problem: LocalProblem, new: LinearGaussian, riccati: Riccati, work: _Work) -> int:
    """Fill `new` and the report for the report's η; return 0 if there is no such controller."""
    share, (m, size) = 1.0 / work.report[_ETA], new.gains.shape[1:]
    costs, own, surprises = riccati.costs.flat, problem.costs.flat, work.surprises.flat
    for i in range(riccati.costs.size):
        costs[i] = share * own[i] + surprises[i]
    for i in range(size - 1):
        for j in range(size):
            riccati.final[i, j] = share * problem.final[i, j]
    if not backward(riccati, work.us, work.limit, 0.0):
        return 0
    work.report[_DIVERGENCE] = 0.0
    for t in range(len(new.gains)):
        if work.report[_KEEPS_NOISE]:
            work.report[_DIVERGENCE] -= 0.5 * m
            continue
        copy(new.covariances[t], riccati.curvatures[t])
        symmetrise(new.covariances[t])
        work.report[_DIVERGENCE] += 0.5 * (work.volumes[t] + _invert(new.covariances[t]) - m)
    return _expect(problem, new, work)


@compiled
def _expect(problem: LocalProblem, law: LinearGaussian, work: _Work) -> int:
    """Carry the moments of z forward. Report the cost, and add the mean exponent of p_old."""
    moments, size = work.moments, len(problem.start)
    nx, total, exponent = size - 1, 0.0, 0.0
    for i in range(size):
        for j in range(size):
            moments[i, j] = problem.start[i, j]
    for t in range(len(law.gains)):
        gain, dynamics = law.gains[t], problem.dynamics[t]
        multiply(moments[size:, :size], gain, moments[:size, :size], None)
        for i in range(size):
            for j in range(size, len(moments)):
                moments[i, j] = moments[j, i]
        multiply(moments[size:, size:], gain, moments[:size, size:], law.covariances[t])
        for i in range(len(moments)):
            for j in range(len(moments)):
                total += problem.costs[t, i, j] * moments[i, j]
                exponent += work.surprises[t, i, j] * moments[i, j]
        multiply(work.moved, dynamics, moments, None)
        for i in range(len(moments)):
            for j in range(nx):
                work.half[i, j] = work.moved[j, i]
        multiply(moments[:nx, :nx], dynamics, work.half[:, :nx], problem.noise[t])
        for i in range(nx):
            moments[i, nx] = moments[nx, i] = work.moved[i, nx]
    for i in range(size):
        for j in range(size):
            total += problem.final[i, j] * moments[i, j]
    work.report[_COST] = 0.5 * total
    work.report[_DIVERGENCE] += 0.5 * exponent
    return int(math.isfinite(total + work.report[_DIVERGENCE]))


@compiled
def _invert(table: Array) -> float:
    """Invert `table` in place, and return its log determinant: NaN unless it is definite."""
    volume = 0.0
    for p in range(len(table)):
        volume += math.log(table[p, p]) if table[p, p] > 0.0 else math.nan
        exchange(table, p)
    return volume
