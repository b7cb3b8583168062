"""Finds readings that no robot could give. A filter would follow them, and the motors with it.

The test for jumps needs no model of the dynamics, so a payload or a push does not set it off.
"""

import math
from typing import NamedTuple

import numpy as np

from poise.compiler.routine import bind, compiled
from poise.core.angles import wrapped
from poise.core.arrays import Array
from poise.core.settings import SensorSettings
from poise.estimation.stillness import Stillness
from poise.model.envelope import Envelope

_DEVIATIONS = 8.0
# Velocity sensors lag, and a speed can change much between two readings.
_SPEED_SLACK = 0.2
# Without a velocity to compare with, a joint may be pushed to this many times its limit, and
# accelerate at this many times gravity's pull. A step of this share of a unit is then a jump.
_OVERSPEED, _HARDEST, _STEP = 5.0, 20.0, 0.05
_BETWEEN = 0.05
# A source that is held up may repeat a sample for this many jitters, or else for so many seconds.
_REPEATED, _LEAST_PATIENCE = 3.5, 0.009


class _Allowances(NamedTuple):
    distance: Array
    grain: Array
    speed: Array
    unmeasured_speed: Array
    step: Array
    acceleration: Array
    circular: Array
    jitter: Array


class _Memory(NamedTuple):
    """For each joint: the last plausible reading, and what has happened since."""

    stamp: Array
    position: Array
    velocity: Array
    slope: Array
    doubted: Array
    """By how much the reading after it was off, if it was."""


class Plausibility:
    def __init__(
        self, envelope: Envelope, sensors: SensorSettings, jitter: float, cap: float | None
    ) -> None:
        """Stamps may be off by `jitter` seconds. `cap` is as for `Stillness`."""
        robot, unit = envelope.robot, envelope.unit
        self._names, self._velocity = robot.joint_names, sensors.velocity
        self._stillness = Stillness(
            envelope, sensors, max(_REPEATED * jitter, _LEAST_PATIENCE), cap
        )
        typical = np.minimum(robot.velocity_limit, envelope.frequency * unit)
        allowances = _Allowances(
            distance=_DEVIATIONS * sensors.position_noise + 0.001 * unit,
            grain=self._stillness.grain,
            speed=_DEVIATIONS * sensors.velocity_noise + _SPEED_SLACK * typical,
            unmeasured_speed=_OVERSPEED * robot.velocity_limit,
            step=_STEP * unit,
            acceleration=_HARDEST * envelope.frequency**2 * unit,
            circular=robot.circular,
            jitter=np.array([jitter]),
        )
        self._now = np.zeros((3, robot.n))
        self._memory = np.full((len(_Memory._fields), robot.n), np.nan)
        memory = _Memory(*self._memory)
        self._check = bind("the sensor check", _check, self._now, memory, allowances)

    def forget(self) -> None:
        """Start from the next reading."""
        self._memory[:] = np.nan
        self._stillness.forget()

    def fault(self, stamp: float, values: Array, effort: Array, state: Array) -> str:
        """Return what is wrong with these positions and velocities, or "". NaN is not measured.

        `state` is the filter's, after them.
        """
        now = self._now
        now[0], now[1], now[2] = stamp, values[0], values[1] if self._velocity else np.nan
        joint, still = self._check(), self._stillness.fault(stamp, now[1], now[2], effort, state)
        if joint < 0:
            return still
        return (
            f"the sensor of '{self._names[joint]}' cannot be trusted: "
            "its position jumped, or does not agree with its velocity"
        )


@compiled
def _check(now: Array, last: _Memory, allowed: _Allowances) -> int:
    """Return the index of a joint whose position has jumped, or −1."""
    joint = -1
    for i in range(now.shape[1]):
        t, q, v, before = now[0, i], now[1, i], now[2, i], last.doubted[i]
        if not math.isfinite(q):
            continue
        dt, speed = t - last.stamp[i], 0.5 * (v + last.velocity[i])
        if q == last.position[i] and 0.0 < dt < _REPEATED * allowed.jitter[0]:
            continue
        measured = math.isfinite(speed)
        speed = speed if measured else last.slope[i]
        off = wrapped(q - last.position[i] - speed * dt, allowed.circular[i], np.floor)
        slack = allowed.distance[i] + 1.5 * allowed.grain[i] + abs(speed) * allowed.jitter[0]
        if measured:
            change = min(0.5 * abs(v - last.velocity[i]), allowed.unmeasured_speed[i])
            slower = min(abs(v), abs(last.velocity[i]))
            # Over a long gap, the velocities at its ends say little of the way between.
            slack += _BETWEEN * allowed.acceleration[i] * dt**2
            wrong = abs(off) > slack + (allowed.speed[i] + _SPEED_SLACK * slower + change) * dt
        elif abs(off + speed * dt) > slack + allowed.unmeasured_speed[i] * dt:
            wrong = True
        elif abs(before) > 0.0:
            # After a blow the error would grow. After a jump it stays.
            wrong = abs(off - before) < 0.4 * abs(before)
        else:
            wrong = abs(off) > slack + allowed.step[i] + allowed.acceleration[i] * dt**2
        slope = speed + off / dt if dt > 0.0 else 0.0
        if dt > 0.0 and wrong:
            # A lone outlier is the filter's to drop. After a second, start from the new reading.
            if not abs(before) > 0.0:
                last.doubted[i] = off
                continue
            joint, slope = i, last.slope[i]
        last.stamp[i], last.position[i], last.velocity[i] = t, q, v
        last.slope[i], last.doubted[i] = slope, 0.0
    return joint
