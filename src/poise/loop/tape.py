"""Collects the loop's measurements and applied efforts into a log."""

import math
from collections import deque
from itertools import islice, takewhile

import numpy as np

from poise.core.arrays import Array
from poise.core.messages import Applied, Measurement, Message
from poise.estimation.readings import Readings
from poise.fitting.log import Log, aligned
from poise.tasks.task import Task


class Tape:
    """Keeps the last `seconds` of what a learner may see. A jump of the clock empties it."""

    def __init__(self, task: Task, seconds: float = math.inf) -> None:
        self._robot, self._sensors, self._seconds = task.robot, task.settings.sensors, seconds
        self._readings = Readings(task.robot.joint_names, jump=2.5 / task.rate)
        self._rows: deque[tuple[float, Array]] = deque()
        self._efforts: deque[Applied] = deque()

    def add(self, message: Message) -> None:
        """Keep a measurement or an applied effort, and ignore any other message."""
        rows, efforts = self._rows, self._efforts
        if isinstance(message, Applied) and not len(message.effort):
            efforts.clear()
        elif isinstance(message, Applied):
            while efforts and efforts[-1].stamp >= message.stamp:
                efforts.pop()
            efforts.append(message)
            while len(efforts) > 1 and efforts[1].stamp < message.stamp - self._seconds:
                efforts.popleft()
        elif isinstance(message, Measurement) and (reading := self._readings.read(message)):
            if reading.jumped:
                rows.clear()
                efforts.clear()
            rows.append((message.stamp - self._sensors.delay, reading.values))
            while rows[0][0] < rows[-1][0] - self._seconds:
                rows.popleft()

    @property
    def end(self) -> float:
        """The instant that the last measurement describes."""
        return self._rows[-1][0] if self._rows else -math.inf

    def log(self, start: float = -math.inf) -> Log | None:
        """Return what has happened since the robot was let go and `start`, or None if nothing."""
        rows = list(takewhile(lambda row: row[0] >= start, reversed(self._rows)))[::-1]
        if not (rows and self._efforts):
            return None
        later = sum(1 for _ in takewhile(lambda each: each.stamp > start, reversed(self._efforts)))
        acting = list(islice(reversed(self._efforts), later + 1))[::-1]
        times, values = (np.array(column) for column in zip(*rows, strict=True))
        order = np.argsort(times, kind="stable")
        q, v = values[order, 0], values[order, 1] if self._sensors.velocity else None
        stamps = np.array([applied.stamp for applied in acting])
        efforts = np.array([applied.effort for applied in acting])
        return aligned(self._robot, times[order], q, v, stamps, efforts)
