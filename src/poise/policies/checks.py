"""Refuses a policy that does not suit the robot, before any of its numbers is used."""

import math
from itertools import pairwise
from typing import get_args

import numpy as np

from poise.core.arrays import checked
from poise.core.errors import InputError, unknown_name
from poise.core.laws import InputKind, Network, Schedule
from poise.core.messages import Policy
from poise.model.robot import Robot
from poise.policies.inputs import input_names

MOST_LAYERS, MOST_WIDTH = 8, 1024


def check_policy(policy: Policy, robot: Robot, frame: str, period: float) -> None:
    """Raise `InputError`, naming the difference, unless the loop can run `policy`."""
    if not math.isclose(policy.period, period, rel_tol=1e-6):
        raise InputError(
            f"it was learned with a period of {policy.period:.6g} s, and the task's is "
            f"{period:.6g} s. Give the task the rate that it was learned at."
        )
    periods = policy.dt / period
    if not (0.5 < periods < 1e6 and math.isclose(periods, round(periods), rel_tol=1e-6)):
        raise InputError(f"its step of {policy.dt:g} s is not a whole number of periods.")
    if isinstance(policy.law, Schedule):
        inputs = _check_schedule(policy.law, robot)
    else:
        if policy.law.inputs == "frame" and policy.frame != frame:
            raise InputError(f"it steers the frame '{policy.frame}', and the task '{frame}'.")
        inputs = _check_network(policy.law, robot)
    checked("lowest", policy.lowest, (inputs,))
    checked("highest", policy.highest, (inputs,))


def _check_schedule(law: Schedule, robot: Robot) -> int:
    steps, nx, m = max(len(law.us), 1), 2 * robot.n, robot.m
    shapes = {"xs": (nx,), "us": (m,), "gains": (m, nx), "noise": (m, m)}
    for name, shape in shapes.items():
        checked(name, getattr(law, name), (steps, *shape))
    return 3 * robot.n


def _check_network(law: Network, robot: Robot) -> int:
    if law.inputs not in get_args(InputKind):
        raise InputError(unknown_name("kind of inputs", law.inputs, get_args(InputKind)))
    widths = [len(input_names(robot, "", law.inputs)), *(np.size(b) for b in law.biases[:-1])]
    if not len(law.weights) == len(law.biases) == len(widths) <= MOST_LAYERS + 1:
        raise InputError(f"it must have weights and biases for at most {MOST_LAYERS} layers.")
    if not 1 <= min(widths) <= max(widths) <= MOST_WIDTH:
        raise InputError(f"its layers must have from 1 to {MOST_WIDTH} units.")
    choices = len(checked("levels", law.levels, (-1, robot.m)))
    outputs = robot.m * (max(choices - 1, 1))
    shapes = [*pairwise(widths), (sum(widths), outputs)]
    for i, shape in enumerate(shapes):
        checked(f"weights {i}", law.weights[i], shape)
        checked(f"biases {i}", law.biases[i], shape[1:])
    checked("noise", law.noise, (robot.m, robot.m))
    checked("mean", law.mean, (widths[0],))
    if choices == 1 or (checked("scale", law.scale, (widths[0],)) <= 0).any():
        raise InputError("its scales must be positive, and it cannot have just one level.")
    return widths[0]
