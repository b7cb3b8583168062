"""The rig under examination: its readings on a steady beat, and the person beside it."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from poise.core.arrays import Array
from poise.loop.motors import Motors
from poise.tasks.task import Task

_DEVIATIONS = 5.0


class Halt(Exception):
    """The motion cannot go on. The message says why."""


class Pace(Protocol):
    def now(self) -> float: ...
    def sleep(self, seconds: float) -> None: ...


class User(Protocol):
    @property
    def stopped(self) -> bool:
        """Whether Ctrl-C has been pressed."""

    def ask(self, question: str, meanwhile: Callable[[], object]) -> str:
        """Return the answer, or "" if none comes. Call `meanwhile` again and again until then."""

    def await_support(self, meanwhile: Callable[[], object]) -> None:
        """Return once the motors that carry the robot may be switched off."""


class Trace(NamedTuple):
    """A row for each beat. Positions do not wrap."""

    times: Array
    stamps: Array
    """When each joint was measured."""
    positions: Array
    velocities: Array


class Session:
    """Keeps each joint's newest position and velocity, as the task's actuator map gives them."""

    def __init__(self, task: Task, motors: Motors, pace: Pace, user: User) -> None:
        self.task, self.motors, self.pace, self.user = task, motors, pace, user
        self.robot, self.unit = task.derived.envelope.robot, task.derived.envelope.unit
        self.t = self._due = pace.now()
        self.q, self.v = np.full(task.robot.n, np.nan), np.zeros(task.robot.n)
        self.stamps = np.full(task.robot.n, -math.inf)
        self.read_seconds = 0.0
        self.jitter = np.zeros((2, task.robot.n))
        """The most that noise alone does to a position, and to a velocity."""
        self.before_off: Callable[[], object] = lambda: None
        """Called between the last effort and the switching off."""
        self.each_beat: Callable[[], object] = lambda: None
        """Called after each reading."""

    @property
    def measures_velocity(self) -> bool:
        reported = np.isfinite(self.motors.reading.velocity).all()
        return bool(reported and self.task.settings.sensors.velocity)

    def beat(self) -> None:
        self.pace.sleep(max(self._due - self.pace.now(), 0.0))
        began = self.pace.now()
        self._due = max(self._due + self.motors.beat, began + self.motors.beat / 2)
        reading = self.motors.read()
        self.t = self.pace.now()
        self.read_seconds, stamps = self.t - began, self.t - reading.age
        moved = self.robot.difference(reading.position, self.q)
        new = np.isfinite(reading.position) & np.isfinite(stamps)
        new &= (stamps > self.stamps + self.motors.beat / 4) | (moved != 0)
        step = np.where(new, stamps, 0.0) - self.stamps
        slope = np.nan_to_num(moved) / np.maximum(step, self.motors.beat / 4)
        self.v = np.where(new, reading.velocity if self.measures_velocity else slope, self.v)
        self.q = np.where(new, np.where(np.isnan(self.q), reading.position, self.q + moved), self.q)
        self.stamps = np.where(new, stamps, self.stamps)
        self.each_beat()

    def watch(self, seconds: float, until: Callable[[], object] = lambda: False) -> Trace:
        """Return the beats of so many `seconds`. Raises `Halt` on Ctrl-C."""
        rows, end = [], self.pace.now() + seconds - self.motors.beat / 2
        while True:
            self.check_stop()
            self.beat()
            rows.append((self.t, self.stamps, self.q, self.v))
            if until() or self.t >= end:
                return Trace(*map(np.array, zip(*rows, strict=True)))

    def note_noise(self, trace: Trace) -> None:
        """Take the noise from a trace in which the robot rests, or moves smoothly."""
        if len(trace.times) > 2:
            bends = np.diff([trace.positions, trace.velocities], 2, axis=1)
            self.jitter = _DEVIATIONS * np.nan_to_num(bends).std(axis=1) / math.sqrt(6)

    def ask(self, question: str) -> str:
        self.check_stop()
        answer = self.user.ask(question, self.beat)
        self.check_stop()
        return answer.strip().lower()

    def confirms(self, question: str) -> bool:
        return self.ask(f"{question} [y/N]") in ("y", "yes")

    def check_stop(self) -> None:
        if self.user.stopped:
            raise Halt("it was interrupted")
