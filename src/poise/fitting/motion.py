"""A log's motion in equal steps, fit for differentiating."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from poise.core.arrays import Array
from poise.fitting.log import Log

STEP = 0.01
"""Seconds. A denser log is smoothed and thinned to about this."""
_GAUSS = 0.5 + np.array([-1.0, 1.0])[:, None, None] / np.sqrt(12)


class Motion:
    """Positions `q` and velocities `v` at `times`, which are `step` apart."""

    def __init__(self, log: Log) -> None:
        gaps = np.diff(log.times)
        # The floor keeps a burst of close stamps from setting the size of the grid.
        period = max(float(gaps[gaps < 1.5 * np.median(gaps)].mean()), float(gaps.mean()) / 4)
        self._log, self._thin = log, max(int(STEP / period + 0.25), 1)
        self._grid = log.times[0] + period * np.arange(int(log.duration / period + 1e-3) + 1)
        self._taps = hann(2 * self._thin - 1)
        self.step = period * self._thin
        self.times = smoothed(self._grid, self._taps, self._thin)
        self.q = self._resampled(log.positions)
        self.v = self._velocities()
        self.noise = noise_of(self.v)
        """The deviation of each velocity's noise."""
        # Noise that passed for motion would say that the joint has no inertia.
        self.v[:, _is_still(self.q, self.v, self.noise)] = 0.0
        self._bulge = self._bulges()

    def efforts(self, delay: float = 0.0) -> Array:
        """Return each step's mean effort, smoothed as the motion is, if efforts act that late."""
        means = self._log.mean_efforts(self._grid - delay)
        taps = np.convolve(self._taps, np.full(self._thin, 1 / self._thin))
        return smoothed(means, taps, self._thin)

    def within(self, first: int, last: int) -> tuple[Array, Array, Array]:
        """Return q, v and a at the two Gauss points of the steps in a range: (2, steps, joints)."""
        q, v, s, h = self.q[first : last + 1], self.v[first : last + 1], _GAUSS, self.step
        bulge, gain = self._bulge[first:last], np.diff(v, axis=0)
        return (
            q[:-1] + s * np.diff(q, axis=0) + h * s * (s - 1) * (gain / 2 + bulge * (1 - 2 * s)),
            v[:-1] + s * gain + 6 * s * (1 - s) * bulge,
            (gain + 6 * (1 - 2 * s) * bulge) / h,
        )

    def _resampled(self, values: Array) -> Array:
        columns = (np.interp(self._grid, self._log.times, column) for column in values.T)
        return np.column_stack([smoothed(column, self._taps, self._thin) for column in columns])

    def _velocities(self) -> Array:
        if len(self.q) < 3:
            return np.zeros_like(self.q)
        # Taking out a sixth of the second difference makes the central one of fourth order.
        sharp = self.q - np.pad(np.diff(self.q, 2, axis=0), ((1, 1), (0, 0)), "edge") / 6
        derived = np.gradient(sharp, self.step, axis=0, edge_order=2)
        if self._log.velocities is None:
            return derived
        measured, noise = self._resampled(self._log.velocities), noise_of(derived)
        # A drive's filter delays its velocities. Good positions then say more.
        apart = np.median(np.abs(measured - derived), axis=0) > 3 * (noise + noise_of(measured))
        precise = (noise < 0.05 * derived.std(axis=0)) & (self.step < 2.5 * STEP)
        return np.where(apart & precise, derived, measured)

    def _bulges(self) -> Array:
        """Return by how much each step's mean velocity exceeds that of its ends.

        Noise in the positions alternates in sign here, and that share is left out.
        """
        bulge = np.diff(self.q, axis=0) / self.step - (self.v[1:] + self.v[:-1]) / 2
        alike = np.sum(bulge[1:] * bulge[:-1], axis=0) / (np.sum(bulge**2, axis=0) + 1e-300)
        return bulge * np.clip(0.6 + 2 * alike, 0, 1) * self.v.any(axis=0)


def hann(count: int) -> Array:
    """Return `count` positive weights that sum to one."""
    taps = np.hanning(count + 2)[1:-1]
    return taps / taps.sum()


def smoothed(values: Array, taps: Array, hop: int) -> Array:
    """Return the weighted sums over whole windows of the first axis, one every `hop` rows."""
    if len(values) < len(taps):
        return values[:0]
    windows = sliding_window_view(values.reshape(len(values), -1), len(taps), axis=0)[::hop]
    return np.einsum("wct,t->wc", windows, taps).reshape(-1, *values.shape[1:])


def noise_of(values: Array) -> Array:
    """Return the deviation of white noise on each smooth column, from third differences."""
    if len(values) < 4:
        return np.zeros(values.shape[1])
    return np.median(np.abs(np.diff(values, 3, axis=0)), axis=0) / (0.6745 * np.sqrt(20))


def _is_still(q: Array, v: Array, noise: Array) -> NDArray[np.bool_]:
    """Return for each joint whether its position and its velocity hold nothing but noise."""
    if len(q) < 4:
        return np.zeros(q.shape[1], dtype=bool)
    return (np.mean(v**2, axis=0) < 4 * noise**2) & (q.std(axis=0) <= 2 * noise_of(q) + 1e-4)
