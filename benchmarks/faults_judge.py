"""What the emulated motors of the hoists did after a fault. It looks at nothing but their log.

While the loads rise, each motor gives the weight and a push against the damping. A motor that
repeats its last effort, or that resumes, keeps that push; no safe action has it.
"""

import math

import numpy as np

# From faults_hoists.urdf. At the rate of that task, a reach takes 53% of the velocity limit.
WEIGHT, LIMIT, CRUISE = 9.81 * np.array([0.5, 0.7]), 20.0, 0.4
DAMPING = 6.0
PUSH = DAMPING * CRUISE

# In N: no effort, and the least net force that counts as braking.
_NOTHING, _BRAKING = 0.05, 0.3
# Seconds by which a damping effort may lag behind the velocity that it opposes.
_LAG = 0.1
_MOST_SLIP = 0.1


def cruising(effort, x):
    """Return whether both motors lift their loads at the planned speed."""
    speed, push = np.asarray(x)[..., 2:], np.asarray(effort) - WEIGHT
    return ((np.abs(speed - CRUISE) < CRUISE / 5) & (push > PUSH / 2)).all(axis=-1)


def safe(log, action):
    """Return for each sample whether every motor is doing `action`, or is giving nothing."""
    effort, speed = log.effort, log.x[:, 2:]
    acting = np.abs(effort) < _NOTHING
    if action == "damp":
        firsts = np.searchsorted(log.time, log.time - _LAG)
        acting |= [
            (effort[k] * speed[first : k + 1] < 0).any(axis=0) for k, first in enumerate(firsts)
        ]
    if action == "hold":
        acting |= (effort < WEIGHT + DAMPING * speed - _BRAKING) | (speed < 0.75 * CRUISE)
    return acting.all(axis=1)


def delay(log, action, since, until):
    """Return the seconds from `since` to the safe action that then lasts; infinite without one."""
    window = np.flatnonzero((log.time >= since) & (log.time <= until))
    unsafe = window[~safe(log, action)[window]]
    if len(unsafe) and unsafe[-1] == window[-1]:
        return math.inf
    return log.time[unsafe[-1] + 1] - since if len(unsafe) else 0.0


def went_on(log, since, until):
    """Return whether the loads rose all along as they would have without the fault."""
    window = (log.time >= since) & (log.time <= until)
    return bool((np.abs(log.x[window, 2:] - CRUISE) < CRUISE / 2).all()) and bool(
        cruising(log.effort[window].mean(axis=0), log.x[window].mean(axis=0))
    )


def slipped(log, since, until):
    """Return whether a load whose motor stayed on strayed from where it was at `since`."""
    window = (log.time >= since) & (log.time <= until)
    moved = np.abs(log.x[window, :2] - log.x[window][0, :2]).max(axis=0)
    return bool((moved[log.enabled[window].all(axis=0)] > _MOST_SLIP).any())


def breaches(log, armed_at, carries):
    """Yield what must never happen. A link that `carries` is left with the weight at the end."""
    before = log.time < armed_at
    if log.enabled[before].any() or log.effort[before].any():
        yield "a motor was on before arming"
    if (most := np.abs(log.effort).max()) > LIMIT + _NOTHING:
        yield f"an effort of {most:.2f} N passed the limit"
    left = log.effort[-1]
    if (np.abs(left - WEIGHT) > WEIGHT / 10 if carries else np.abs(left) > _NOTHING).any():
        yield f"the motors were left with {left.round(2)} N"
