"""What every method of `poise learn` looks like to the code that runs it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from poise.learning.state import Stateful
from poise.learning.trials import Arena
from poise.learning.workers import Workers
from poise.tasks.learned import Learned


@dataclass(frozen=True)
class Options:
    """Choices that are no part of the task."""

    device: str = "cpu"
    """Where torch trains."""
    policy: str = "gaussian"
    """The kind that direct search learns."""
    plain: bool = False
    """Whether REINFORCE does without a baseline and the reward to go."""
    workers: Workers | None = None
    """Where simulated trials run, if not in this process."""
    arena: Arena | None = None
    """Where policies are tried, if not in lockstep simulation."""
    teacher: str | None = None
    """With "planner", `gps` learns from the model's plans."""
    learned: Path | None = None
    """A folder with the model to use in place of the URDF's."""
    demos: tuple[Path, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    """Where the demonstrations' quantities are, as `read_logs` takes them."""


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
    done: float | None = None
    """The share of its work that is done, for a method that takes no robot time."""


class Learner(Stateful, ABC):
    """To be resumed, a learner names in `kept` the attributes that change between rounds."""

    def least_seconds(self) -> float | None:
        """Return the robot time that must be left for the next round to begin, if it is known."""
        return None

    @abstractmethod
    def advance(self, seconds: float, random: np.random.Generator) -> Round | None:
        """Learn for a round, in at most `seconds` of robot time. None if no round fits in that."""

    @abstractmethod
    def result(self) -> Learned | None:
        """Return the best that has been learned so far, if anything has."""
