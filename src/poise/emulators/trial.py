"""A driver on trial: connected to its emulator, or to real devices, and watched."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from copy import copy

import numpy as np

from poise.core.arrays import Array
from poise.core.settings import SensorSettings
from poise.emulators.emulator import Emulator
from poise.emulators.faults import Faults
from poise.emulators.lockstep import LockstepClock
from poise.emulators.log import Sample
from poise.emulators.registry import emulator_for
from poise.hardware.clock import SYSTEM
from poise.hardware.driver import LONGEST_WATCHDOG, Reading
from poise.tasks.drivers import checked_driver, connect
from poise.tasks.task import Task

PERIOD = 0.01
_PROBE = 0.2
"""The share of each joint's limit that an emulated motor is asked for."""
_LONGEST_START = 1.0

Beside = Callable[[Task], AbstractContextManager[object]]
"""Runs whatever the task's driver needs beside it, such as a watchdog's process."""


class Broken(Exception):
    """The driver has broken a promise."""


def expect(kept: object, complaint: str) -> None:
    if not kept:
        raise Broken(complaint)


class Trial:
    """On `hardware` every effort is zero, and the driver's word is all that there is to go by."""

    def __init__(
        self,
        task: Task,
        seed: int,
        hardware: bool,
        closing: ExitStack,
        beside: Beside = nullcontext,
    ) -> None:
        self.task, self.clock = task, SYSTEM
        self.samples: list[Sample] = []
        self._emulator: Emulator | None = None
        self.slack, given = 1.0, {}
        if not hardware:
            exact = copy(task)
            exact.settings = task.settings.model_copy(update={"sensors": SensorSettings()})
            self._emulator = closing.enter_context(emulator_for(exact, seed, self.samples.append))
            self.slack = self._emulator.machine.settings.slack
            if "clock" in inspect.signature(checked_driver(task).kind).parameters:
                self.clock = given["clock"] = LockstepClock(self._emulator)
            else:
                self._emulator.start()
        self.patience = self.slack * LONGEST_WATCHDOG
        closing.enter_context(beside(task))
        self.driver, self.map = connect(task, PERIOD, **given)
        closing.callback(self.driver.close)
        self.probe: Array = (0.0 if hardware else _PROBE) * task.robot.effort_limit
        self.effort = self.map.to_shafts(self.probe)
        self.wrote_at = self.clock.now()
        self._driving: list[float] = []

    def run(self, seconds: float, write: bool = False) -> Reading:
        """Read, and perhaps write, each period. Return the last reading."""
        end = self.clock.now() + seconds
        while True:
            due, reading = self.clock.now() + PERIOD, self.driver.read()
            if write:
                self.driver.write(self.effort.copy())
                self.wrote_at = self.clock.now()
            self.clock.sleep(max(due - self.clock.now(), 0.0))
            if self.clock.now() >= end:
                return reading

    def arm(self) -> Reading:
        self.run(self.slack * PERIOD)
        self.driver.enable(self.effort.copy())
        end = self.clock.now() + _LONGEST_START
        while not (reading := self.run(0.0, write=True)).enabled:
            expect(self.clock.now() < end, f"enabled is false after 1 s. {reading.fault}".strip())
        reading = self.run(3 * self.slack * PERIOD, write=True)
        self._driving = self.samples[-1].effort if self.samples else []
        return reading

    def inject(self, faults: Faults) -> None:
        assert self._emulator is not None
        self._emulator.inject(faults)

    def expect_stop(self, since: float) -> None:
        """Demand that no motor has had the written effort for longer than a watchdog waits."""
        late = [
            sample.time
            for sample in list(self.samples)
            if sample.time > since + self.patience
            and (np.equal(sample.effort, self._driving) & sample.enabled).any()
        ]
        expect(not late, f"a motor still drove {max(late, default=0) - since:.2f} s later")
