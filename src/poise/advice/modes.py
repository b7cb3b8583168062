"""Finds motions that the sensors cannot see, or that are too quick for the loop.

About a pose, M·a + K·q = 0. A mode is a shape φ with K·φ = k·M·φ. If k is positive it swings at
√k rad/s, and if k is negative it falls away as exp(√−k·t).
"""

import numpy as np
import scipy.linalg

from poise.advice.aims import Aim
from poise.advice.finding import Finding, listed, rounded_up
from poise.core.arrays import Array
from poise.tasks.task import Task

# In time constants of the fastest mode. A cart-pole is first lost at a period of 1.1, or at 2.4
# for period and delay together.
_LONGEST_PERIOD, _LONGEST_LAG, _AMPLE = 1.0, 2.0, 0.3
_DEVIATIONS = 3.0


def unseen_modes(task: Task, aim: Aim) -> Finding | None:
    """Return the first mode that leaves the goal's tolerance before the noise lets it be seen.

    A falling mode must be seen within its own time. Any other may take the feedback's time, or
    the whole episode if measured velocities connect the samples.
    """
    sensors, derived = task.settings.sensors, task.derived
    if not sensors.position_noise or aim.miss(aim.position):
        return None
    for k, shape in zip(*_modes(task, aim.position), strict=True):
        window = 1 / derived.bandwidth
        if sensors.velocity:
            window = max(window, sensors.position_noise / (sensors.velocity_noise + 1e-12))
        window = min(window, task.duration, 0.5 / np.sqrt(-k) if k < -1e-9 else np.inf)
        clarity = 1 / sensors.position_noise**2
        if sensors.velocity:
            clarity += abs(k) / (sensors.velocity_noise + 1e-12) ** 2
        blur = _DEVIATIONS / np.sqrt(clarity * max(window * task.rate, 1.0))
        # Past a large move, an angle could come round into the tolerance again.
        hidden = shape * min(blur, 1 / np.abs(shape / derived.envelope.unit).max())
        if miss := aim.miss(aim.position + hidden):
            return Finding(
                "unobservable",
                f"the sensors cannot see the mode that moves {_movers(task, shape)}: it is lost in "
                f"their noise until {miss}.",
                "Use finer encoders (sensors.position_noise), measure velocities "
                "(sensors.velocity, velocity_noise), or widen success.tolerance.",
            )
    return None


def slow_loop(task: Task, aim: Aim) -> Finding | None:
    """Compare the period and the delay with the fastest mode, at the start and at the goal."""
    period, delay = 1 / task.rate, task.settings.sensors.delay
    pairs = [pair for q in aim.path[[0, -1]] for pair in zip(*_modes(task, q), strict=True)]
    k, shape = max(pairs, key=lambda pair: abs(pair[0]))
    speed = np.sqrt(abs(k))
    if speed * period <= _LONGEST_PERIOD and speed * (period + delay) <= _LONGEST_LAG:
        return None
    mends = []
    if speed * period > _AMPLE:
        mends.append(f"rate to {rounded_up(speed / _AMPLE):g} Hz or more")
    if speed * delay > _AMPLE:
        mends.append(f"sensors.delay, with faster sensors, to {_AMPLE / speed:.2g} s or less")
    late = f" with {delay:g} s of delay" if delay else ""
    return Finding(
        "rate",
        f"a rate of {task.rate:g} Hz{late} is too slow for the robot: the mode that moves "
        f"{_movers(task, shape)} has a time constant of {abs(k) ** -0.5:.2g} s.",
        f"Bring {', and '.join(mends)}.",
    )


def _modes(task: Task, q: Array) -> tuple[Array, Array]:
    """Return each mode's k, and its shape as a row of length 1."""
    mass, _, stiffness = task.robot.statics(q[None])
    ks, shapes = scipy.linalg.eigh(stiffness[0], mass[0])
    return ks, (shapes / np.linalg.norm(shapes, axis=0)).T


def _movers(task: Task, shape: Array) -> str:
    shares = np.abs(shape) / task.derived.envelope.unit
    return listed(np.array(task.robot.joint_names)[shares > 0.5 * shares.max()])
