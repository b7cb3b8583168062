"""A robot's state and disturbance, from stamped measurements and the efforts that were applied."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Literal, TypeAlias

import numpy as np

from poise.core.arrays import Array
from poise.core.messages import Applied, Estimate, Measurement
from poise.core.settings import SensorSettings
from poise.core.tally import Tally
from poise.estimation.filters import ExtendedKalmanFilter, Filter, Sensor, UnscentedKalmanFilter
from poise.estimation.plausibility import Plausibility
from poise.estimation.process import ProcessNoise, response_kernel, robot_process
from poise.estimation.readings import Readings
from poise.model.robot import Robot

FilterKind: TypeAlias = Literal["extended", "unscented"]

_GATE = 6.0
# A motor that seems weaker than this is blocked, and pushing harder would not help.
_WEAKEST = 0.4
_SHORTEST_STEP = 1e-6


@dataclass(frozen=True)
class Tuning:
    """A robot's filter. The sensors' deviations are over [q, v], and the first over its state."""

    kind: FilterKind
    noise: ProcessNoise
    sensor_deviation: Array
    first_deviation: Array
    longest_step: float
    period: float


class Observer:
    """Filters at the instant that a measurement describes, then predicts over the delay.

    Its results depend only on the messages and their order. While no effort is applied the robot
    counts as held still, and each measurement starts the filter afresh.
    """

    def __init__(
        self,
        robot: Robot,
        sensors: SensorSettings,
        tuning: Tuning,
        plausibility: Plausibility | None = None,
    ) -> None:
        self._plausibility, self.fault = plausibility, ""
        """What `plausibility` found wrong with the last measurement."""
        self._robot, self._sensors, self._tuning = robot, sensors, tuning
        self._process = robot_process(robot, tuning.noise, tuning.longest_step)
        n, size = robot.n, self._process.states
        self._channels = channels = 2 * n if sensors.velocity else n
        noise = np.diag(tuning.sensor_deviation[:channels] ** 2)
        sensor = Sensor(np.eye(channels, size), noise, robot.circular[:channels], _GATE)
        kind = ExtendedKalmanFilter if tuning.kind == "extended" else UnscentedKalmanFilter
        self.filter: Filter = kind(self._process, sensor, np.zeros(size), np.eye(size))
        self.readings = Readings(robot.joint_names, jump=2.5 * tuning.period)
        self.outliers, self.surprise = 0, Tally()
        # Predicting further than this says less than starting again from a measurement does.
        self._longest_gap = max(1.0, 10 * tuning.period)
        kept = 4 * math.ceil((sensors.delay + self._longest_gap) / tuning.period)
        self._efforts: deque[Applied] = deque(maxlen=kept)
        self._first = np.full((2, n), np.nan)
        self._time: float | None = None
        self._stamp, self._released, self._applied_at = -math.inf, math.inf, 0.0
        self._z, self._u, self._h = (np.zeros(size), np.zeros(size)), np.zeros(robot.m), np.zeros(1)
        self._driven, self._full = np.array(robot.driven), np.ones(robot.m)
        parameters, self._model_stamp = self._process.parameters, 0.0
        self._model = parameters[len(parameters) - len(robot.parameters.values) :]
        self._next_model: tuple[float, Array] | None = None
        self._response = response_kernel(robot)
        outputs = (self._z[1], *np.zeros((2, size, size)))
        self._step = self._process.kernel.bind(
            self._z[0], self._u, self._h, self._process.parameters, *outputs
        )

    def apply(self, applied: Applied) -> None:
        """Note the effort that acts from `applied.stamp` on."""
        if not len(applied.effort):
            self._efforts.clear()
            self._applied_at, self._released, self.fault = applied.stamp, math.inf, ""
            if self._plausibility is not None:
                self._plausibility.forget()
            return
        while self._efforts and self._efforts[-1].stamp >= applied.stamp:
            self._efforts.pop()
        self._efforts.append(applied)
        self._applied_at = applied.stamp
        self._released = min(self._released, applied.stamp)

    def remodel(self, stamp: float, values: Array) -> None:
        """From the next estimate on, use other values of the robot's parameters, named `stamp`."""
        self._next_model = stamp, values

    def _take_model(self, stamp: float, values: Array) -> None:
        """Change strength and disturbance, so that the efforts have the effect that they had."""
        n, m, z, model = self._robot.n, self._robot.m, self.filter.x, self._model
        d, s = z[2 * n : 2 * n + m], z[2 * n + m :]
        (c, old), (c_new, new) = (self._response(z[: 2 * n], each) for each in (model, values))
        old, new = old.reshape(m, m), new.reshape(m, m)
        if len(s):
            # A swing's disturbance is slow: what the models differ by just now would stay in it.
            ratio = np.diag(old) / np.diag(new)
            s[:], d[:] = (1 + s) * ratio - 1, d * ratio
        elif self._efforts and self._tuning.noise.drift.any():
            u = self._efforts[0].effort
            d[:] = np.linalg.solve(new, c + old @ (u + d) - c_new) - u
        model[:], self._model_stamp = values, stamp

    def observe(self, measurement: Measurement) -> Estimate | None:
        """Return the estimate at the newest stamp, or None while a joint was never measured."""
        reading = self.readings.read(measurement)
        if reading is None:
            return None
        values, sampled = reading.values, measurement.stamp - self._sensors.delay
        as_read = values.copy() if self._plausibility else values
        if reading.jumped:
            self._stamp, self._released = measurement.stamp, sampled if self._efforts else math.inf
            last = [Applied(sampled, applied.effort) for applied in list(self._efforts)[-1:]]
            self._efforts.clear()
            self._efforts.extend(last)
        elif measurement.stamp < self._stamp - self._longest_gap:
            # Another publisher on another clock: the way from its stamp to ours may be endless.
            self.readings.dropped += 1
            return None
        if self._time is not None and (reading.jumped or sampled > self._time + self._longest_gap):
            self._time, self._first[:] = None, np.nan
        self._stamp = max(self._stamp, measurement.stamp)
        # Not on arrival: a replay cannot tell which efforts had come by then.
        if self._next_model is not None:
            self._take_model(*self._next_model)
            self._next_model = None
        if self._time is None or sampled <= self._released:
            self._start(values, sampled)
        else:
            self._follow(values, self._time, sampled)
        if self._plausibility is not None and self._efforts:
            acting = self._efforts[0].effort
            self.fault = self._plausibility.fault(sampled, as_read, acting, self.filter.x)
        return None if self._time is None else self._estimate(self._time)

    def _start(self, values: Array, sampled: float) -> None:
        n, first = self._robot.n, self._first
        np.copyto(first, values[:2], where=np.isfinite(values[:2]))
        if np.isfinite(first[0]).all():
            measured = np.isfinite(first[1]) & self._sensors.velocity
            deviation = self._tuning.first_deviation.copy()
            deviation[n : 2 * n][measured] = self._tuning.sensor_deviation[n:][measured]
            x = self.filter.x
            x[:n], x[n : 2 * n], x[2 * n :] = first[0], np.where(measured, first[1], 0.0), 0.0
            self.filter.covariance[:] = np.diag(deviation**2)
            self._time = sampled

    def _follow(self, values: Array, since: float, sampled: float) -> None:
        scale, n = self._sensors.effort_scale, self._robot.n
        for u, dt in self._pieces(since, sampled):
            if scale is not None:
                reported = scale * values[2, self._robot.driven]
                u = np.where(np.isfinite(reported), reported, u)
            self.filter.predict(u, dt)
        self._time = max(since, sampled)
        if sampled < since:
            # Another publisher's joints, a little behind: carry their positions forward.
            values[0] += (since - sampled) * self.filter.x[n : 2 * n]
        self.outliers += self.filter.update(values.ravel()[: self._channels])
        self.surprise.add(self.filter.surprise)
        while len(self._efforts) > 1 and self._efforts[1].stamp <= self._time:
            self._efforts.popleft()

    def _estimate(self, since: float) -> Estimate:
        n, m, (z, z_next) = self._robot.n, self._robot.m, self._z
        z[:] = self.filter.x
        for u, dt in self._pieces(since, self._stamp):
            count = self._process.steps(dt)
            self._u[:], self._h[0] = u, dt / count
            for _ in range(count):
                self._step()
                z[:] = z_next
        disturbance, strength = np.zeros(n), self._full.copy()
        disturbance[self._driven] = z[2 * n : 2 * n + m]
        if len(z) > 2 * n + m:
            strength = np.minimum(np.maximum(1 + z[2 * n + m :], _WEAKEST), 1 / _WEAKEST)
        measured_at = min(self.readings.measured_at.tolist())
        x, held = z[: 2 * n].copy(), not self._efforts
        stamps = self._applied_at, self._model_stamp
        return Estimate(self._stamp, x, disturbance, strength, measured_at, held, *stamps)

    def _pieces(self, start: float, end: float) -> Iterator[tuple[Array, float]]:
        """Yield each effort that acted between two times, and for how long."""
        if end - start <= _SHORTEST_STEP:
            return
        for applied, following in zip_longest(self._efforts, islice(self._efforts, 1, None)):
            until = end if following is None else min(following.stamp, end)
            duration = until - max(applied.stamp, start)
            if duration > _SHORTEST_STEP:
                yield applied.effort, duration
