"""Reads demonstrations, and refuses those that do not show this robot doing this task."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError, located
from poise.fitting.log import Log
from poise.fitting.transitions import Transitions, transitions_of
from poise.learning.imagination import Imagination
from poise.logs.reading import read_logs
from poise.tasks.task import Task

# In units: how near a demonstration must begin to the start, and come to the goal.
_NEAR_START, _NEAR_GOAL = 0.5, 0.25
# The share of the changes in velocity that the model may leave unexplained.
_UNEXPLAINED = 0.6
_LEAST_STEPS = 4


def read_demonstration(
    task: Task, path: Path, columns: Mapping[str, str], goal: Array, dt: float, steps: int
) -> Transitions:
    """Return the first `steps` of `dt` seconds in a recording or a CSV file, or all if fewer."""
    logs = read_logs(path, task.robot, task.settings.sensors, columns)
    with located(path):
        if len(logs) > 1:
            raise InputError(f"it breaks off, into {len(logs)} parts. Give one unbroken episode.")
        shown = _steps_of(logs[0], dt, steps)
        _check_way(task, shown, goal)
        _check_motion(task, shown)
    return shown


def _steps_of(log: Log, dt: float, steps: int) -> Transitions:
    if log.duration < _LEAST_STEPS * dt:
        raise InputError(f"it lasts only {log.duration:.3g} s. Give a whole episode.")
    first = log.part(log.times[0], log.times[0] + (steps + 1) * dt)
    return transitions_of([first or log], dt)[:steps]


def _check_way(task: Task, shown: Transitions, goal: Array) -> None:
    robot, unit = task.robot, task.derived.envelope.unit
    q = np.vstack([shown.xs[0], shown.next_xs])[:, : robot.n]
    away = np.abs(robot.difference(q[0], task.start))
    if away[i := int((away / unit).argmax())] > _NEAR_START * unit[i]:
        raise InputError(
            f"it begins with '{robot.joint_names[i]}' at {q[0, i]:.3g}, and the task at "
            f"{task.start[i]:.3g}. Give an episode of this task, from its start."
        )
    gaps = np.abs(robot.difference(q, goal)) / unit
    nearest = gaps[gaps.max(axis=1).argmin()]
    if nearest[i := int(nearest.argmax())] > _NEAR_GOAL:
        raise InputError(
            f"it does not reach the goal in its first {len(shown) * shown.dt:.3g} s: at best, "
            f"'{robot.joint_names[i]}' is {nearest[i] * unit[i]:.3g} away. Give one that succeeds, "
            "or raise learning.duration."
        )


def _check_motion(task: Task, shown: Transitions) -> None:
    robot, n = task.running_problem.robot, task.robot.n
    predicted = Imagination(task, shown.dt).exactly(shown.xs, lambda *_: shown.us, 1).xs[:, 1]
    # As energies, so that the joints can be added up.
    root = np.linalg.cholesky(robot.mass_matrix(task.start))
    missed, changed = (
        np.linalg.norm((shown.next_xs - other)[:, n:] @ root) for other in (predicted, shown.xs)
    )
    sensors = task.settings.sensors
    speed = sensors.velocity_noise if sensors.velocity else sensors.position_noise * task.rate
    noise = speed * np.linalg.norm(root) * np.sqrt(2 * len(shown))
    if not missed <= _UNEXPLAINED * changed + 2 * noise:
        raise InputError(
            f"its efforts do not explain its motion: the model misses {missed / changed:.0%} of "
            "it. Check that it is of this robot, and its efforts' sign and unit."
        )
