"""What the examination has found out, and the pose that follows from it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from poise.commissioning.pulses import Response
from poise.core.arrays import Array
from poise.tasks.task import Task


class Anchor(NamedTuple):
    """A reading at which a joint's true position is known."""

    reading: float
    true: float
    tolerance: float
    why: str


class Weight(NamedTuple):
    reading: Array
    effort: Array
    """What held the driven joints there."""


@dataclass
class Evidence:
    """Keyed by the moving joints' indices. Readings are as the task's map gives them."""

    task: Task
    anchors: dict[int, Anchor] = field(default_factory=dict)
    signs: dict[int, float] = field(default_factory=dict)
    """The user's word: −1 if the joint went the other way than its reading."""
    scales: dict[int, float] = field(default_factory=dict)
    """The user's word: how far it went, for each unit of its reading."""
    responses: dict[int, Response] = field(default_factory=dict)
    weight: Weight | None = None

    def offset(self, j: int) -> float:
        """Return what the joint reads where its shaft reads zero."""
        hardware, name = self.task.settings.hardware, self.task.robot.joint_names[j]
        if hardware is None or (actuator := hardware.actuators.get(name)) is None:
            return 0.0
        return actuator.offset if actuator.home is None else actuator.home

    def pose(self, reading: Array, factors: Array | None = None) -> Array:
        """Return the true positions, if joints go `factors` times as far as they read."""
        pose = reading.copy()
        for j, factor in enumerate(np.ones(len(reading)) if factors is None else factors):
            at, true = self.anchors[j][:2] if j in self.anchors else [self.offset(j)] * 2
            pose[j] = true + factor * (reading[j] - at)
        return pose

    def shift(self, j: int, factor: float) -> float:
        """Return what to add to the offset of a joint with that factor; 0 if it is near enough."""
        if (anchor := self.anchors.get(j)) is None:
            return 0.0
        offset, error = self.offset(j), np.zeros(self.task.robot.n)
        error[j] = anchor.true - offset - factor * (anchor.reading - offset)
        shift = float(self.task.robot.difference(error, 0 * error)[j])
        return shift if abs(shift) > anchor.tolerance else 0.0
