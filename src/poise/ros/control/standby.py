"""The watchdog's own filter and guard, which follow the sender until they must take its place."""

import math

import numpy as np

from poise.core.arrays import Array
from poise.core.messages import Applied, Command, Estimate
from poise.hardware.driver import Reading
from poise.loop.sampler import Sampler
from poise.loop.station import Station
from poise.tasks.task import Task

# A robot rests once no driven joint has left this many radians, or their like, for so many seconds.
_STILL, _STILL_FOR = 0.002, 0.25
_DEVIATIONS = 6.0
# Seconds over which the effort that holds a resting robot is averaged.
_AVERAGE = 0.08


class Standby(Station):
    """For one turn of the sender. Readings are the joints', and efforts are what drives get."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        hardware, robot = task.settings.hardware, task.robot
        assert hardware is not None
        self.carries = hardware.safe_action == "hold" and not hardware.adds_gravity
        """Whether the robot needs an effort to stay where the safe action leaves it."""
        self._brakes = hardware.safe_action != "zero"
        self._sampler = Sampler(robot.joint_names)
        self._driven, self._timeout = robot.driven, task.derived.timeout
        noise = task.settings.sensors.position_noise
        self._still = (_STILL * task.derived.envelope.unit + _DEVIATIONS * noise)[robot.driven]
        self._added, self._mean, self._place = np.zeros((3, robot.m))
        self._distrusts, self._t, self._moved_at = False, -math.inf, math.inf

    def follow(self, t: float, reading: Reading, sent: Array) -> None:
        """Note what the sender has `sent`, so that the safe action can begin from it."""
        if estimate := self._read(t, reading):
            self._guard.accept(t, Command(t, sent + self._added))
            if not self._distrusts:
                # A pause of this process must not leave it with an old place to hold.
                self._guard.reset(t)
            to_drive, applied = self._guard.act(t, estimate)
            self._added = applied.effort - to_drive
            self._observer.apply(Applied(t, sent + self._added))

    def act(self, t: float, reading: Reading) -> Array:
        """Return the safe action."""
        self._guard.trip("the watchdog took over")
        if (estimate := self._read(t, reading)) is None:
            return self._mean
        to_drive, applied = self._guard.act(t, estimate)
        self._observer.apply(applied)
        place = estimate.x[self._driven]
        if self._moved_at > t or (np.abs(place - self._place) > self._still).any():
            self._place, self._moved_at = place, t
        self._mean += min((t - self._t) / _AVERAGE, 1.0) * (to_drive - self._mean)
        self._t = t
        return to_drive

    @property
    def done(self) -> bool:
        """Whether more of the safe action would change nothing."""
        return not self._brakes or self._distrusts or self._rests

    @property
    def parting(self) -> Array:
        """The effort to leave for ever. A braking effort would drive the robot back the other way.

        What has been seen to hold the robot is better than the model's idea of its weight.
        """
        if not self.carries:
            return np.zeros_like(self._mean)
        return self._mean if self._rests else self._guard.weight

    @property
    def _rests(self) -> bool:
        return not self._distrusts and self._t - self._moved_at > _STILL_FOR

    def _read(self, t: float, reading: Reading) -> Estimate | None:
        if measurement := self._sampler.measure(t, reading):
            self._observe(measurement)
        elif self._estimate and t - self._estimate.measured_at > self._timeout:
            self._observe(self._sampler.nothing(t))
        self._distrusts |= bool(self._observer.fault)
        return self._estimate
