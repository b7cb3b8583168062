"""What a report keeps of a stream of samples. Its size does not grow with their number."""

import numpy as np
from numpy.typing import ArrayLike

from poise.core.arrays import Array

_STRETCHES, _BATCH = 800, 1024


class Track:
    """Columns of numbers over time, thinned to each stretch's least and greatest, so peaks stay.

    A stretch lasts one `period` at first, and doubles whenever the time outgrows them all.
    """

    def __init__(self, columns: int, period: float) -> None:
        self._period = self._width = period
        self._low, self._high = np.full((2, _STRETCHES, columns), np.nan)
        self._sums, self._counts = np.zeros((2, columns))
        self._times: list[float] = []
        self._rows: list[ArrayLike] = []

    def add(self, t: float, row: ArrayLike) -> None:
        """Note the values at `t` seconds from the start. NaN stands for none."""
        self._times.append(t)
        self._rows.append(row)
        if len(self._rows) == _BATCH:
            self._condense()

    def line(self, column: int) -> tuple[Array, Array]:
        """Return times and values to draw: both extremes of each stretch that has any sample."""
        self._condense()
        used = np.flatnonzero(np.isfinite(self._low).any(axis=1))
        pairs = np.stack([self._low[used, column], self._high[used, column]], axis=1)
        falling = np.diff(pairs[:, 0], prepend=pairs[:1, 0]) < 0
        pairs[falling] = pairs[falling, ::-1]
        starts = used[:, None] * self._width + [0, self._width - self._period]
        return starts.ravel(), pairs.ravel()

    @property
    def peak(self) -> Array:
        """Each column's greatest magnitude, or NaN."""
        self._condense()
        return np.fmax.reduce(np.fmax(-self._low, self._high))

    @property
    def usual(self) -> Array:
        """Each column's mean magnitude, or 0."""
        self._condense()
        return self._sums / np.maximum(self._counts, 1)

    def _condense(self) -> None:
        if not self._rows:
            return
        times = np.maximum(self._times, 0.0) + self._period / 2
        rows = np.array(self._rows, dtype=np.float64).reshape(len(times), -1)
        self._times, self._rows = [], []
        rows[~np.isfinite(rows)] = np.nan
        while times.max() / self._width >= _STRETCHES:
            self._width *= 2
            for table, extreme in ((self._low, np.fmin), (self._high, np.fmax)):
                table[: _STRETCHES // 2] = extreme(table[::2], table[1::2])
                table[_STRETCHES // 2 :] = np.nan
        stretches = (times / self._width).astype(int)
        np.fmin.at(self._low, stretches, rows)
        np.fmax.at(self._high, stretches, rows)
        self._sums += np.nansum(np.abs(rows), axis=0)
        self._counts += np.isfinite(rows).sum(axis=0)


class Spells:
    """For each column, how often a condition held, and when it did so first and last."""

    def __init__(self, columns: int = 1) -> None:
        self.count, self.first, self.last = np.zeros((3, columns))
        self._samples = 0

    def add(self, t: float, holds: ArrayLike) -> None:
        self._samples += 1
        if np.any(holds):
            self.first[np.logical_and(holds, self.count == 0)] = t
            np.copyto(self.last, t, where=np.asarray(holds))
            self.count += np.asarray(holds)

    @property
    def share(self) -> Array:
        return self.count / max(self._samples, 1)
