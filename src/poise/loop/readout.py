"""A real robot's side of the loop, as far as it only measures."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from poise.core.arrays import Array
from poise.core.component import Health
from poise.core.messages import Aim, Applied, Home, Message
from poise.core.targets import Target
from poise.loop.judge import Judge
from poise.loop.motors import Motors
from poise.loop.preflight import Preflight
from poise.loop.sampler import Sampler
from poise.loop.station import Station
from poise.tasks.task import Task


class Estimated:
    """What the judge can know of a real robot: the guard's estimates."""

    block, penetration = None, 0.0

    def __init__(self, task: Task) -> None:
        self._robot, self.time = task.robot, 0.0
        self._x = np.r_[task.start, np.zeros(task.robot.n)]
        self._lowest, self._highest = np.outer([np.inf, -np.inf], np.ones_like(self._x))
        self.frame_pose(task.frame)  # So that no later look compiles it.

    def note(self, x: Array, driven: bool) -> None:
        """Take the newest state. It counts against the limits if the robot is being `driven`."""
        self._x = x
        if driven:
            self._lowest, self._highest = np.fmin(self._lowest, x), np.fmax(self._highest, x)

    def true_state(self) -> Array:
        return self._x

    def frame_pose(self, link: str) -> Array:
        return self._robot.frame_pose(np.nan_to_num(self._x[: self._robot.n]), link)

    def extremes(self) -> tuple[Array, Array, Array]:
        n = self._robot.n
        return self._lowest[:n], self._highest[:n], np.maximum(-self._lowest, self._highest)[n:]


class Readout(Station):
    """Reads the devices on every beat for the guard, and sends a measurement in every period."""

    def __init__(self, task: Task, target: Target) -> None:
        super().__init__(task)
        self._witness, self._timeout = Estimated(task), task.derived.timeout
        self._judge = Judge(task, target, self._witness)
        self._own, self._shared = (Sampler(task.robot.joint_names) for _ in range(2))
        self._sent_at, self._sensed = -math.inf, False
        self._motors = Motors(task)
        self._preflight = Preflight(task, self._motors)

    def sense(self) -> None:
        self._motors.read()
        self._sensed = True

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, Aim) and self.state != "tripped":
            self._judge.target = message.target
        elif isinstance(message, Home):
            self._preflight.check_homing(t, self._observer.readings.measured_at)
            self._motors.home()
        return ()

    def health(self) -> Health:
        health, fault = super().health(), self._motors.fault or self._motors.reading.fault
        values = {**health.values, "motors": "on" if self._motors.on else "off"}
        values["device fault"] = fault or "none"
        if fault and fault not in health.error:
            health = replace(health, error="; ".join(filter(None, [health.error, fault])))
        return replace(health, values=values)

    def close(self) -> None:
        self._motors.close()

    def _measure(self, t: float) -> list[Message]:
        motors = self._motors
        reading, self._sensed = motors.reading if self._sensed else motors.read(), False
        if measurement := self._own.measure(t, reading):
            self._observe(measurement)
        elif motors.on and self._estimate and t - self._estimate.measured_at > self._timeout:
            self._observe(self._own.nothing(t))
        if self._estimate is not None:
            self._preflight.watch(self._estimate)
            self._witness.note(self._estimate.x, motors.ready)
        if self._started is not None:
            self._witness.time = max(t - self._started, 0.0)
        if t - self._sent_at < self._period - 0.75 * motors.beat and motors.beat < self._period:
            return []
        if (measurement := self._shared.measure(t, reading)) is None:
            return []
        self._sent_at = t
        return [measurement]

    def _report(self, t: float) -> Sequence[Message]:
        statuses = super()._report(t)
        # Again and again, so that an estimator which has outlived another plant hears it too.
        return statuses if self._motors.on or not statuses else [*statuses, motors_off(t)]


def motors_off(t: float) -> Applied:
    return Applied(t, np.zeros(0))
