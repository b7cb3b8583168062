"""Packets through dynamixel-sdk, with sending and receiving apart so that neither waits.

The SDK's group read drops the alert bit, gives 0 after a failure, and spins for 34 ms on a
missing reply, by the wall clock. So only its packet handler is used.
"""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from poise.core.errors import require
from poise.hardware.port import SerialPort

_HEADER = b"\xff\xff\xfd\x00"
_LONGEST_PACKET = 256


class Status(NamedTuple):
    id: int
    error: int
    data: bytes


class Bus:
    def __init__(self, port: SerialPort) -> None:
        self._sdk = require("dynamixel_sdk", "hardware")
        self._packets, self._port = self._sdk.Protocol2PacketHandler(), port
        self._rest = b""

    def ping(self, servo: int) -> None:
        self._packets.ping(_Handler(self._port), servo)

    def ping_all(self) -> None:
        self._packets.broadcastPing(_Handler(self._port))

    def read(self, address: int, length: int, servos: Sequence[int]) -> None:
        self._packets.syncReadTx(_Handler(self._port), address, length, servos, len(servos), False)

    def write(self, address: int, length: int, values: Mapping[int, int]) -> None:
        """Give each servo its value. None replies."""
        data = b"".join(
            bytes([servo]) + value.to_bytes(length, "little", signed=True)
            for servo, value in values.items()
        )
        self._packets.syncWriteTxOnly(_Handler(self._port), address, length, data, len(data))

    def receive(self) -> list[Status]:
        """Return the sound replies that have arrived."""
        # Cut at each header, so that a damaged length cannot swallow the packets after it.
        before, *bodies = (self._rest + self._port.read()).split(_HEADER)
        packets = [_HEADER + body for body in bodies]
        found = [self._parse(packet) for packet in packets]
        last = packets[-1] if packets else before
        unfinished = packets and found[-1] is None and len(last) <= _LONGEST_PACKET
        self._rest = last if unfinished else last[1 - len(_HEADER) :]
        return [status for status in found if status is not None]

    def _parse(self, data: bytes) -> Status | None:
        # The SDK takes a length too short to hold a status for that of a whole packet.
        if len(data) < 11 or not 4 <= int.from_bytes(data[5:7], "little") <= len(data) - 7:
            return None
        packet, result = self._packets.rxPacket(_Handler(self._port, data), False)
        if result != self._sdk.COMM_SUCCESS:
            return None
        end = 5 + int.from_bytes(packet[5:7], "little")
        return Status(packet[4], packet[8], bytes(packet[9:end]))


class _Handler:
    """Stands in for the SDK's port. It sends at once, and has only `received` to be read."""

    is_using = False

    def __init__(self, port: SerialPort, received: bytes = b"") -> None:
        self._port, self._received, self._starved = port, io.BytesIO(received), False

    def writePort(self, packet: Sequence[int]) -> int:
        self._port.write(bytes(packet))
        return len(packet)

    def readPort(self, length: int) -> bytes:
        data = self._received.read(max(length, 0))
        self._starved = len(data) < length
        return data

    def isPacketTimeout(self) -> bool:
        return self._starved

    def getBaudRate(self) -> int:
        return 1

    def clearPort(self, *_: object) -> None:
        """Do nothing: replies that are still unread are wanted, and there is no timer."""

    setPacketTimeout = setPacketTimeoutMillis = clearPort
