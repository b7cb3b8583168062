"""The Gaussian controllers that `gps-importance` begins with."""

from dataclasses import dataclass

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.laws import Schedule
from poise.learning.demonstrations import read_demonstration
from poise.learning.learner import Options
from poise.learning.teacher import Teacher
from poise.tasks.task import Task

# Guides plan this many times as long as a trial, so that none of its steps counts on the end.
_AHEAD = 1.3
# Without demonstrations, the best plan from first guesses stands in for this many.
_GUESSED = 3


@dataclass(frozen=True)
class Guides:
    schedules: list[Schedule]
    """Each is longer than a trial."""
    goal: Array
    temperature: float
    """They minimise the cost less this times the entropy."""


def first_guides(task: Task, options: Options, dt: float, steps: int, noise: Array) -> Guides:
    """Return a guide from each demonstration, whose usual covariance is about noise·noiseᵀ."""
    teacher, plans = Teacher(task, dt, round(_AHEAD * steps)), []
    goal, start = teacher.aim(task.target), np.r_[task.start, np.zeros(task.robot.n)]
    for path in options.demos:
        shown = read_demonstration(task, path, options.columns, goal, dt, steps)
        if (plan := teacher.imitating(start, shown.xs, shown.us)) is None:
            raise InputError(f"{path}: the planner cannot follow it to the goal. Give another.")
        plans.append(plan)
    if not plans:
        if (plan := teacher.afresh(start)) is None:
            raise InputError(f"{task.path}: no plan from the start is finite. Give --demos.")
        plans = [plan] * _GUESSED
    sizes = np.trace(noise.T @ plans[0].precisions @ noise, axis1=1, axis2=2)
    temperature = float(np.median(sizes)) / task.robot.m
    roots = [np.linalg.cholesky(temperature * np.linalg.inv(plan.precisions)) for plan in plans]
    schedules = [Schedule(p.xs, p.us, p.gains, root) for p, root in zip(plans, roots, strict=True)]
    return Guides(schedules, goal, temperature)
