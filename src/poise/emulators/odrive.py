"""ODrives on a CAN bus, behind an slcan adapter."""

import json
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from poise.core.errors import InputError
from poise.emulators.odrive_axis import PARAMETERS, TRAITS, ODriveAxis
from poise.emulators.serial import SerialEmulator
from poise.tasks.drivers import checked_driver
from poise.tasks.task import Task

_BITRATES = {b"S4": 125_000, b"S5": 250_000, b"S6": 500_000, b"S8": 1_000_000}
_FRAME = re.compile(rb"([tr])([0-7][0-9A-F]{2})([0-8])((?:[0-9A-F]{2})*)", re.IGNORECASE)
_BROADCAST = 63
_BOARD = "255.0.0"
"""No drive has it, so the emulator's own numbers can never reach a real one."""


class ODriveEmulator(SerialEmulator):
    """Its drives are those of the task's `endpoints` file, which it supplies if there is none."""

    devices: list[ODriveAxis]

    def attach(self, task: Task, seed: int, closing: ExitStack) -> str:
        options = checked_driver(task).options
        self.open_port(options.port, seed, closing)
        endpoints, version = _firmware(options.endpoints[0], closing)
        defaults = {name: default for name, (_, _, default) in PARAMETERS.items()} | TRAITS
        self.devices = [
            ODriveAxis(self.machine, i, self.parameters(i, defaults), endpoints, version)
            for i in range(len(self.machine.names))
        ]
        self._line, self._open, self._bitrate = b"", False, 0
        return f"ODrives {[axis.node for axis in self.devices]} at {options.port}"

    def frames(self, data: bytes) -> list[bytes]:
        *lines, rest = (self._line + data).split(b"\r")
        self._line = rest[-64:]
        return lines

    def obey(self, frame: bytes, now: float) -> None:
        if frame in (b"O", b"C") or (frame in _BITRATES and not self._open):
            self._open = frame == b"O"
            self._bitrate = _BITRATES.get(frame, self._bitrate)
            self.send(b"\r")
            return
        found = _FRAME.fullmatch(frame)
        digits = found and {b"t": 2 * int(found[3]), b"r": 0}.get(found[1])
        if not found or not self._open or len(found[4]) != digits:
            self.send(b"\a")
            return
        self.send(b"z\r")
        node, command = divmod(int(found[2], 16), 32)
        data = bytes.fromhex(found[4].decode()) if found[1] == b"t" else None
        for axis in self.devices:
            if node in (axis.node, _BROADCAST) and axis.config["bitrate"] == self._bitrate:
                self._pass_on(axis, axis.obey(command, data, now))

    def tick(self, now: float) -> None:
        for axis in self.devices:
            self._pass_on(axis, axis.tick(now))

    def _pass_on(self, axis: ODriveAxis, messages: list[tuple[int, bytes]]) -> None:
        if self._open and axis.config["bitrate"] == self._bitrate:
            for command, data in messages:
                line = f"t{32 * axis.node + command:03X}{len(data)}{data.hex().upper()}\r"
                self.send(line.encode())


def _firmware(path: Path, closing: ExitStack) -> tuple[dict[int, str], bytes]:
    """Return the parameters by number, and the answer to Get_Version."""
    places = {f"{place}.{name}": name for name, (place, _, _) in PARAMETERS.items()}
    try:
        if not path.exists():
            numbered = {
                place: {"id": 300 + 7 * i, "type": PARAMETERS[name][1], "access": "rw"}
                for i, (place, name) in enumerate(places.items())
            }
            own = {"fw_version": "0.6.11", "hw_version": _BOARD, "endpoints": numbered}
            with path.open("x", encoding="utf-8") as new:
                json.dump(own, new)
        file: Any = json.loads(path.read_bytes())
        if file["hw_version"] == _BOARD:
            closing.callback(path.unlink, missing_ok=True)
        listed = file["endpoints"]
        numbers = f"2.{file['hw_version']}.{file['fw_version'].partition('-')[0]}.0".split(".")
        endpoints = {listed[place]["id"]: name for place, name in places.items() if place in listed}
        return endpoints, bytes(map(int, numbers))
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"hardware.endpoints: {path} cannot serve ({error}). Give a drive's "
            "flat_endpoints.json, or a free path in a folder of yours."
        ) from None
