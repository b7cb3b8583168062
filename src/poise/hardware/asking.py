"""Waiting for replies on a link that may lose them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol

from poise.hardware.clock import Clock

RETRY, TRIES = 0.05, 20


class Link(Protocol):
    @property
    def gone(self) -> bool: ...
    def fileno(self) -> int: ...
    def close(self) -> None: ...


class Asker(ABC):
    def __init__(self, link: Link, clock: Clock) -> None:
        self._link, self._clock = link, clock

    @abstractmethod
    def _collect(self) -> None:
        """Take in all that has arrived."""

    def _await(self, done: Callable[[], object], seconds: float) -> bool:
        end = self._clock.now() + seconds
        while not done():
            if (left := end - self._clock.now()) <= 0 or self._link.gone:
                return False
            self._clock.wait(self._link.fileno(), left)
            self._collect()
        return True

    def _ask(
        self, send: Callable[[], object], done: Callable[[], object], tries: int = TRIES
    ) -> bool:
        """Repeat `send` until `done`, and return whether it came to that."""
        for _ in range(tries):
            send()
            if self._await(done, RETRY):
                return True
        return False
