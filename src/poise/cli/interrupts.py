"""Ctrl-C for a command that can be resumed."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer


@contextmanager
def interruptible() -> Iterator[list[int]]:
    """Exit quietly on SIGINT or SIGTERM. Yields those that have come.

    A library may swallow the interrupt, or turn it into an error of its own.
    """
    stops: list[int] = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stops
    except BaseException:
        if not stops:
            raise
        print("Stopped. To go on from the last round, repeat with --resume.", file=sys.stderr)
        raise typer.Exit(128 + stops[0]) from None
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if stops else handler)
