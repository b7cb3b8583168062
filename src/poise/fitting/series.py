"""Fits a `Series` to logs: a small robot's model from seconds of data, and no inertial figure."""

from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from poise.compiler.graph import Graph, symbols
from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.settings import SensorSettings
from poise.fitting.log import Log
from poise.fitting.sparse import Posterior, regress
from poise.fitting.transitions import states_of
from poise.model.bodies import ROOT, lump
from poise.model.envelope import size_of
from poise.model.robot import Robot
from poise.model.series import Series, Term
from poise.model.tree import GRAVITY

MAX_JOINTS = 4
_MOST_TERMS, _HIGHEST_ORDER = 700, 5
# Each harmonic is expected to be this much smaller than the last, and each power along a rail.
_DECAY, _RAIL_DECAY = 0.45, 0.03
# Friction is expected to be small beside the other terms.
_FRICTION = 0.1
_SLIDING_SPEED = 0.05
# As a share of the acceleration per effort that was seen.
_LEAST_RESPONSE = 0.1


class Scales(NamedTuple):
    """Typical sizes for each moving joint, from geometry and limits alone."""

    position: Array
    speed: Array
    acceleration: Array


def scales_of(robot: Robot) -> Scales:
    size = size_of(robot)
    unit = np.where(robot.prismatic, np.minimum((robot.upper - robot.lower) / 2, size), 1.0)
    return Scales(unit, unit * np.sqrt(GRAVITY / size), unit * GRAVITY / size)


def ignorant(robot: Robot) -> Robot:
    """Return the series before any data: each motor gives its joint a typical acceleration."""
    if robot.n > MAX_JOINTS:
        raise InputError(
            f"{robot.n} joints move, and a model from nothing is learned for at most {MAX_JOINTS}. "
            "Put some in robot.locked, or use the method mpc."
        )
    forms = (Series(order) for order in range(_HIGHEST_ORDER, 0, -1))
    form = next(form for form in forms if len(form.terms(robot.tree)) <= _MOST_TERMS)
    p, scales, terms = form.blank(robot.tree), scales_of(robot), form.terms(robot.tree)
    response = scales.acceleration[robot.driven] / robot.effort_limit
    for j, i in enumerate(robot.driven):
        p["weights"][i, terms.index(Term((0,) * robot.n, False, "effort", (j,)))] = response[j]
    bounded = np.isfinite(robot.upper - robot.lower)
    p["middle"][bounded] = (robot.lower[bounded] + robot.upper[bounded]) / 2
    p["sliding_speed"], p["least_response"] = _SLIDING_SPEED * scales.speed, response
    p["error"] = scales.acceleration * scales.speed
    return Robot(robot.tree, form, p)


def fit_series(robot: Robot, logs: Sequence[Log], sensors: SensorSettings) -> Robot:
    """Return `robot`, which is a series, with the weights that the evenly sampled `logs` show."""
    assert isinstance(robot.form, Series)
    scales, terms, driven = scales_of(robot), robot.form.terms(robot.tree), robot.driven
    parts = [_equations(robot, log, sensors) for log in logs]
    rows, targets, noise = (np.concatenate(part) for part in zip(*parts, strict=True))
    prior = np.array([_expected_size(robot, term, scales) for term in terms])
    prior *= ~np.array([term.harmonics for term in terms])[:, _turntables(robot)].any(axis=1)
    # However strong a motor is, its terms should be as large as the accelerations that it gave.
    efforts = np.concatenate([log.efforts for log in logs])
    vigour = np.sqrt(np.mean(targets[:, driven] ** 2, axis=0)) / scales.acceleration[driven]
    gain = vigour / (np.sqrt(np.mean(efforts**2, axis=0)) + 1e-9 * robot.effort_limit)
    prior *= [gain[term.joints[0]] if term.factor == "effort" else 1.0 for term in terms]
    fits: list[Posterior] = [
        regress(rows, targets[:, i], noise.T, size * prior)
        for i, size in enumerate(scales.acceleration)
    ]
    weights, period = np.array([fit.weights for fit in fits]), np.diff(logs[-1].times).mean()
    return robot.with_parameters(
        weights=weights,
        least_response=_LEAST_RESPONSE * gain * scales.acceleration[driven] + 1e-12,
        error=[period * (fit.error**2 + _doubt(fit, rows)) for fit in fits],
    )


def _turntables(robot: Robot) -> NDArray[np.bool_]:
    """Return for each joint whether it turns about a fixed vertical, so that its angle is idle.

    Terms in such an angle could only fit noise, and would pass for a slow swing of the robot.
    """
    idle = ~robot.prismatic
    for body in lump(robot.tree)[0]:
        upright = abs(body.placement[2, :3] @ body.joint.axis) > 1 - 1e-5
        idle[body.coordinate] &= body.parent == ROOT and upright
    return idle


def _doubt(fit: Posterior, rows: Array) -> float:
    """Return the variance of the fitted acceleration where the data shows it least."""
    rows = rows[:, fit.kept]
    return float(((rows @ fit.covariance) * rows).sum(axis=1).max())


def _expected_size(robot: Robot, term: Term, scales: Scales) -> float:
    harmonics = np.abs(term.harmonics)
    rails = np.where(robot.prismatic, _RAIL_DECAY / scales.position, 1.0) ** harmonics
    size = rails.prod() * _DECAY ** max(harmonics[~robot.prismatic].sum() - 1, 0)
    if term.factor == "velocity":
        size /= scales.speed[list(term.joints)].prod()
    rubs = term.factor == "sliding" or (term.factor == "velocity" and len(term.joints) == 1)
    return float(size * (_FRICTION if rubs else 1.0))


def _equations(robot: Robot, log: Log, sensors: SensorSettings) -> tuple[Array, Array, Array]:
    """Return the terms' means over each step, the measured acceleration, and its noise's band.

    Simpson's rule takes the means, as a joint may turn half a radian in a step.
    """
    xs, us = states_of(log), log.mean_efforts(log.times)
    n, h = robot.n, log.duration / len(us)
    start, end = _terms_at(robot, xs[:-1], us), _terms_at(robot, xs[1:], us)
    bend = np.hstack([xs[:-1, n:] - xs[1:, n:], (start - end) @ robot.parameters["weights"].T])
    middle = _terms_at(robot, (xs[:-1] + xs[1:]) / 2 + h / 8 * bend, us)
    early, late = (start + 2 * middle) / 6, (2 * middle + end) / 6
    if log.velocities is None:
        rows, targets = late[:-1] + early[1:], np.diff(log.positions, 2, axis=0) / h**2
        band = (sensors.position_noise / h**2) ** 2 * np.array([6.0, -4.0, 1.0])
    else:
        rows, targets = early + late, np.diff(log.velocities, axis=0) / h
        band = (sensors.velocity_noise / h) ** 2 * np.array([2.0, -1.0, 0.0])
    # No noise is shared with the next log's rows.
    noise = band * (np.arange(len(rows))[::-1, None] >= np.arange(3))
    return rows, targets, noise


def _terms_at(robot: Robot, xs: Array, us: Array) -> Array:
    def build() -> Graph:
        assert isinstance(robot.form, Series)
        q, v, u = symbols(robot.n), symbols(robot.n), symbols(robot.m)
        values, p = robot.parameters.symbols()
        return Graph([ca.vertcat(q, v), u], [robot.form.values(robot.tree, p, q, v, u)], [values])

    kernel = robot.kernel("terms", None, build, wide=True)
    return kernel(xs, us, robot.parameters.values, rows=len(xs))[0]
