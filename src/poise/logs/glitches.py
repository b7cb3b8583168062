"""Finds the positions that a sensor or a driver got wrong for a moment."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from poise.core.arrays import Array

_LONGEST = 3
"""Readings in a row."""
# A glitch is off by this many of the steps around it, and by these radians or metres besides.
_STEPS, _LEAST = 10, 0.02


def glitches(positions: Array) -> NDArray[np.intp]:
    """Return the places of readings that leap away from those on both sides of them."""
    steps, reach = np.abs(np.diff(positions)), 3 * _LONGEST
    if len(steps) < 4 * reach:
        return np.zeros(0, dtype=np.intp)
    bar = _LEAST + _STEPS * np.quantile(steps[:: len(steps) // 9973 + 1], 0.9)
    leaps = np.flatnonzero(steps > bar / 2)
    near = np.unique(np.clip(leaps[:, None] + np.arange(1 - _LONGEST, _LONGEST + 1), 0, len(steps)))
    around = sliding_window_view(np.pad(positions, reach, "reflect"), 2 * reach + 1)[near]
    usual = np.median(around[:, reach - _LONGEST : reach + _LONGEST + 1], axis=1)
    pace = np.median(np.abs(np.diff(around)), axis=1)
    return near[np.abs(positions[near] - usual) > np.maximum(bar, _STEPS * pace)]
