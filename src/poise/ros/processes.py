"""Starts a process for each part of the loop, watches them, and ends them together."""

import multiprocessing
import os
import signal
import time
from collections.abc import Sequence

from poise.core.errors import InputError
from poise.loop.wiring import PARTS, Part, Setup
from poise.ros.serve import serve

_GRACE = 1.2
"""Seconds that the nodes get to end by themselves."""


class LoopBroken(Exception):
    """The nodes cannot carry on. The message says which one, and why."""


class NodeProcesses:
    """The nodes' processes. Each builds its component at once and joins ROS 2 on `release`.

    They are forked, so that the libraries are imported once and not once for each. Create this
    before `rclpy.init`: the middleware's threads would not survive a fork.
    """

    def __init__(self, setup: Setup, ros_arguments: Sequence[str]) -> None:
        context = multiprocessing.get_context("fork")
        self.building = [part.name for part in PARTS]
        """The parts whose components are not ready yet."""
        self._reports = context.SimpleQueue()
        self._released = context.Semaphore(0)
        self._unfinished_line = b""
        self._output, writer = os.pipe()
        os.set_blocking(self._output, False)
        arguments = (setup, ros_arguments, os.getpid(), writer)
        self._processes = [
            context.Process(target=self._run, args=(part, *arguments), name=part.name)
            for part in PARTS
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
        """Raise `InputError` if a part refused the task, or `LoopBroken` if a process has ended."""
        # Looked at first, so that the report of any process counted here has been sent.
        ended = [(p.name, code) for p in self._processes if (code := p.exitcode) is not None]
        while not self._reports.empty():
            name, refusal = self._reports.get()
            if refusal:
                raise InputError(refusal)
            self.building.remove(name)
        for name, code in ended:
            how = f"signal {-code}: {signal.strsignal(-code)}" if code < 0 else f"status {code}"
            raise LoopBroken(f"The {name} node ended ({how}), so all nodes were stopped.")

    def new_lines(self) -> list[str]:
        """Return the lines that the processes have written since the last call."""
        try:
            written = os.read(self._output, 1 << 16)
        except BlockingIOError:
            return []
        *lines, self._unfinished_line = (self._unfinished_line + written).split(b"\n")
        return [line.decode(errors="replace") for line in lines]

    def stop(self) -> None:
        """Return once no process is left."""
        for process in self._processes:
            process.terminate()
        deadline = time.monotonic() + _GRACE
        for process in self._processes:
            process.join(max(0.0, deadline - time.monotonic()))
            process.kill()
            process.join()

    def _run(
        self, part: Part, setup: Setup, ros_arguments: Sequence[str], parent: int, output: int
    ) -> None:
        # Only the parent writes to the terminal, where it keeps a live line and perhaps JSON.
        os.dup2(output, 1)
        os.dup2(output, 2)

        def report_and_wait() -> None:
            self._reports.put((part.name, ""))
            self._released.acquire()

        try:
            serve(part, setup, ros_arguments, parent, report_and_wait)
        except InputError as error:
            self._reports.put((part.name, str(error)))
