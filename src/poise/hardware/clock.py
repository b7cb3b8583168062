"""The time that a driver goes by. Tests give it another, to check deadlines exactly."""

import select
import time


class Clock:
    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def wait(self, fileno: int, seconds: float) -> None:
        """Return once `fileno` can be read, and after `seconds` at the latest."""
        poll = select.poll()
        poll.register(fileno, select.POLLIN)
        poll.poll(1e3 * max(seconds, 0.0))


SYSTEM = Clock()
