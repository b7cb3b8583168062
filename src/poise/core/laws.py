"""What a policy is made of: a network of the state and the goal, or a controller for each step."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from poise.core.arrays import Array

InputKind: TypeAlias = Literal["errors", "waves", "frame"]


@dataclass(frozen=True)
class Network:
    """With z = (inputs − mean) / scale, each hidden layer is h' = tanh(h·W + b), from h = z on.

    The outputs are y = [z, h₁, h₂, …]·W + b, with the last of `weights` and `biases`. Without
    `levels`, u ~ N(y, noise·noiseᵀ). With them, each driven joint takes one level: the first has
    the logit 0, and y holds the others', level by level. Two levels make a logistic policy.
    """

    inputs: InputKind
    """See `policies.inputs`."""
    mean: Array
    scale: Array
    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    noise: Array
    """(m, m)"""
    levels: Array
    """(choices, m), or no rows."""
    supported: bool
    """Whether the effort that holds the model's weight is added."""


@dataclass(frozen=True)
class Schedule:
    """At step t, u ~ N(us[t] + gains[t]·(x − xs[t]), noise[t]·noise[t]ᵀ). The last step lasts."""

    xs: Array
    us: Array
    gains: Array
    noise: Array


Law: TypeAlias = Network | Schedule
