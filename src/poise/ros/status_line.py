"""Shows a running loop: a live line on a terminal, and an occasional plain one elsewhere."""

import logging
import math
import time
from collections.abc import Mapping
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from poise.core.messages import Status
from poise.loop.prediction import as_sentence

_PLAIN_PERIOD = 1.0
_PLAIN_PERIOD_AFTER_VERDICT = 10.0

_log = logging.getLogger("poise")


def describe(status: Status) -> str:
    """Return `status` as one line."""
    gap = _gap(status.distance, status.angle)
    line = f"{status.elapsed:5.1f} s  {gap}  guard {status.guard}  {status.verdict}"
    if status.guard in ("disarmed", "holding") and not status.reason:
        return f"{line}  `poise arm` arms it"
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

    def running(self, status: Status, warning: str, plant: Mapping[str, str]) -> None:
        """Show the newest status, any warning of the policy, and a shadow's report from `plant`."""
        moves = status.verdict == "running" and (status.guard == "shadow" or not status.halted)
        shown = f"Shadow: {as_sentence(plant)}" if status.guard == "shadow" else describe(status)
        subject = f"{status.verdict}{status.reason}{warning}{status.halted and status.guard}"
        line = "  ".join(filter(None, [shown, warning]))
        self._show(line, subject, _PLAIN_PERIOD if moves else _PLAIN_PERIOD_AFTER_VERDICT)

    def silent(self) -> None:
        """Show that the last status no longer holds."""
        line = "The plant sends no status: it is dead, frozen or inactive."
        self._show(line, "silent", math.inf)

    def moving(self, distance: float, angle: float) -> None:
        """Show how far a move has to go, once that is known."""
        if not math.isnan(distance):
            self._show(f"Moving: {_gap(distance, angle)}", "moving", _PLAIN_PERIOD)

    def say(self, line: str) -> None:
        """Show a line that stays."""
        # A full disk must not end the nodes.
        with suppress(OSError):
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
