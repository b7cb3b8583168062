"""The loop on hardware in lockstep time, through a real driver and its emulator."""

from functools import partial
from unittest.mock import patch

from poise.core.messages import Arm, Status
from poise.emulators.lockstep import LockstepClock
from poise.emulators.log import Log
from poise.emulators.registry import emulator_for
from poise.learning.link import Link
from poise.loop.lockstep import Lockstep
from poise.tasks.drivers import connect


class Emulated(Lockstep, Link):
    """`truth` is the emulator's task. As a `Link`, it is armed after `arm_at` seconds."""

    def __init__(self, truth, setup, parts=None, arm_at=0.5):
        self._samples, self._outbox, self._arm_at, self.status = [], [], arm_at, None
        self.emulator = emulator_for(truth, setup.seed, self._samples.append)
        self._clock = LockstepClock(self.emulator)
        with patch("poise.loop.motors.connect", partial(connect, clock=self._clock)):
            super().__init__(setup, parts)
        self._origin = self._clock.now()

    def __exit__(self, *error):
        super().__exit__(*error)
        self.emulator.close()

    @property
    def log(self):
        return Log.of(self._samples)

    def step(self, extra=()):
        if self._now >= self._arm_at:
            extra, self._arm_at = [*extra, Arm(True)], float("inf")
        sent = super().step(extra)
        self.status = next((m for m in sent[::-1] if isinstance(m, Status)), self.status)
        return sent

    def send(self, message):
        self._outbox.append(message)

    def poll(self):
        outbox, self._outbox = self._outbox, []
        return self.step(outbox)

    def finish(self):
        while self.status is None or (self.status.verdict == "running" and not self.status.reason):
            self.step()
        return self.status

    def _beat(self, seconds, extra):
        self._clock.sleep(max(self._origin + seconds - self._clock.now(), 0.0))
        return super()._beat(seconds, extra)
