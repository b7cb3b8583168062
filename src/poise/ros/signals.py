"""How Poise's processes learn that they must end."""

import ctypes
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PR_SET_PDEATHSIG = 1
# Under nohup, a closed terminal is meant to end nothing.
_HANG_UP = () if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else (signal.SIGHUP,)


def on_stop(handler: Callable[..., object] | signal.Handlers) -> None:
    """Make `handler` the answer to SIGINT, SIGTERM and a closed terminal."""
    for number in (signal.SIGINT, signal.SIGTERM, *_HANG_UP):
        signal.signal(number, handler)


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Yield a list that collects SIGINT and SIGTERM. After the block they are ignored.

    Nothing is raised, so neither a step nor the clean-up that follows is cut short.
    """
    received: list[int] = []
    on_stop(lambda number, _: received.append(number))
    try:
        yield received
    finally:
        on_stop(signal.SIG_IGN)


def end_with_parent(parent: int) -> None:
    """Have the kernel send SIGTERM to this process when `parent` ends, however it ends."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != parent:
        signal.raise_signal(signal.SIGTERM)
