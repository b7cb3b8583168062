"""What really happened at the emulated motors."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from poise.core.arrays import Array


class Sample(NamedTuple):
    """One instant. The efforts hold until the next."""

    time: float
    """As given to `Emulator.step`: in real time, `time.monotonic()`."""
    effort: list[float]
    """What each motor gives its joint, before any limit, and without gravity that it adds."""
    enabled: list[bool]
    x: list[float]
    """The true [q, v]."""
    faulty: bool
    """Whether any fault is injected."""

    def line(self) -> str:
        return json.dumps(self._asdict()) + "\n"


@dataclass(frozen=True)
class Log:
    """The fields of `Sample`, with time as the first axis."""

    time: Array
    effort: Array
    enabled: Array
    x: Array
    faulty: Array

    @classmethod
    def of(cls, samples: Iterable[Sample]) -> "Log":
        rows = list(samples)
        return cls(*(np.array([row[i] for row in rows]) for i in range(len(Sample._fields))))

    @classmethod
    def read(cls, path: Path) -> "Log":
        """Return what `poise emulate --log` has written so far."""
        *lines, _unfinished = path.read_text(encoding="utf-8").split("\n")
        return cls.of(Sample(**json.loads(line)) for line in lines)
