"""Finds readings that no robot could give. A filter would follow them, and the motors with it.

The tests need no model of the dynamics, so a payload or a push does not set them off.
"""

import math
from typing import NamedTuple

import numpy as np

from poise.compiler.routine import bind, compiled
from poise.core.angles import wrapped
from poise.core.arrays import Array
from poise.core.settings import SensorSettings
from poise.model.envelope import Envelope

_DEVIATIONS = 8.0
# Velocity sensors lag, and a speed can change much between two readings.
_SPEED_SLACK = 0.2
# Without a velocity to compare with, a joint may be pushed to this many times its limit.
_OVERSPEED = 5.0
# More of its effort limit than any joint's friction takes.
_BREAKAWAY = 0.3
# Seconds by which a stamp may be off, and that a coarse encoder takes to show a start.
_JITTER, _LEAST_PATIENCE = 0.001, 0.01

_FAULTS = (
    "its position jumped, or does not agree with its velocity",
    "its position reading does not change although its effort has",
)


class _Allowances(NamedTuple):
    distance: Array
    speed: Array
    unmeasured_speed: Array
    effort: Array
    circular: Array
    patience: Array


class _Memory(NamedTuple):
    """For each joint: the last plausible reading, and what has happened since."""

    stamp: Array
    position: Array
    velocity: Array
    doubted: Array
    resting_effort: Array
    """The effort when the position last changed."""
    strained_since: Array


class Plausibility:
    def __init__(self, envelope: Envelope, sensors: SensorSettings, period: float) -> None:
        robot, n = envelope.robot, envelope.robot.n
        self._names, self._driven, self._velocity = (
            robot.joint_names,
            robot.driven,
            sensors.velocity,
        )
        typical = np.minimum(robot.velocity_limit, envelope.frequency * envelope.unit)
        effort = np.full(n, np.inf)
        effort[robot.driven] = _BREAKAWAY * robot.effort_limit
        allowances = _Allowances(
            distance=_DEVIATIONS * sensors.position_noise + 0.001 * envelope.unit,
            speed=_DEVIATIONS * sensors.velocity_noise + _SPEED_SLACK * typical,
            unmeasured_speed=_OVERSPEED * robot.velocity_limit,
            effort=effort + [joint.friction for joint in robot.tree.moving],
            circular=robot.circular,
            patience=np.array([sensors.delay + max(period / 2, _LEAST_PATIENCE)]),
        )
        self._now = np.zeros((4, n))
        self._memory = np.full((len(_Memory._fields), n), np.nan)
        memory = _Memory(*self._memory)
        self._check = bind("the sensor check", _check, self._now, memory, allowances)

    def forget(self) -> None:
        """Start from the next reading."""
        self._memory[:] = np.nan

    def fault(self, stamp: float, values: Array, effort: Array) -> str:
        """Return what is wrong with these positions and velocities, or "". NaN is not measured."""
        now = self._now
        now[0], now[1], now[2] = stamp, values[0], values[1] if self._velocity else np.nan
        now[3, self._driven] = effort
        code = self._check()
        if code < 0:
            return ""
        joint, kind = divmod(code, len(_FAULTS))
        return f"the sensor of '{self._names[joint]}' cannot be trusted: {_FAULTS[kind]}"


@compiled
def _check(now: Array, last: _Memory, allowed: _Allowances) -> int:
    """Return −1, or twice a joint's index plus an index into `_FAULTS`."""
    code = -1
    for i in range(now.shape[1]):
        t, q, v, u = now[0, i], now[1, i], now[2, i], now[3, i]
        if not math.isfinite(q):
            continue
        dt, speed = t - last.stamp[i], 0.5 * (v + last.velocity[i])
        expected = speed * dt if math.isfinite(speed) else 0.0
        moved = wrapped(q - last.position[i] - expected, allowed.circular[i], np.floor)
        slack = allowed.unmeasured_speed[i]
        if math.isfinite(speed):
            slack = allowed.speed[i] + _SPEED_SLACK * min(abs(v), abs(last.velocity[i]))
            slack += min(0.5 * abs(v - last.velocity[i]), allowed.unmeasured_speed[i])
        if (
            dt > 0.0
            and abs(moved) > allowed.distance[i] + slack * dt + abs(expected) / dt * _JITTER
        ):
            # A lone outlier is the filter's to drop. After a second, start from the new reading.
            if last.doubted[i] != 1.0:
                last.doubted[i] = 1.0
                continue
            code = 2 * i
        if q != last.position[i] or not dt > 0.0:
            last.resting_effort[i] = u
        if not abs(u - last.resting_effort[i]) > allowed.effort[i]:
            last.strained_since[i] = t
        elif t - last.strained_since[i] > allowed.patience[0]:
            code = 2 * i + 1
        last.stamp[i], last.position[i], last.velocity[i], last.doubted[i] = t, q, v, 0.0
    return code
