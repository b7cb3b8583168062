"""Shows a running loop: a live line on a terminal, and an occasional plain one elsewhere."""

import logging
import math
import time

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from poise.core.messages import Status

_PLAIN_PERIOD = 1.0
_PLAIN_PERIOD_AFTER_VERDICT = 10.0

_log = logging.getLogger("poise")


def describe(status: Status) -> str:
    """Return `status` as one line."""
    gap = _gap(status.distance, status.angle)
    line = f"{status.elapsed:5.1f} s  {gap}  guard {status.guard}  {status.verdict}"
    return f"{line}: {status.reason}" if status.reason else line


def _gap(distance: float, angle: float) -> str:
    return f"{distance * 1000:7.1f} mm and {math.degrees(angle):5.1f}° from the goal"


class StatusLine(logging.Handler):
    """Where the supervisor reports. Within a `with` block, Poise's log goes above the line."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console
        self._displaced: list[logging.Handler] = []
        self._spinner = Spinner("dots")
        self._live = Live(self._spinner, console=console, transient=True, refresh_per_second=8)
        self._subject = ""
        self._printed_at = 0.0

    def __enter__(self) -> "StatusLine":
        self._displaced, _log.handlers = _log.handlers, [self]
        return self

    def __exit__(self, *error: object) -> None:
        _log.handlers = self._displaced
        self._live.stop()

    def emit(self, record: logging.LogRecord) -> None:
        self.say(record.getMessage())

    def starting(self, activity: str) -> None:
        """Show what the loop is waiting for."""
        self._show(f"Starting: {activity}", activity, math.inf)

    def running(self, status: Status, warning: str = "") -> None:
        """Show the newest status, and the policy's warning if it has one."""
        period = _PLAIN_PERIOD if status.verdict == "running" else _PLAIN_PERIOD_AFTER_VERDICT
        line = "  ".join(filter(None, [describe(status), warning]))
        self._show(line, status.verdict + status.reason + warning, period)

    def moving(self, distance: float, angle: float) -> None:
        """Show how far a move has to go, once that is known."""
        if not math.isnan(distance):
            self._show(f"Moving: {_gap(distance, angle)}", "moving", _PLAIN_PERIOD)

    def say(self, line: str) -> None:
        """Show a line that stays."""
        self._console.print(Text.from_ansi(line), soft_wrap=True)

    def _show(self, line: str, subject: str, period: float) -> None:
        """Without a terminal, print `line` only for a new `subject` or after `period` seconds."""
        if self._console.is_interactive:
            self._spinner.update(text=Text(line))
            # Started no sooner, because its thread must not exist when the nodes are forked.
            self._live.start()
        elif subject != self._subject or time.monotonic() - self._printed_at > period:
            self._subject, self._printed_at = subject, time.monotonic()
            self.say(line)
