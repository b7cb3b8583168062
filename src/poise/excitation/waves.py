"""Sums of sines, different for each joint, that fade in and out."""

import numpy as np

from poise.core.arrays import Array

_SINES = 8


def draw_frequencies(
    random: np.random.Generator, joints: int, lowest: float, highest: float
) -> Array:
    """Return (joints, sines) frequencies: for each joint, one in each part of the band."""
    places = (np.arange(_SINES) + random.random((joints, _SINES))) / _SINES
    return lowest * (highest / lowest) ** places


def waves(random: np.random.Generator, times: Array, frequencies: Array, sizes: Array) -> Array:
    """Return (times, joints) sums of sines of these `sizes`. Frequencies are in rad/s."""
    phases = random.uniform(0, 2 * np.pi, frequencies.shape)
    return (sizes * np.sin(times[:, None, None] * frequencies + phases)).sum(axis=2)


def fade(times: Array, start: float, end: float, seconds: float) -> Array:
    """Return (times, 1) weights that rise from 0 at `start` in `seconds`, and are 0 from `end`.

    Their first two derivatives are continuous.
    """
    s = np.clip(np.minimum(times - start, end - times) / min(seconds, (end - start) / 2), 0, 1)
    return (s**3 * (10 - 15 * s + 6 * s**2))[:, None]
