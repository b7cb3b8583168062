"""A driver whose devices are a PyBullet robot in the same process, with faults to switch on."""

import os
import time
from contextlib import suppress
from typing import ClassVar

import numpy as np

from poise import load_task
from poise.core.errors import InputError
from poise.core.settings import Settings
from poise.hardware.driver import Reading
from poise.plants.bullet import BulletPlant

WATCHDOG = 0.1


class Options(Settings):
    task: str
    changes: tuple[str, ...] = ()
    """Overrides of that task, which make the real robot."""
    seed: int = 0
    quantum: float = 0.0
    real_time: bool = False
    """Otherwise each reading takes one period. In real time, there is no watchdog."""
    chatter: int = 0
    """Bytes to print with each effort."""
    diary: str | None = None
    """A file that gets a line for each call but `read`."""


class Bench:
    """Its brakes hold the robot until the motors first come on, unless `braked` is cleared."""

    Options, effort_unit = Options, "torque"
    made: ClassVar[list["Bench"]] = []

    def __init__(self, options, axes, period):
        self.task = task = load_task(options.task, options.changes)
        self.options, self.period = options, period
        self.place(task.draw_start(options.seed))
        self.now, self.enabled, self.braked, self.fault = -period, False, True, ""
        self.writes, self.enables = [], 0
        self.refusal, self.comes_on, self.cut, self.sign = "", True, False, 1.0
        self.tamper = lambda q, v: None
        """Changes positions and velocities in place."""
        self._began, self._written_at, self._last = time.monotonic(), 0.0, None
        self.made.append(self)

    def place(self, q):
        """Put the robot at rest at `q`, as hands would."""
        if hasattr(self, "plant"):
            self.plant.close()
        task, settings = self.task, self.task.settings
        self.plant = BulletPlant(
            task.simulated_tree,
            settings.simulator,
            settings.sensors,
            start=np.array(q, float),
            period=self.period,
            seed=self.options.seed,
            tool=task.frame,
        )
        self._moved = 0.0

    def read(self):
        step = time.monotonic() - self._began - self.now if self.options.real_time else self.period
        self.now += step
        if not self.braked:
            self._moved += step
            self.plant.advance_to(self._moved)
        if self.enabled and self.now - self._written_at > WATCHDOG and not self.options.real_time:
            self.break_down("the watchdog has expired")
        if not self.cut:
            self._last = self.now, self._sense()
        stamp, (q, v, u) = self._last
        now = time.monotonic() - self._began if self.options.real_time else self.now
        return Reading(q, v, u, np.full(len(q), now - stamp), self.enabled, self.fault)

    def enable(self, effort):
        self._note("enable", effort)
        if self.refusal:
            raise InputError(self.refusal)
        self.enables += 1
        if self.comes_on:
            self.enabled, self.braked, self.fault = True, False, ""
            self.write(effort)

    def write(self, effort):
        self._note("write", effort)
        if self.options.chatter:
            with suppress(BlockingIOError):
                os.write(2, b"." * self.options.chatter + b"\n")
        if self.enabled and not self.cut:
            self.plant.apply(self.sign * effort)
            self.writes.append((self.now, effort.copy()))
            self._written_at = self.now

    def disable(self):
        self._note("disable", ())
        if not self.cut:
            self.break_down(self.fault)

    def close(self):
        self.disable()
        self.plant.close()

    def break_down(self, fault):
        if self.enabled:
            self.writes.append((self.now, np.zeros(self.task.robot.m)))
            self.plant.apply(self.writes[-1][1])
        self.enabled, self.fault = False, fault

    def _sense(self):
        measured, quantum = self.plant.measure(self.now), self.options.quantum
        q = quantum * np.round(measured.position / quantum) if quantum else measured.position
        v = measured.velocity if len(measured.velocity) else np.full(len(q), np.nan)
        self.tamper(q, v)
        return q, v, measured.effort

    def _note(self, call, effort):
        if self.options.diary:
            with open(self.options.diary, "a") as file:  # noqa: PTH123
                print(time.monotonic(), call, *effort, file=file)
