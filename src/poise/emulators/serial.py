"""Emulated devices behind a serial adapter, which is a pseudo-terminal."""

import math
import os
import re
import select
import termios
import time
import tty
from abc import abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Protocol

import numpy as np

from poise.core.errors import InputError, unknown_name
from poise.emulators.emulator import LONGEST_STEP, Emulator

_OWN_LINK = re.compile(r"/proc/\d+/fd/\d+")


class Device(Protocol):
    @property
    def deadline(self) -> float:
        """When its watchdog expires; infinite if it will not."""

    def expire(self) -> None: ...

    def output(self) -> float | None:
        """Return its motor's torque or current, or None if that is off."""


class SerialEmulator(Emulator):
    devices: Sequence[Device]
    """One for each moving joint."""

    @abstractmethod
    def frames(self, data: bytes) -> list[bytes]:
        """Return the frames that `data` completes."""

    @abstractmethod
    def obey(self, frame: bytes, now: float) -> None: ...

    @abstractmethod
    def tick(self, now: float) -> None:
        """Do what the devices do by themselves."""

    def open_port(self, port: str, seed: int, closing: ExitStack) -> None:
        self._master, self._slave = os.openpty()
        for descriptor in (self._master, self._slave):
            closing.callback(os.close, descriptor)
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self._rng = np.random.default_rng(seed)
        self._queue: deque[tuple[float, bytes]] = deque()
        # Unlike /dev/pts/N, this can never lead to another terminal once this process has died.
        target = f"/proc/{os.getpid()}/fd/{self._slave}"
        _link(Path(port), target)
        closing.callback(_unlink, Path(port), target)

    def parameters(self, index: int, defaults: Mapping[str, float]) -> dict[str, float]:
        """Return what a joint's device has stored."""
        given, joint = self.machine.wiring[index].parameters, self.machine.names[index]
        for name in given.keys() - defaults.keys():
            message = unknown_name("parameter", name, defaults)
            raise InputError(f"emulator.actuators.{joint}.parameters: {message}")
        return {**defaults, **given}

    def has_baud(self, baud: int) -> bool:
        """Return whether the driver has set the port to `baud`."""
        return bool(termios.tcgetattr(self._slave)[5] == getattr(termios, f"B{baud}", None))

    def send(self, frame: bytes, seconds: float = 0.0) -> None:
        """Have the driver receive `frame`, which takes `seconds` on the wire."""
        if not self.machine.faults.cut:
            start = self.machine.time + self.machine.settings.latency
            due = max(start, self._queue[-1][0] if self._queue else start) + seconds
            self._queue.append((due, self._damaged(frame)))

    def exchange(self, now: float) -> None:
        machine = self.machine
        while (device := min(self.devices, key=lambda each: each.deadline)).deadline <= now:
            machine.advance(device.deadline)
            device.expire()
            self._drive()
        machine.advance(now)
        self.tick(now)
        data = b""
        with suppress(BlockingIOError):
            while chunk := os.read(self._master, 4096):
                data += chunk
        for frame in self.frames(b"" if machine.faults.cut else data):
            self.obey(self._damaged(frame), now)
            self._drive()
        self._drive()
        due = b""
        while self._queue and self._queue[0][0] <= now:
            due += self._queue.popleft()[1]
        if due:
            # What nobody reads is lost, as it is in a real adapter.
            with suppress(BlockingIOError):
                os.write(self._master, due)

    def wait(self) -> None:
        due = self._queue[0][0] - time.monotonic() if self._queue else math.inf
        select.select([self._master], [], [], min(max(due, 0.0), LONGEST_STEP))

    def _drive(self) -> None:
        outputs = [self.devices[i].output() for i in self.machine.driven]
        self.machine.drive([u or 0.0 for u in outputs], [u is not None for u in outputs])

    def _damaged(self, frame: bytes) -> bytes:
        """Return the frame, perhaps with a bit flipped, or a byte lost or added."""
        share, rng = self.machine.faults.corrupt, self._rng
        if not (frame and share and rng.random() < share):
            return frame
        at = rng.integers(len(frame))
        flipped = bytes([frame[at] ^ 1 << int(rng.integers(8))])
        choices = flipped, flipped, b"", frame[at : at + 1] + rng.bytes(1)
        return frame[:at] + choices[rng.integers(len(choices))] + frame[at + 1 :]


def _link(port: Path, target: str) -> None:
    mend = "Give a free path in a folder of yours, such as --set hardware.port=./rig."
    if not port.is_absolute():
        raise InputError(f"hardware.port: '{port}' is no path, so it cannot be emulated. {mend}")
    try:
        if port.is_symlink() and _OWN_LINK.fullmatch(str(port.readlink())):
            if port.exists() and str(port.readlink()) != target:
                raise InputError(f"hardware.port: another emulator is at {port}. Stop it first.")
            port.unlink()
        port.symlink_to(target)
    except OSError as error:
        raise InputError(f"hardware.port: {port}: {error.strerror}. {mend}") from None


def _unlink(port: Path, target: str) -> None:
    with suppress(OSError):
        if str(port.readlink()) == target:
            port.unlink()
