"""The Rauch-Tung-Striebel smoother: each state from all measurements, the later ones too."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from poise.compiler.linalg import copy, exchange, symmetrise
from poise.compiler.primitives import multiply
from poise.compiler.routine import bind, compiled
from poise.core.arrays import Array, checked
from poise.core.errors import InputError
from poise.estimation.filters import ExtendedKalmanFilter, KalmanFilter


@dataclass(frozen=True)
class Smoothed:
    xs: Array
    covariances: Array


def smooth(
    kalman: KalmanFilter | ExtendedKalmanFilter,
    ys: ArrayLike,
    us: ArrayLike | None = None,
    dt: ArrayLike = 1.0,
) -> Smoothed:
    """Return the belief at each of `ys`, running `kalman` on from its belief about the first.

    `us[k]` acts for `dt`, or `dt[k]`, between `ys[k]` and `ys[k + 1]`. NaN means "not measured".
    """
    if not isinstance(kalman, KalmanFilter | ExtendedKalmanFilter):
        raise InputError("The smoother needs Jacobians. Give it a linear or an extended filter.")
    ys = checked("ys", ys, (-1, -1), finite=False)
    count, size = len(ys), len(kalman.x)
    gaps = max(count - 1, 0)
    us = np.zeros((gaps, 0)) if us is None else checked("us", us, (gaps, -1))
    dts = checked("dt", np.full(gaps, dt) if np.ndim(dt) == 0 else dt, (gaps,))
    filtered = np.zeros((count, size)), np.zeros((count, size, size))
    predicted = np.zeros((gaps, size)), np.zeros((gaps, size, size))
    transitions = np.zeros((gaps, size, size))
    for k, y in enumerate(ys):
        kalman.update(y)
        filtered[0][k], filtered[1][k] = kalman.x, kalman.covariance
        if k < gaps:
            kalman.predict(us[k], dts[k])
            predicted[0][k], predicted[1][k] = kalman.x, kalman.covariance
            transitions[k] = kalman.transition
    scratch = np.zeros((3, size, size))
    bind("the smoother", _sweep_back, filtered, predicted, transitions, scratch)()
    return Smoothed(*filtered)


@compiled
def _sweep_back(
    filtered: tuple[Array, Array],
    predicted: tuple[Array, Array],
    transitions: Array,
    scratch: Array,
) -> int:
    """Turn the filtered beliefs into smoothed ones, with the gain G = P·Fᵀ·(predicted P)⁻¹."""
    xs, covariances = filtered
    table, half, gain = scratch[0], scratch[1], scratch[2]
    size = xs.shape[1]
    for k in range(len(transitions) - 1, -1, -1):
        x_next, covariance_next = predicted[0][k], predicted[1][k]
        copy(table, covariance_next)
        for i in range(size):
            # An entry that the others fix exactly has nothing more to tell.
            if table[i, i] <= 1e-13 * covariance_next[i, i] or not exchange(table, i):
                for j in range(size):
                    table[i, j] = table[j, i] = 0.0
        multiply(half, transitions[k], covariances[k], None)
        multiply(gain, table, half, None)  # Gᵀ
        for i in range(size):
            for j in range(size):
                xs[k, i] += gain[j, i] * (xs[k + 1, j] - x_next[j])
                table[i, j] = covariances[k + 1, i, j] - covariance_next[i, j]
        multiply(half, table, gain, None)
        multiply(covariances[k], gain.T, half, covariances[k])
        symmetrise(covariances[k])
    return 0
