"""Questions on the terminal, or on whatever standard input is, while a robot is looked after."""

import os
import select
import sys
import termios
import time
from collections.abc import Callable
from contextlib import suppress

# Seconds for which a pipe may keep its answer, and the bytes that one may have.
_PATIENCE, _LONGEST = 15.0, 1000


class WallPace:
    now, sleep = staticmethod(time.monotonic), staticmethod(time.sleep)


class Prompts:
    """`stops` collects the signals. Once an answer has failed to come, nothing more is asked."""

    def __init__(self, stops: list[int]) -> None:
        self._stops, self._gone = stops, sys.stdin is None
        self._terminal = not self._gone and os.isatty(0)

    @property
    def stopped(self) -> bool:
        return bool(self._stops)

    def ask(self, question: str, meanwhile: Callable[[], object]) -> str:
        if self._gone:
            return ""
        if self._terminal:
            # What was typed before the question is no consent to it.
            with suppress(termios.error):
                termios.tcflush(0, termios.TCIFLUSH)
        _say(question, end=" ")
        line, stops = b"", len(self._stops)
        end = time.monotonic() + _PATIENCE
        while not line.endswith(b"\n") and len(self._stops) == stops and not self._gone:
            if (byte := _waiting_byte()) is None:
                meanwhile()
            line += byte or b""
            late = time.monotonic() > end and not self._terminal
            self._gone = byte == b"" or late or len(line) > _LONGEST
        if not (self._terminal and line.endswith(b"\n")):
            _say("")
        return line.decode(errors="replace")

    def await_support(self, meanwhile: Callable[[], object]) -> None:
        stops = len(self._stops)
        if stops and not self._terminal:
            return
        answer = self.ask("The motors carry the robot. Support it, and press Enter.", meanwhile)
        if not answer and len(self._stops) == stops and not stops:
            _say("The motors carry the robot until Ctrl-C. Support it first.")
            while not self._stops:
                meanwhile()


def _waiting_byte() -> bytes | None:
    """Return None if there is none yet, and nothing at the end of the input."""
    try:
        return os.read(0, 1) if select.select([0], [], [], 0)[0] else None
    except OSError:
        return b""


def _say(text: str, end: str = "\n") -> None:
    with suppress(OSError):
        print(text, end=end, file=sys.stderr, flush=True)
