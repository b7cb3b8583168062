"""Fits the `Lumped` model of a fully driven robot to a short log."""

import numpy as np

from poise.core.errors import InputError
from poise.fitting.log import Log
from poise.fitting.motion import Motion, hann, smoothed
from poise.fitting.series import scales_of
from poise.model.bodies import lump
from poise.model.lumped import Lumped
from poise.model.robot import Robot
from poise.model.tree import FRICTION_SPEED

_TAPS = 3
# No motion may seem lighter than this share of its joints' own inertias.
_LEAST_EIGENVALUE = 0.004
# Away from the log's posture, accelerations are wrong by this share of a typical one.
_ERROR = 0.15


def unweighed(robot: Robot) -> Robot:
    """Return the model before any data. It is far too heavy, so the guard lets efforts pass."""
    scales, form = scales_of(robot), Lumped()
    blank = Robot(robot.tree, form, form.blank(robot.tree))
    mass = np.diag(robot.effort_limit / scales.acceleration)
    return blank.with_parameters(mass_matrix=mass, error=100 * scales.acceleration * scales.speed)


def fit_lumped(robot: Robot, log: Log) -> Robot:
    """Return `robot`, which is lumped, with the numbers that `log` shows."""
    motion, n = Motion(log), robot.n
    if len(motion.times) < 10 * n or not motion.v.any(axis=0).all():
        raise InputError("The probe did not move every joint for long enough to weigh the robot.")
    _, v, a = motion.within(0, len(motion.times) - 1)
    columns = a.mean(0), v.mean(0), np.tanh(v / FRICTION_SPEED).mean(0), motion.efforts()
    a, v, sliding, efforts = (smoothed(each[: len(a[0])], hann(_TAPS), 1) for each in columns)
    # The unknowns are the upper triangle of M, then each joint's damping and friction.
    (rows, others), joints = np.triu_indices(n), np.arange(n)
    terms, entries = np.zeros((len(a), n, len(rows) + 2 * n)), np.arange(len(rows))
    terms[:, rows, entries], terms[:, others, entries] = a[:, others], a[:, rows]
    terms[:, joints, len(rows) + joints], terms[:, joints, len(rows) + n + joints] = v, sliding
    noise = efforts.std(axis=0)
    for _ in range(3):
        weighted = (terms / noise[:, None]).reshape(-1, terms.shape[2])
        numbers = np.linalg.lstsq(weighted, (efforts / noise).ravel(), rcond=None)[0]
        noise = (efforts - terms @ numbers).std(axis=0) + 1e-3 * efforts.std(axis=0)

    mass = np.zeros((n, n))
    mass[rows, others] = mass[others, rows] = numbers[: len(rows)]
    own = np.sqrt(np.maximum(np.diag(mass), 0.02 * efforts.std(axis=0) / a.std(axis=0)))
    values, vectors = np.linalg.eigh(mass / np.outer(own, own))
    mass = np.outer(own, own) * ((vectors * np.maximum(values, _LEAST_EIGENVALUE)) @ vectors.T)
    # A follower's friction is counted with its leader's.
    leads = [(body.coordinate, body.joint.role != "mimic") for body in lump(robot.tree)[0]]
    damping, friction = (
        [max(each[i], 0.0) * leader for i, leader in leads]
        for each in numbers[len(rows) :].reshape(2, n)
    )
    scales = scales_of(robot)
    error = _ERROR**2 * scales.acceleration * scales.speed
    return robot.with_parameters(mass_matrix=mass, damping=damping, friction=friction, error=error)
