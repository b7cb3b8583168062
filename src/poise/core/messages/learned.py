"""What has been learned: models and policies."""

from dataclasses import dataclass

from poise.core.arrays import Array
from poise.core.laws import Law


@dataclass(frozen=True, slots=True)
class Model:
    """New numbers for the robot's model, fitted to what was measured up to `stamp`.

    The stamp also names it, so it is not 0, and no other model has it.
    """

    stamp: float
    parameters: dict[str, Array]
    """By their names in `Robot.parameters`. Any that is left out has the task's value."""


@dataclass(frozen=True, slots=True)
class ModelInUse:
    """The model that the estimator has taken, for parts that start after its sender has gone."""

    model: Model


@dataclass(frozen=True, slots=True)
class LocalModels:
    """For each step of a condition's episodes up to `stamp`, x' ~ N(A·x + B·u + c, S)."""

    stamp: float
    condition: int
    dt: float
    state_matrix: Array
    """A, (steps, 2n, 2n)"""
    effort_matrix: Array
    """B, (steps, 2n, m)"""
    offset: Array
    """c, (steps, 2n)"""
    covariance: Array
    """S, (steps, 2n, 2n)"""
    mean_state: Array
    """(steps, 2n). A continuous joint's angle in x is within half a turn of this."""


@dataclass(frozen=True, slots=True)
class Policy:
    """A law that gives the effort to hold for each `dt` seconds, in a loop of this `period`."""

    stamp: float
    period: float
    dt: float
    frame: str
    """The link that its goals were for."""
    law: Law
    explores: bool
    """Whether its efforts are sampled. Otherwise each is the likeliest."""
    lowest: Array
    highest: Array
    """The range of each input in training."""
