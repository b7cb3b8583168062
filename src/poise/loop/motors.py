"""A real robot's motors and encoders, in the joints' units, and whether they are on."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.hardware.driver import LONGEST_WATCHDOG, Reading
from poise.tasks.drivers import connect
from poise.tasks.task import Task

SLOWEST_RATE = 60.0
# Seconds that a driver's `enable` may take, and that the motors get to come on after it.
_LONGEST_CALL, _SWITCHING = 3.0, 1.0


def beats_of(task: Task) -> int:
    """Return how often in a period the devices are served. Their watchdogs do not wait for one."""
    return math.ceil(SLOWEST_RATE / task.rate - 1e-9)


class Motors:
    """Connects with every motor off. No error in the driver gets past it, but as a `fault`."""

    def __init__(self, task: Task) -> None:
        settings, n = task.settings.hardware, task.robot.n
        assert settings is not None
        self.beat = 1 / (task.rate * beats_of(task))
        """Seconds from one reading to the next."""
        self._slow = beats_of(task) > 1
        self._lapse = max(LONGEST_WATCHDOG, task.derived.timeout)
        self._incremental = [k for k, each in settings.actuators.items() if each.home is not None]
        self.doubts_home = False
        """Set it when an encoder may have lost its count."""
        self.on = self.ready = False
        """Whether they were told to come on, and whether they have."""
        unknown = np.full(n, np.nan)
        self.reading = self._nothing = Reading(unknown, unknown, unknown, np.full(n, np.inf), False)
        self._enabled_at = self._written_at = -math.inf
        self._effort, self._error = np.zeros(task.robot.m), ""
        self._known: str | None = None
        self._driver, self._map = connect(task, self.beat)

    @property
    def unhomed(self) -> list[str]:
        """The joints whose positions mean nothing yet."""
        return self._incremental if self.doubts_home else list(self._map.unhomed)

    @property
    def fault(self) -> str:
        """What is wrong, unless it is from before the start or the last `acknowledge`."""
        fault = self.reading.fault
        return self._error or (fault if fault != self._known else "")

    def acknowledge(self) -> None:
        """Let the present fault pass for now: a device clears it only as it is switched on."""
        self._known, self._error = self.reading.fault, ""

    def read(self) -> Reading:
        self.reading = self._nothing
        with self._catching():
            self.reading = self._map.to_joints(self._driver.read())
        if self.on and self.reading.enabled:
            self.ready, self._known = True, ""
        elif self._known is None or not self.reading.fault:
            self._known = self.reading.fault
        return self.reading

    def lost(self, t: float) -> str:
        """Return why motors that are on can no longer be taken to obey, or ""."""
        if t - self._written_at > self._lapse:
            return f"the plant's process stood still for {t - self._written_at:.3f} s"
        if self._error or (self.ready and not self.reading.enabled):
            return self._error or self.reading.fault or "a motor has switched itself off"
        if not self.ready and t - self._enabled_at > _SWITCHING:
            cause = self.reading.fault or "check their power and any emergency stop"
            return f"the motors did not come on within {_SWITCHING:g} s: {cause}"
        return ""

    def enable(self, t: float, effort: Array) -> None:
        """Begin to switch on. The driver's refusal raises `InputError`."""
        try:
            self._driver.enable(self._map.to_shafts(effort))
        except Exception as error:
            self.disable()
            raise InputError(_described(error)) from None
        self.on, self._enabled_at, self._written_at, self._effort = True, t, t, effort

    def excuse(self, t: float) -> None:
        """Count from `t` on, as the driver's `enable` may have kept the process waiting."""
        if t - self._enabled_at < _LONGEST_CALL:
            self._enabled_at = self._written_at = t

    def write(self, t: float, effort: Array) -> None:
        self._written_at, self._effort = t, effort
        with self._catching():
            self._driver.write(self._map.to_shafts(effort))

    def keep_alive(self, t: float) -> None:
        """Write the last effort again: at a slow rate after each reading, and else if it is old.

        A driver takes two readings without a write between them for a sender that has stopped.
        """
        if self._slow or t - self._written_at > 0.5 / SLOWEST_RATE:
            self.write(t, self._effort)

    def disable(self) -> None:
        self.on = self.ready = False
        with self._catching():
            self._driver.disable()

    def home(self) -> None:
        """Take the last reading for the home of each incremental encoder."""
        if not self._incremental:
            raise InputError("No joint needs homing: none has `home` in hardware.actuators.")
        self._map.home(self.reading.position)
        self.doubts_home = False

    def close(self) -> None:
        self._driver.close()

    @contextmanager
    def _catching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._error = _described(error)


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"the driver raised {error!r}"
