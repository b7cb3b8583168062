"""Fits a task's robot to logs, and judges the result on data that the fit did not use."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType

import numpy as np

from poise.calibration import signs
from poise.calibration.diagnosis import Efforts, diagnose
from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.fitting.delay import LATEST, find_delay
from poise.fitting.identify import Identified, identify_boldly
from poise.fitting.links import tree_of
from poise.fitting.log import Log
from poise.fitting.rows import Held, Windows, joined, window_for
from poise.logs.reading import read_logs
from poise.model.inertials import inertials_of
from poise.model.robot import Robot
from poise.model.tree import Tree
from poise.tasks.task import Task

HOLDOUT = 0.3
Source = str | os.PathLike[str] | Log


@dataclass(frozen=True)
class Judgement:
    """Smoothed efforts on the unseen data, each (windows, moving joints)."""

    times: Array
    """Counts only the seconds that were judged on."""
    efforts: Array
    errors_before: Array
    errors_after: Array

    @property
    def before(self) -> float:
        """The root mean square of the URDF's error, over all joints."""
        return float(np.sqrt(np.mean(self.errors_before**2)))

    @property
    def after(self) -> float:
        return float(np.sqrt(np.mean(self.errors_after**2)))

    @property
    def by_joint(self) -> Array:
        """`before` and `after` for each joint, (joints, 2)."""
        return np.sqrt(np.mean(np.stack([self.errors_before, self.errors_after], 2) ** 2, axis=0))

    @property
    def better(self) -> bool:
        """Whether the error fell by a twentieth, or fell at all and halved on some joint."""
        before, after = self.by_joint.T
        return self.after < (1.0 if (after < before / 2).any() else 0.95) * self.before

    @property
    def success(self) -> bool:
        """Whether the fit is better, or the URDF already explains nine tenths of the efforts."""
        return self.better or self.before <= 0.1 * float(np.sqrt(np.mean(self.efforts**2)))


@dataclass(frozen=True)
class Fit:
    task: Task
    """As it was given."""
    robot: Robot
    """The fitted model, for `task.with_robot`."""
    tree: Tree
    """The same, link by link."""
    delay: float
    """The fitted `sensors.delay`."""
    identified: Identified
    unseen: Judgement
    window: float
    fitted_seconds: float
    unseen_seconds: float
    notes: tuple[str, ...]

    def adopted(self) -> "Fit":
        """Return this fit if it is better than the URDF, and otherwise one that changes nothing."""
        if self.unseen.better:
            return self
        tree, delay = self.task.robot.tree, self.task.settings.sensors.delay
        return replace(self, robot=Robot(tree).with_parameters(), tree=tree, delay=delay)


def fit(
    task: Task,
    logs: Source | Sequence[Source],
    *,
    holdout: float | None = None,
    judge_on: Sequence[Source] = (),
    columns: Mapping[str, str] = MappingProxyType({}),
    efforts: Efforts | None = None,
    anyway: bool = False,
) -> Fit:
    """Return the task's robot as `logs` show it: paths of CSV files and bags, or `Log`s.

    The last `holdout` of each log is kept from the fit and judged on: by default 30%, or nothing if
    there are logs to `judge_on`. `efforts` says whether logged efforts include what the drives add
    against gravity. A log in wrong units, of another robot or at rest raises `InputError`,
    unless it only seems so and is to be fitted `anyway`.
    """
    holdout = (0.0 if judge_on else HOLDOUT) if holdout is None else holdout
    if not (0 <= holdout < 1 and (holdout or judge_on)):
        raise InputError(f"--holdout is {holdout:g}. Give a share between 0 and 1, such as 0.3.")
    given, others = (_read(task, sources, columns) for sources in (logs, judge_on))
    _check_distinct(given, others)
    settings, robot = task.settings, Robot(task.robot.tree).with_parameters()
    adds_gravity = (settings.hardware or settings.simulator).adds_gravity
    scaled = settings.sensors.effort_scale is not None
    held, notes = diagnose(
        robot,
        given + others,
        adds_gravity=adds_gravity,
        efforts=efforts,
        scaled=scaled,
        anyway=anyway,
    )

    ends = [(log, signs.end_of_motion(robot, log) if holdout else log.times[-1]) for log in given]
    cuts = [(log, end - holdout * (end - log.times[0])) for log, end in ends]
    seen = [part for log, cut in cuts if (part := log.part(-np.inf, cut))]
    unseen = [part for log, cut in cuts if (part := log.part(cut, np.inf))] + others
    window = window_for(seen or given)
    windows, later = (_windows(robot, part, window, held) for part in (seen, unseen))
    shift = find_delay(robot, windows)
    identified = identify_boldly(robot, joined([each.rows(shift) for each in windows]))
    tree = tree_of(identified.robot)
    fitted = robot.with_parameters(**inertials_of(tree).arrays())

    # Efforts that act before their time are the log's doing, so the URDF is not blamed for that.
    delay = round(settings.sensors.delay + shift, 6)
    before, after = (joined([each.rows(lag) for each in later]) for lag in (min(delay, 0), shift))
    times = np.cumsum(np.clip(np.diff(after.times, prepend=after.times[0]), 0, window))
    judgement = Judgement(times, after.efforts, before.errors(robot), after.errors(fitted))
    if delay < 0:
        notes.append(
            f"The efforts act {-1000 * delay:.1f} ms before their time in the log, as measured "
            "efforts do. The fit allows for that, and it is no delay of the robot's."
        )
    if shift >= LATEST:
        notes.append(f"The delay is {LATEST} s or more. Check that the log has a single clock.")
    still = ~np.any([signs.moving(robot, log) for log in unseen], axis=0)
    if names := [robot.joint_names[j] for j in np.flatnonzero(still)]:
        notes.append(f"In the unseen data {', '.join(names)} did not move, so it tests little.")
    seconds = [sum(log.duration for log in part) for part in (seen, unseen)]
    return Fit(
        task,
        fitted,
        tree,
        max(delay, 0.0),
        identified,
        judgement,
        window,
        seconds[0],
        seconds[1],
        tuple(notes),
    )


def _read(task: Task, sources: Source | Sequence[Source], columns: Mapping[str, str]) -> list[Log]:
    logs: list[Log] = []
    for source in [sources] if isinstance(sources, str | os.PathLike | Log) else sources:
        if isinstance(source, Log):
            logs.append(replace(source, name=source.name or f"log {len(logs) + 1}"))
        else:
            logs += read_logs(Path(source), task.robot, task.settings.sensors, columns)
    return logs


def _check_distinct(given: Sequence[Log], others: Sequence[Log]) -> None:
    if not given:
        raise InputError("There is no log to fit. Give at least one.")
    for log in others:
        if any(np.array_equal(log.positions, each.positions) for each in given):
            raise InputError(f"--judge-on: {log.name} is also fitted. Give a log that is not.")


def _windows(robot: Robot, logs: Sequence[Log], window: float, held: Held) -> list[Windows]:
    windows = [Windows(robot, log, window, held) for log in logs if log.duration > window]
    windows = [each for each in windows if len(each.rows())]
    if not windows:
        raise InputError(
            f"Both the part to fit and the part to judge on must last more than {window:.2g} s "
            "without a gap. Give a longer log, or change --holdout."
        )
    return windows
