"""Undoes the wrapping of an encoder."""

import math

import numpy as np

from poise.core.arrays import Array

_TURN = 2 * math.pi
# Radians by which noise or a wrong zero may carry a reading past a turn or a limit.
_SLACK = 0.3


def unwrapped(angles: Array, lower: float, upper: float) -> Array:
    """Return `angles` without jumps of whole turns, in the turn that the limits allow.

    Numbers that are not radians, such as degrees, are left for the fit to recognise.
    """
    steps = np.diff(angles)
    if len(steps) and np.abs(steps).max() > math.pi:
        turns = np.round(steps / _TURN)
        if np.ptp(angles) < _TURN + _SLACK or np.abs(steps - turns * _TURN).max() < 1:
            angles = angles - _TURN * np.r_[0, np.cumsum(turns)]
    if len(steps) and math.isfinite(upper - lower):
        fewest = math.ceil((lower - _SLACK - angles.min()) / _TURN)
        most = math.floor((upper + _SLACK - angles.max()) / _TURN)
        if fewest <= most and not fewest <= 0 <= most:
            return angles + _TURN * min(fewest, most, key=abs)
    return angles
