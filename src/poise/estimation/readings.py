"""Measurements as they arrive, sorted into the robot's joint order."""

import math
from typing import NamedTuple

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.messages import Measurement


class Reading(NamedTuple):
    values: Array
    """Rows of position, velocity and effort. NaN where a joint has no new value."""
    jumped: bool
    """Whether the clock has gone back, as when a recording loops."""


class Readings:
    """Matches joints by name in every message, and keeps the age of each."""

    def __init__(self, names: list[str], jump: float) -> None:
        """A stamp more than `jump` seconds before a joint's last is a new clock, not a late one."""
        self._indices, self._jump = {name: i for i, name in enumerate(names)}, jump
        self._stamps = np.full(len(names), -math.inf)
        self._names: tuple[str, ...] | None = None
        self._sources = self._targets = np.zeros(0, dtype=np.intp)
        self._blank = np.full((3, len(names)), np.nan)
        self.measured_at = np.full(len(names), -math.inf)
        """The stamp of each joint's last position."""
        self.dropped = 0
        """Messages that were dropped, wholly or in part, for a repeated, late or bad stamp."""

    def read(self, measurement: Measurement) -> Reading | None:
        """Return what is new in `measurement`, or None if nothing is."""
        if measurement.names != self._names:
            self._names, known = measurement.names, self._indices
            ours = [i for i, name in enumerate(measurement.names) if name in known]
            self._sources = np.array(ours, dtype=np.intp)
            self._targets = np.array([known[self._names[i]] for i in ours], dtype=np.intp)
        sources, targets, stamp = self._sources, self._targets, measurement.stamp
        fields = (measurement.position, measurement.velocity, measurement.effort)
        if not {*map(len, fields)} <= {0, len(measurement.names)}:
            raise InputError("A measurement's arrays must be empty, or as long as its names.")
        if not len(targets):
            return None
        newest = max(self._stamps[targets].tolist())
        jumped = math.isfinite(stamp) and stamp < newest - self._jump
        if jumped:
            self._stamps[:] = self.measured_at[:] = -math.inf
        elif not newest < stamp < math.inf:
            self.dropped += 1
            new = self._stamps[targets] < stamp
            if not new.any() or stamp == math.inf:
                return None
            sources, targets = sources[new], targets[new]
        values = self._blank.copy()
        for i, field in enumerate(fields):
            if len(field):
                values[i][targets] = field[sources]
        self._stamps[targets] = stamp
        self.measured_at[np.isfinite(values[0])] = stamp
        return Reading(values, jumped)
