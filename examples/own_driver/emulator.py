"""The board's firmware, around a simulated robot. `poise emulate` and `poise conform` run it."""

import math
from contextlib import ExitStack, suppress

from poise.emulators.serial import SerialEmulator
from poise.tasks.drivers import checked_driver
from poise.tasks.task import Task

WATCHDOG = 0.08


class Motor:
    def __init__(self) -> None:
        self.amperes: float | None = None
        self.deadline = math.inf

    def expire(self) -> None:
        self.amperes, self.deadline = None, math.inf

    def output(self) -> float | None:
        return self.amperes


class EmulatedBoard(SerialEmulator):
    def attach(self, task: Task, seed: int, closing: ExitStack) -> str:
        port = checked_driver(task).options.port
        self.open_port(port, seed, closing)
        self._motor, self._rest = Motor(), b""
        self.devices = [self._motor]
        return f"a board at {port}"

    def frames(self, data: bytes) -> list[bytes]:
        *lines, self._rest = (self._rest + data).split(b"\n")
        return lines

    def tick(self, now: float) -> None:
        if self.machine.faults.device:
            self._motor.expire()

    def obey(self, frame: bytes, now: float) -> None:
        motor, faults = self._motor, self.machine.faults
        word, _, number = frame.partition(b" ")
        on, hot = motor.amperes is not None, bool(faults.device)
        with suppress(ValueError):
            if word == b"read" and not faults.silent:
                (q,), (v,) = self.machine.shafts()
                self.send(f"{float(number)!r} {WATCHDOG} {on:d} {hot:d} {q} {v}\n".encode())
            elif (word == b"on" and not hot) or (word == b"set" and on):
                motor.amperes = float(number)
                motor.deadline = now + WATCHDOG * self.machine.settings.slack
            elif word == b"off":
                motor.expire()
