"""Turns a condition's trials and per-step models into the problem of one KL-bounded step.

Everything in it is measured from the trials' mean state and effort at each step.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm

from poise.control.lqr import infinite_horizon_lqr
from poise.control.reach import Reach
from poise.control.trust import LocalProblem
from poise.core.arrays import Array
from poise.core.messages import LocalModels
from poise.fitting.conditioning import gathered
from poise.learning.objective import Objective, bandwidth_of, effort_unit
from poise.learning.trials import Trial
from poise.tasks.task import Task

# The last state counts for this many of the policy's time constants.
_TAIL = 6.0
# The first controller is this much softer than a good one.
_SOFT = 0.4


@dataclass(frozen=True)
class Neighbourhood:
    problem: LocalProblem
    xs: Array
    us: Array
    """The means that `problem` is measured from."""
    deviations: Array
    """Of each trial's states, (steps + 1, trials, 2n)."""
    goal: Array


def neighbourhood(
    task: Task, objective: Objective, trials: Sequence[Trial], models: LocalModels
) -> Neighbourhood:
    """`trials` ran to their ends from one condition, and `models` are fitted to them."""
    xs = gathered(np.stack([trial.xs for trial in trials], axis=1), task.robot.circular)
    us = np.stack([np.vstack([trial.us, trial.us[-1]]) for trial in trials], axis=1)
    (knots, count, nx), goal = xs.shape, trials[0].goal
    x_mean, u_mean = xs.mean(axis=1), us.mean(axis=1)
    running, still = objective.expand(xs.reshape(-1, nx), us.reshape(knots * count, -1), goal)
    # The cost is expanded about each sample, and those expansions are averaged.
    offsets = np.concatenate(
        [xs - x_mean[:, None], np.zeros((knots, count, 1)), us - u_mean[:, None]], 2
    )
    shift = np.tile(np.eye(offsets.shape[2]), (knots, count, 1, 1))
    shift[..., nx] -= offsets
    costs = shift.swapaxes(2, 3) @ running.reshape(shift.shape) @ shift
    last = shift[-1, :, : nx + 1, : nx + 1]
    final = (last.swapaxes(1, 2) @ still[-count:] @ last).mean(axis=0)
    tail = _TAIL / (bandwidth_of(task, models.dt) * models.dt)

    # With the sensors' delay, the last step has not been measured.
    steps = np.minimum(np.arange(knots - 1), len(models.covariance) - 1)
    A, B, noise = models.state_matrix[steps], models.effort_matrix[steps], models.covariance[steps]
    # Under a weak prior a model passes through its samples' mean, whatever the guard did to them.
    drift = np.zeros((knots - 1, nx, 1))
    if task.settings.learning.prior_worth > 1:
        centres = models.mean_state[steps]
        near = centres + task.robot.difference(x_mean[:-1], centres)
        moved = (A @ near[..., None] + B @ u_mean[:-1, :, None])[..., 0] + models.offset[steps]
        drift[..., 0] = task.robot.difference(moved, x_mean[1:])
    dynamics = np.concatenate([A, drift, B], axis=2)
    first = offsets[0, :, : nx + 1] + np.eye(nx + 1)[nx]
    problem = LocalProblem(
        dynamics, noise, costs[:-1].mean(axis=1), tail * final, first.T @ first / count
    )
    return Neighbourhood(problem, x_mean, u_mean[:-1], offsets[..., :nx], goal)


def holding_gain(task: Task, dt: float) -> Array:
    """Return the gain of a soft LQR that holds the robot at its start."""
    robot, envelope, w = task.running_problem.robot, task.derived.envelope, bandwidth_of(task, dt)
    (mass,), _, (stiffness,) = robot.statics(task.start[None])
    n, unit = robot.n, effort_unit(task, dt)
    if isinstance(task.derived.strategy, Reach):
        # Its weight is carried apart from this, and friction makes its light joints feel heavier.
        mass, stiffness = unit / (w**2 * envelope.unit), 0 * stiffness
    flow = np.zeros((2 * n + robot.m,) * 2)
    flow[:n, n : 2 * n] = np.eye(n)
    flow[n : 2 * n, :n] = -np.linalg.solve(mass, stiffness)
    flow[n : 2 * n, 2 * n :] = np.linalg.inv(mass)[:, robot.driven]
    A, B = np.split(expm(flow * dt)[: 2 * n], [2 * n], axis=1)
    Q = np.diag(np.r_[_SOFT**4 / envelope.unit**2, 2 * _SOFT**2 / (w * envelope.unit) ** 2])
    return infinite_horizon_lqr(A, B, Q, np.linalg.inv(unit @ unit.T)).gain


def floored(covariance: Array, least: Array) -> Array:
    """Return the Cholesky factors of `covariance`, raised to no less than `least`·`least`ᵀ."""
    inverse = np.linalg.inv(least)
    values, vectors = np.linalg.eigh(inverse @ covariance @ inverse.T)
    root = least @ (vectors * np.sqrt(np.maximum(values, 1.0))[..., None, :])
    return np.linalg.cholesky(root @ root.swapaxes(-1, -2))
