"""The view of a loop in this process. Frames and touches cross a socket that never blocks."""

import logging
import select
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from poise.core.messages import Message
from poise.learning.state import from_bytes, to_bytes
from poise.loop.wiring import Setup
from poise.viewer.frames import FRAME_PERIOD, Access, Frame, Touch
from poise.viewer.process import serving
from poise.viewer.watcher import Pace, Watcher

if TYPE_CHECKING:
    from poise.viewer.page import Page

_LARGEST = 2**17
_WATCHED = "watched"
# Seconds to wait for a browser when a person has given the command, and when a program has.
_PATIENCE, _PROGRAMS_PATIENCE = 60.0, 10.0
_LAST_FRAME = 0.5

_log = logging.getLogger(__name__)


class Pipe:
    """One end. What the other has no room for, or is no longer there to take, is dropped."""

    def __init__(self, end: socket.socket) -> None:
        self._end, self.closed = end, False
        end.setblocking(False)

    def send(self, value: object) -> None:
        with suppress(OSError):
            self._end.send(to_bytes(value), socket.MSG_NOSIGNAL)

    def receive(self, wait: float = 0.0) -> list[Any]:
        """Return all that has come, after waiting up to `wait` seconds for the first."""
        select.select([self._end], [], [], wait)
        values = []
        with suppress(OSError):
            while data := self._end.recv(_LARGEST):
                values.append(from_bytes(data))
            self.closed = True
        return values

    def show(self, frame: Frame) -> None:
        self.send(frame)

    def touches(self) -> list[Touch]:
        return [value for value in self.receive() if isinstance(value, Touch)]


class Spectator(Watcher):
    """Holds the loop at its first message until a browser looks, and to real time after that."""

    def __init__(self, pipe: Pipe, setup: Setup) -> None:
        super().__init__(pipe, setup)
        self._pipe, self._pace, self._begun = pipe, Pace(), False

    def see(self, message: Message) -> None:
        if not self._begun:
            self._begun, patience = True, _PATIENCE if sys.stderr.isatty() else _PROGRAMS_PATIENCE
            _log.info("It starts when a browser opens the view, or in %.0f s.", patience)
            self._pipe.receive(patience)
        self._pace.keep(message)
        super().see(message)


@contextmanager
def spectating(setup: Setup, address: str | None, access: Access) -> Iterator[Spectator]:
    """Yield what takes the loop's messages, while its view is served."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs, serving(setup, address, access, partial(_feed, theirs)) as process:
        theirs.close()
        yield (spectator := Spectator(Pipe(ours), setup))
        spectator.show()
        ours.shutdown(socket.SHUT_WR)
        process.join(_LAST_FRAME)


def _feed(end: socket.socket, page: "Page") -> None:
    pipe, announced = Pipe(end), False
    while not pipe.closed:
        for frame in pipe.receive(FRAME_PERIOD)[-1:]:
            page.show(frame)
        page.mind_silence()
        if page.watched and not announced:
            announced = True
            pipe.send(_WATCHED)
        for touch in page.touches():
            pipe.send(touch)
