"""What a log's numbers say of its units and its worth, before any model is tried on it."""

import math
from dataclasses import replace

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.fitting.log import Log
from poise.fitting.motion import noise_of
from poise.model.robot import Robot

DEGREE = math.pi / 180
EXCERPT = 30.0
"""Seconds of each log that are checked."""
SLOWEST = 0.15
"""The longest usual step between rows, in seconds."""
_CLOCKS = {1e3: "milliseconds", 1e6: "microseconds", 1e9: "nanoseconds"}
_LARGEST = 1e9


def check_numbers(robot: Robot, log: Log) -> None:
    """Raise `InputError` if `log` has the wrong shape, or times that cannot be seconds."""
    if (log.positions.shape[1], log.efforts.shape[1]) != (robot.n, robot.m):
        raise InputError(
            f"is of another robot: it has {log.positions.shape[1]} positions and "
            f"{log.efforts.shape[1]} efforts, and this one has {robot.n} and {robot.m}."
        )
    for values in (log.positions, log.velocities, log.efforts):
        if values is not None and not max(values.max(), -values.min()) < _LARGEST:
            raise InputError(f"holds a number beyond {_LARGEST:g}. Mend or remove its row.")
    step = float(np.median(np.diff(log.times)))
    if step > SLOWEST and len(log.times) > 10:
        unit = next((name for factor, name in _CLOCKS.items() if step < factor / 5), "nanoseconds")
        raise InputError(
            f"its rows are {step:g} s apart. If its times are in {unit}, give them in seconds. "
            f"Otherwise, log at least {1 / SLOWEST:.0f} times a second."
        )


def check_velocities(robot: Robot, log: Log) -> None:
    """Raise `InputError` if a joint's velocity is not the rate at which its position changes."""
    if log.velocities is None:
        return
    steps = np.diff(log.times)[:, None] * (log.velocities[1:] + log.velocities[:-1]) / 2
    travelled = np.cumsum(steps, axis=0)
    # Differences over a tenth of a second, so that noise and a filter's lag count for little.
    span = max(round(0.1 * len(steps) / log.duration), 1)
    for j in np.flatnonzero(moving(robot, log)):
        said, seen = (x[span:, j] - x[:-span, j] for x in (travelled, log.positions[1:]))
        product, sizes = said @ seen, np.array([said @ said, seen @ seen])
        if product**2 <= 0.5 * sizes.prod():
            continue
        ratio, name = math.copysign(math.sqrt(sizes[1] / sizes[0]), product), robot.joint_names[j]
        if not 0.6 < ratio < 1.6:
            causes = {
                **{
                    1 / factor: f"Its times seem to be in {unit}"
                    for factor, unit in _CLOCKS.items()
                },
                1 / DEGREE: "Its positions seem to be in degrees",
                DEGREE: "Its velocities seem to be in degrees a second",
                math.pi / 30: "Its velocities seem to be in turns a minute",
                1e3: "Its positions seem to be in millimetres",
                -1.0: "One of the two has the wrong sign",
            }
            near = (cause for factor, cause in causes.items() if 0.7 < ratio / factor < 1.4)
            raise InputError(
                f"the position of '{name}' changes {ratio:.3g} times as fast as its velocity says. "
                f"{next(near, 'They are not in matching units')}. Give seconds, radians and metres."
            )


def moving(robot: Robot, log: Log) -> Array:
    """Return for each joint whether it moves by more than noise and a tremor."""
    least = np.where(robot.prismatic, 0.0005, 0.003)
    return log.positions.std(axis=0) > np.maximum(2 * noise_of(log.positions[:5000]), least)


def end_of_motion(robot: Robot, log: Log) -> float:
    """Return the last time of `log`, or where a rest begins that fills its last tenth or more."""
    away = np.abs(log.positions - log.positions[-1])
    least = np.maximum(0.1 * away.max(axis=0), 6 * noise_of(log.positions[-5000:]))
    moved = np.flatnonzero((away > least)[:, moving(robot, log)].any(axis=1))
    end = log.times[moved[-1] if len(moved) else -1]
    return float(end if log.times[-1] - end > 0.1 * log.duration else log.times[-1])


def outside_limits(robot: Robot, log: Log) -> list[str]:
    """Return the joints that go far beyond their position limits."""
    slack = np.where(robot.prismatic, 0.05, 0.3)
    below = log.positions.min(axis=0) < robot.lower - slack
    above = log.positions.max(axis=0) > robot.upper + slack
    return [robot.joint_names[j] for j in np.flatnonzero(below | above)]


def rescaled(log: Log, factors: Array) -> Log:
    """Return `log` with each joint's motion multiplied by its factor."""
    v = None if log.velocities is None else log.velocities * factors
    return replace(log, positions=log.positions * factors, velocities=v)


def excerpt(log: Log) -> Log:
    """Return the `EXCERPT` seconds of `log` in which it moves most."""
    if log.duration <= EXCERPT:
        return log
    starts = np.linspace(log.times[0], log.times[-1] - EXCERPT, int(log.duration / EXCERPT) + 1)
    parts = filter(None, (log.part(start, start + EXCERPT) for start in starts))
    return max(parts, key=lambda part: part.positions.var(axis=0).sum(), default=log)
