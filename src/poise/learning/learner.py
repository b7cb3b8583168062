"""What every method of `poise learn` looks like to the code that runs it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from poise.learning.trials import Arena
from poise.tasks.learned import Learned


@dataclass(frozen=True)
class Options:
    """Choices that are no part of the task."""

    device: str = "cpu"
    """Where torch trains."""
    arena: Arena | None = None
    """Where policies are tried, if not in lockstep simulation."""


@dataclass(frozen=True)
class Round:
    """What a learner did between two of its results."""

    seconds: float
    """Of robot time."""
    episodes: int
    distance: float
    angle: float
    """From the goal where the episodes ended, as the judge saw it. Nothing learns from these."""
    note: str = ""
    cost: float | None = None
    """The mean of the episodes' costs, for a method that has one."""


class Learner(ABC):
    @abstractmethod
    def advance(self, seconds: float, random: np.random.Generator) -> Round | None:
        """Learn for a round, in at most `seconds` of robot time. None if no round fits in that."""

    @abstractmethod
    def result(self) -> Learned | None:
        """Return the best that has been learned so far, if anything has."""
