"""The steps of a Kalman filter, as routines.

A step leaves the belief as it was unless its whole result is finite. Transition matrices are kept
transposed, as Fᵀ, because the right factor of a product must have contiguous rows.
"""

import math
from typing import NamedTuple

import numpy as np

from poise.compiler.linalg import copy, invert_sized, symmetrise
from poise.compiler.primitives import multiply, run
from poise.compiler.routine import compiled
from poise.core.angles import wrapped
from poise.core.arrays import Array


class Belief(NamedTuple):
    x: Array
    covariance: Array


class Transition(NamedTuple):
    """The predicted mean, Fᵀ and Q of one step, and scratch space."""

    x: Array
    transposed: Array
    noise: Array
    half: Array
    covariance: Array


class Correction(NamedTuple):
    """A measurement y = H·x + noise, and scratch space."""

    y: Array
    transposed: Array
    """Hᵀ"""
    noise: Array
    circular: Array
    gate: Array
    surprised: Array
    """1 for each channel whose last reading was outside the gate."""
    innovation: Array
    surprise: Array
    """Result: the mean of the squared innovations over their variances."""
    exchange_kernel: int
    spread: Array
    cross: Array
    gain: Array
    keep: Array
    half: Array
    result: Belief


@compiled
def propagate(belief: Belief, step: Transition) -> int:
    """Move the belief to `step.x` with P = F·P·Fᵀ + Q; return 0 if that is not finite."""
    multiply(step.half, belief.covariance, step.transposed, None)
    multiply(step.covariance, step.transposed.T, step.half, step.noise)
    return _commit(belief, Belief(step.x, step.covariance))


@compiled
def propagate_linear(belief: Belief, step: Transition, b: Array, u: Array) -> int:
    """Take one step of x' = F·x + B·u."""
    for i in range(len(step.x)):
        step.x[i] = 0.0
        for j in range(len(step.x)):
            step.x[i] += step.transposed[j, i] * belief.x[j]
        for j in range(len(u)):
            step.x[i] += b[i, j] * u[j]
    return propagate(belief, step)


@compiled
def propagate_through(
    belief: Belief,
    step: Transition,
    kernel: int,
    u: Array,
    timing: Array,
    parameters: Array,
    whole: Array,
) -> int:
    """Take `timing[1]` steps of `timing[0]` seconds, and leave their joint Fᵀ in `whole`."""
    for i in range(int(timing[1])):
        run(kernel, 1, (belief.x, u, timing, parameters, step.x, step.transposed, step.noise))
        if not propagate(belief, step):
            return 0
        if i > 0:
            multiply(step.half, whole, step.transposed, None)
        copy(whole, step.half if i > 0 else step.transposed)
    return 1


@compiled
def correct(belief: Belief, sensor: Correction) -> int:
    """Condition the belief on the finite entries of y; return how many the gate held back.

    An entry more than `gate` standard deviations from its prediction is held back once. If the
    next is as far off, the system has really changed, and it is taken.
    """
    x, covariance = belief
    spread, gain, size, gated = sensor.spread, sensor.gain, len(sensor.y), 0
    surprise, measured = 0.0, 0
    multiply(sensor.cross, sensor.transposed.T, covariance, None)
    multiply(spread, sensor.cross, sensor.transposed, sensor.noise)
    for i in range(size):
        error = sensor.y[i]
        for j in range(len(x)):
            error -= sensor.transposed[j, i] * x[j]
        error = wrapped(error, sensor.circular[i], np.floor)
        used = math.isfinite(error)
        if used:
            surprise, measured = surprise + error**2 / spread[i, i], measured + 1
            surprising = error**2 > sensor.gate[0] ** 2 * spread[i, i]
            used = not surprising or sensor.surprised[i] == 1.0
            sensor.surprised[i] = surprising
            gated += not used
        sensor.innovation[i] = error if used else 0.0
        if not used:
            for j in range(size):
                spread[i, j] = spread[j, i] = i == j
            for j in range(len(x)):
                sensor.cross[i, j] = 0.0
    sensor.surprise[0] = surprise / max(measured, 1)
    if not invert_sized(sensor.exchange_kernel, spread, 0):
        return gated
    multiply(gain, spread, sensor.cross, None)  # Kᵀ

    # Joseph's form, (I − K·H)·P·(I − K·H)ᵀ + K·R·Kᵀ, stays definite whatever rounding does to K.
    result, keep = sensor.result, sensor.keep
    multiply(keep, sensor.transposed, gain, None)
    for i in range(len(x)):
        result.x[i] = x[i]
        for j in range(size):
            result.x[i] += gain[j, i] * sensor.innovation[j]
        for j in range(len(x)):
            keep[i, j] = (i == j) - keep[i, j]
    multiply(sensor.half, covariance, keep, None)
    multiply(result.covariance, keep.T, sensor.half, None)
    multiply(sensor.cross, sensor.noise, gain, None)
    multiply(result.covariance, gain.T, sensor.cross, result.covariance)
    _commit(belief, result)
    return gated


@compiled
def _commit(belief: Belief, result: Belief) -> int:
    total = 0.0
    for i in range(len(result.x)):
        total += result.x[i] + result.covariance[i, i]
    if not math.isfinite(total):
        return 0
    symmetrise(result.covariance)
    copy(belief.x, result.x)
    copy(belief.covariance, result.covariance)
    return 1
