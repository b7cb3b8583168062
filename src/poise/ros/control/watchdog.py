"""The process that sends the safe action once the sender cannot."""

import gc
import logging
import math
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

import numpy as np

from poise.core.errors import InputError
from poise.ros.control.board import Board, accept, listen
from poise.ros.control.link import Link
from poise.ros.control.options import NAMESPACE
from poise.ros.control.standby import Standby
from poise.ros.signals import end_with_parent, on_stop, stop_requests
from poise.tasks.drivers import checked_driver
from poise.tasks.on_hardware import on_hardware
from poise.tasks.task import Task

TIMEOUT = 0.065
"""Seconds that sender and watchdog wait for each other. A longer `guard.timeout` adds to it."""
BRAKING = 1.5
"""The most seconds for which a watchdog that must end goes on with the safe action."""

_LONGEST_STEP = 0.01
# Seconds for the watchdog of an earlier run to finish.
_PREDECESSOR = BRAKING + 1.5

_log = logging.getLogger(__name__)


def watch(
    task: Task, namespace: str, parent: int, on_built: Callable[[], object] = lambda: None
) -> None:
    """Be the watchdog until SIGINT, SIGTERM or the end of process `parent`, and a little longer."""
    on_stop(signal.SIG_DFL)
    end_with_parent(parent)
    # Ctrl-Z, or a signal to the whole group, must not take it together with the sender.
    with suppress(PermissionError):
        os.setpgid(0, 0)
    for number in (signal.SIGTSTP, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)
    NAMESPACE.set(namespace)
    with ExitStack() as closing:
        watchdog = Watchdog(on_hardware(task), closing)
        on_built()
        stop = closing.enter_context(stop_requests())
        closing.callback(watchdog.part)
        gc.freeze()
        while not stop:
            watchdog.step()
        deadline = time.monotonic() + BRAKING
        watchdog.dismiss_sender()
        while watchdog.braking and time.monotonic() < deadline:
            watchdog.step()


class Watchdog:
    def __init__(self, task: Task, closing: ExitStack) -> None:
        hardware = task.settings.hardware
        assert hardware is not None
        self._task, self._safe_action = task, hardware.safe_action
        self._timeout = max(TIMEOUT, task.derived.timeout - 1 / task.rate - 0.02)
        self._period = min(1 / task.rate, _LONGEST_STEP)
        _, options, self._map = checked_driver(task)
        # Now, so that its machine code is ready before anything can arm.
        self._standby = Standby(task)
        self._link = Link("watchdog", options, self._map.axes, closing)
        self._listener: socket.socket | None = closing.enter_context(self._claim())
        self._board: Board | None = None
        self._turn, self._in_charge, self._following = 0, False, False
        self._due = -math.inf
        self._link.await_robot()

    @property
    def braking(self) -> bool:
        return self._in_charge and not self._standby.done

    def step(self) -> None:
        """Wait for the next period, or for the sender to fail sooner; then act."""
        board = self._wait()
        if board:
            self._check(board)
        reading = self._map.to_joints(self._link.read(self._following or self._in_charge))
        t = time.monotonic()
        self._due = max(self._due + self._period, t + self._period / 2)
        if self._in_charge:
            effort = self._map.to_shafts(self._standby.act(t, reading))
            self._link.send(effort)
            if board and board.marks.taken == board.marks.turn:
                board.effort[:] = effort
                board.parting[:] = self._map.to_shafts(self._standby.parting)
        elif board and self._following:
            sent = board.effort / self._map.to_shafts(np.ones(len(board.effort)))
            self._standby.follow(t, reading, sent)
        if board:
            marks = board.marks
            marks.ready = bool(self._listener and self._link.heard and reading.age.max() < math.inf)
            marks.watched_at = time.monotonic()

    def dismiss_sender(self) -> None:
        """Take over from a sender that drives, and let none arm again."""
        self._listener = None
        if self._board:
            self._board.marks.ready = False
            self._check(self._board)

    def part(self) -> None:
        """Deliver the last message, unless nothing was ever armed."""
        self.dismiss_sender()
        if self._in_charge:
            self._link.deliver(self._map.to_shafts(self._standby.parting))

    def _wait(self) -> Board | None:
        """Return the sender's board when it is time to look at it."""
        board, until = self._board, self._due
        if board and self._following:
            until = min(until, board.marks.wrote_at + self._timeout)
            board.deserted(wait=until - time.monotonic())
            return board
        time.sleep(max(until - time.monotonic(), 0.0))
        # A sender that armed and died within one step has still to be seen to.
        vacant = board is None or (board.deserted() and board.marks.turn == self._turn)
        if vacant and self._listener and (new := accept(self._listener, self._map.axes, 0.005)):
            if board:
                board.peer.close()
            new.marks.timeout, new.marks.carries = self._timeout, self._standby.carries
            self._board, self._turn = new, 0
        return self._board

    def _check(self, board: Board) -> None:
        marks = board.marks
        if (turn := marks.turn) > self._turn:
            self._turn, self._following, self._in_charge = turn, True, False
            np.copyto(self._map.offset, board.offset, where=np.isfinite(board.offset))
            self._standby = Standby(self._task)
        if not self._following:
            return
        late = time.monotonic() - marks.wrote_at
        if late > self._timeout or board.deserted() or not self._listener:
            marks.taken, self._following, self._in_charge = turn, False, True
            if self._listener and late < math.inf:
                how = "has died" if board.deserted() else f"has sent nothing for {late:.3f} s"
                text = f"The sender {how}. The watchdog has taken over, with '{self._safe_action}'."
                # Writing blocks if nobody reads the output.
                threading.Thread(target=_log.warning, args=(text,), daemon=True).start()

    def _claim(self) -> socket.socket:
        deadline = time.monotonic() + _PREDECESSOR
        while (listener := listen(self._link.topic)) is None:
            if time.monotonic() > deadline:
                raise InputError(
                    f"hardware.command_topic: another run of Poise commands {self._link.topic}. "
                    "Stop it first."
                )
            time.sleep(0.05)
        return listener
