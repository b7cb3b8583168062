"""Starts a process for each part of the loop, watches them, and ends them together."""

import gc
import logging
import multiprocessing
import os
import select
import signal
import time
from collections.abc import Sequence
from multiprocessing.process import BaseProcess

from poise.core.errors import InputError
from poise.loop.wiring import Setup
from poise.ros.deployment import RECORDER, Deployment

# Seconds by which the nodes, and after them the recorder, must have ended by themselves.
_GRACE, _RECORDERS_GRACE = 1.0, 1.6
# A real robot is braked first, and its driver's companions end after that.
_HARDWARE_GRACE = 4.0

_log = logging.getLogger(__name__)


class LoopBroken(Exception):
    """The nodes cannot carry on. The message says which one, and why."""


class NodeProcesses:
    """The nodes' processes. Each builds its component at once and joins ROS 2 on `release`.

    They are forked, so that the libraries are imported once and not once for each. Create this
    before `rclpy.init`: the middleware's threads would not survive a fork.
    """

    def __init__(self, setup: Setup, deployment: Deployment) -> None:
        context = multiprocessing.get_context("fork")
        self._deployment = deployment = deployment.rigged(setup)
        self.lost: dict[str, str] = {}
        """How each node ended that a real robot's safe action goes on without."""
        self.building = deployment.names
        """The nodes that are not ready yet."""
        self._spare = deployment.dispensable
        self._reports = context.SimpleQueue()
        self._released = context.Semaphore(0)
        self._unfinished_line = b""
        self._output, writer = os.pipe()
        arguments = (setup, deployment, os.getpid(), writer)
        self._processes: list[BaseProcess] = [
            context.Process(target=self._run, args=(name, *arguments), name=name)
            for name in deployment.names
        ]
        for process in self._processes:
            process.start()
        os.close(writer)

    @property
    def pids(self) -> dict[str, int | None]:
        return {process.name: process.pid for process in self._processes}

    def release(self) -> None:
        """Let the processes become nodes: the message package is ready."""
        for _ in self._processes:
            self._released.release()

    def check(self) -> None:
        """Raise `InputError` if a node refused its input, or `LoopBroken` if one has ended.

        A node that is dispensable or outlived, and ends after it was ready, is only reported.
        """
        # Looked at first, so that the report of any process counted here has been sent.
        ended = [(p, code) for p in self._processes if (code := p.exitcode) is not None]
        while not self._reports.empty():
            name, refusal = self._reports.get()
            if not refusal:
                self.building.remove(name)
            elif self._dispensable(name):
                _log.warning(refusal)
            else:
                raise InputError(refusal)
        for process, code in ended:
            how = f"signal {-code}: {signal.strsignal(-code)}" if code < 0 else f"status {code}"
            ending = f"The {process.name} node ended ({how})"
            if self._dispensable(process.name):
                loss = "unrecorded" if process.name == RECORDER else "with the model that it has"
                _log.warning("The %s ended (%s). The loop goes on, %s.", process.name, how, loss)
            elif process.name in self._deployment.outlived and not self.building:
                self.lost[process.name] = ending
                _log.warning("%s. The others keep the robot safe until you end them.", ending)
            else:
                raise LoopBroken(f"{ending}, so all nodes were stopped.")
            self._processes.remove(process)

    def new_lines(self, wait: float) -> list[str]:
        """Return the lines written since the last call, waiting up to `wait` seconds for any."""
        if not select.select([self._output], [], [], wait)[0]:
            return []
        written = os.read(self._output, 1 << 16)
        *lines, self._unfinished_line = (self._unfinished_line + written).split(b"\n")
        return [line.decode(errors="replace") for line in lines]

    def stop(self) -> None:
        """Return once no process is left."""
        last = (RECORDER, *self._deployment.companions)
        more = _HARDWARE_GRACE * self._deployment.hardware
        now = time.monotonic()
        _end([each for each in self._processes if each.name not in last], now + max(_GRACE, more))
        _end(self._processes, max(now + _RECORDERS_GRACE, time.monotonic() + more))

    def _dispensable(self, name: str) -> bool:
        return name in self._spare and name not in self.building

    def _run(
        self, name: str, setup: Setup, deployment: Deployment, parent: int, output: int
    ) -> None:
        # Only the parent writes to the terminal, where it keeps a live line and perhaps JSON.
        os.dup2(output, 1)
        os.dup2(output, 2)

        def report_and_wait() -> None:
            self._reports.put((name, ""))
            self._released.acquire()

        try:
            deployment.run(name, setup, parent, report_and_wait)
        except InputError as error:
            self._reports.put((name, str(error)))
        # A forked process exits without destructors. A node that is not collected says no
        # goodbye, and so stays in other programs' graphs for twenty seconds.
        gc.unfreeze()
        gc.collect()


def _end(processes: Sequence[BaseProcess], deadline: float) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(max(0.0, deadline - time.monotonic()))
        process.kill()
        process.join()
