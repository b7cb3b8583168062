"""A CAN bus through python-can that never blocks or raises once open."""

import fcntl
import os
import re
from collections import deque
from contextlib import suppress
from pathlib import Path

import can
from can.interfaces.slcan import slcanBus

from poise.core.errors import InputError
from poise.hardware.odrive.frames import Frame
from poise.hardware.port import SerialPort, refusal

_LONGEST_LINE = 64
_SOUND_LINE = re.compile(rb"([zZ]?|[tTrR][0-9A-Fa-f]+)\r")
_INTERFACES = Path("/sys/class/net")


class CanLink:
    checksummed: bool
    """Whether a frame that arrives is sure to be the one that was sent."""
    junk = 0
    """How many of the adapter's answers were refusals or nonsense."""
    _bus: can.BusABC

    def send(self, frame: Frame) -> None:
        message = can.Message(
            arbitration_id=frame.identifier,
            is_extended_id=False,
            is_remote_frame=frame.data is None,
            dlc=8 if frame.data is None else len(frame.data),
            data=frame.data,
        )
        with suppress(can.CanError, OSError):
            self._bus.send(message, timeout=0)

    def receive(self) -> list[Frame]:
        return [
            Frame.of(message.arbitration_id, bytes(message.data))
            for message in self._messages()
            if not (message.is_extended_id or message.is_remote_frame or message.is_error_frame)
            and len(message.data) == message.dlc
        ]

    def _messages(self) -> list[can.Message]:
        messages = []
        with suppress(can.CanError, OSError):
            while (message := self._bus.recv(0)) is not None:
                messages.append(message)
        return messages


class SocketLink(CanLink):
    """One of the kernel's interfaces, such as can0."""

    checksummed = True
    # An interface that is down may come back, so it shows only in the readings' age.
    gone = False

    def __init__(self, name: str) -> None:
        if not (_INTERFACES / name / "type").is_file():
            raise InputError(
                f"hardware.port: there is no network interface '{name}'. Give one that `ip link` "
                "lists, such as can0, or the path of an slcan adapter, such as /dev/ttyACM0."
            )
        self._lock = os.open(_INTERFACES / name, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._bus = can.Bus(name, "socketcan", ignore_config=True)
        except (OSError, can.CanError) as error:
            os.close(self._lock)
            raise refusal(name, error) from None

    def fileno(self) -> int:
        return self._bus.fileno()

    def close(self) -> None:
        self._bus.shutdown()
        os.close(self._lock)


class SerialLink(CanLink):
    """An slcan adapter, which passes frames on as lines of text."""

    checksummed = False
    _bus: "_Slcan"

    def __init__(self, port: SerialPort, bitrate: int) -> None:
        self._port, self._bus, self._rest = port, _Slcan(port, bitrate), b""

    @property
    def gone(self) -> bool:
        return self._port.gone

    def fileno(self) -> int:
        return self._port.fileno()

    def close(self) -> None:
        self._bus.shutdown()
        self._port.close()

    def _messages(self) -> list[can.Message]:
        *lines, rest = re.split(rb"(?<=[\r\a])", self._rest + self._port.read())
        self._rest = rest[:_LONGEST_LINE]
        messages = []
        for line in lines:
            self.junk += not _SOUND_LINE.fullmatch(line)
            if line.startswith(b"t"):
                self._bus.lines.append(line[:-1].decode("ascii", "replace"))
                with suppress(ValueError, IndexError):
                    messages.append(self._bus.recv(0))
        return [message for message in messages if message is not None]


class _Slcan(slcanBus):
    """python-can's slcan, with its two ways to the port replaced.

    Its own write waits for the port to drain, and its own read never recovers from a byte that
    is not UTF-8.
    """

    def __init__(self, port: SerialPort, bitrate: int) -> None:
        self._port = port
        self.lines: deque[str] = deque()
        super().__init__("loop://", bitrate=bitrate, sleep_after_open=0)

    def _write(self, string: str) -> None:
        self._port.write(string.encode() + self.LINE_TERMINATOR)

    def _read(self, timeout: float | None) -> str | None:
        return self.lines.popleft() if self.lines else None
