"""A time that passes only when a driver or its caller waits, so that deadlines are exact."""

import select

from poise.emulators.emulator import LONGEST_STEP, Emulator
from poise.hardware.clock import Clock

_ROUND_TRIP = 2e-4


class LockstepClock(Clock):
    """Give it to a driver as its `clock`, and it steps the emulator."""

    def __init__(self, emulator: Emulator) -> None:
        self._emulator, self._now = emulator, 0.0
        emulator.step(0.0)

    def now(self) -> float:
        return self._now

    def wait(self, fileno: int, seconds: float) -> None:
        self.sleep(_ROUND_TRIP)
        if not select.select([fileno], [], [], 0)[0]:
            self.sleep(min(seconds - _ROUND_TRIP, LONGEST_STEP))

    def sleep(self, seconds: float) -> None:
        """Let time pass. What the driver has sent arrives first."""
        end = self._now + seconds
        self._emulator.step(self._now)
        while self._now < end:
            self._now = min(self._now + LONGEST_STEP, end)
            self._emulator.step(self._now)
