"""The two kinds of law in one ROS 2 message."""

from array import array
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.laws import InputKind, Law, Network, Schedule
from poise.core.messages import Policy
from poise.policies.checks import MOST_LAYERS
from poise.wire.fields import choice, fill, joined, table


def fill_policy(policy: Policy, ros: Any) -> None:
    law, n = policy.law, len(ros.joint_names)
    ros.period, ros.dt = float(policy.period), float(policy.dt)
    ros.frame, ros.explores = policy.frame, bool(policy.explores)
    fill(ros, lowest=policy.lowest, highest=policy.highest, noise=law.noise)
    if isinstance(law, Schedule):
        ros.kind, ros.steps = "schedule", len(law.us)
        fill(ros, position=law.xs[:, :n], velocity=law.xs[:, n:], effort=law.us)
        fill(ros, position_gain=law.gains[..., :n], velocity_gain=law.gains[..., n:])
        return
    ros.kind, ros.inputs, ros.supported = "network", law.inputs, bool(law.supported)
    ros.widths = array("I", map(len, law.biases[:-1]))
    fill(ros, mean=law.mean, scale=law.scale, levels=law.levels)
    fill(ros, hidden_weights=_in_a_row(law.weights[:-1]), hidden_biases=_in_a_row(law.biases[:-1]))
    fill(ros, output_weights=law.weights[-1], output_biases=law.biases[-1])


def read_policy(ros: Any, stamp: float) -> Policy:
    """`policies.checks` looks at whether it suits the robot."""
    n, m = len(ros.joint_names), len(ros.driven_names)
    law: Law
    if choice(ros, "kind", Literal["network", "schedule"]) == "network":
        law = _read_network(ros, m)
    else:
        law = Schedule(
            xs=joined(ros, "position", "velocity", ros.steps, n),
            us=table(ros, "effort", ros.steps, m),
            gains=joined(ros, "position_gain", "velocity_gain", ros.steps, m, n),
            noise=table(ros, "noise", ros.steps, m, m),
        )
    seen = (table(ros, field, len(ros.lowest)) for field in ("lowest", "highest"))
    return Policy(stamp, ros.period, ros.dt, ros.frame, law, ros.explores, *seen)


def _read_network(ros: Any, m: int) -> Network:
    if len(ros.widths) > MOST_LAYERS:
        raise InputError(f"widths names {len(ros.widths)} layers, and {MOST_LAYERS} is the most.")
    widths, outputs = [len(ros.mean), *map(int, ros.widths)], len(ros.output_biases)
    weights = _cut(ros, "hidden_weights", list(pairwise(widths)))
    biases = _cut(ros, "hidden_biases", [(1, width) for width in widths[1:]])
    return Network(
        inputs=choice(ros, "inputs", InputKind),
        mean=table(ros, "mean", widths[0]),
        scale=table(ros, "scale", widths[0]),
        weights=(*weights, table(ros, "output_weights", sum(widths), outputs)),
        biases=(*(row for (row,) in biases), table(ros, "output_biases", outputs)),
        noise=table(ros, "noise", m, m),
        levels=table(ros, "levels", len(ros.levels) // m, m),
        supported=ros.supported,
    )


def _in_a_row(arrays: tuple[Array, ...]) -> Array:
    return np.concatenate([np.zeros(0), *(each.ravel() for each in arrays)])


def _cut(ros: Any, field: str, shapes: list[tuple[int, int]]) -> list[Array]:
    sizes = [rows * columns for rows, columns in shapes]
    parts = np.split(table(ros, field, sum(sizes)), np.cumsum(sizes, dtype=int))
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]
