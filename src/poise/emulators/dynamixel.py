"""Dynamixel servos on a serial bus, speaking Protocol 2.0."""

import struct
from contextlib import ExitStack

from poise.emulators.dynamixel_servo import PARAMETERS, Servo
from poise.emulators.serial import SerialEmulator
from poise.tasks.drivers import checked_driver
from poise.tasks.task import Task

_MARK = b"\xff\xff\xfd"
_HEADER, _STUFFED = _MARK + b"\x00", _MARK + b"\xfd"
_BROADCAST = 0xFE
_INSTRUCTION_ERROR, _CRC_ERROR = 2, 3
_SLOW = 0.001
"""Seconds on the wire below which a reply is sent at once, to spare a wake-up."""


def _remainder(byte: int) -> int:
    value = byte << 8
    for _ in range(8):
        value = (value << 1 ^ (0x8005 if value & 0x8000 else 0)) & 0xFFFF
    return value


_REMAINDERS = [_remainder(byte) for byte in range(256)]


def crc(data: bytes) -> bytes:
    value = 0
    for byte in data:
        value = (value << 8 & 0xFFFF) ^ _REMAINDERS[value >> 8 ^ byte]
    return struct.pack("<H", value)


def status_packet(servo: int, error: int, data: bytes) -> bytes:
    body = (bytes([0x55, error]) + data).replace(_MARK, _STUFFED)
    packet = _HEADER + struct.pack("<BH", servo, len(body) + 2) + body
    return packet + crc(packet)


class DynamixelEmulator(SerialEmulator):
    encoder = "single_turn"
    devices: list[Servo]

    def attach(self, task: Task, seed: int, closing: ExitStack) -> str:
        options = checked_driver(task).options
        self.open_port(options.port, seed, closing)
        defaults = PARAMETERS | {"baud": options.baud}
        self.devices = [
            Servo(self.machine, i, self.parameters(i, defaults))
            for i in range(len(self.machine.names))
        ]
        self._buffer = b""
        return f"Dynamixels {[servo.id for servo in self.devices]} at {options.port}"

    def frames(self, data: bytes) -> list[bytes]:
        buffer, packets = self._buffer + data, []
        while (start := buffer.find(_HEADER)) >= 0:
            buffer = buffer[start:]
            end = 7 + int.from_bytes(buffer[5:7], "little")
            if 0 < (following := buffer.find(_HEADER, 1)) < end - len(_HEADER):
                buffer = buffer[following:]
            elif len(buffer) >= end:
                packets.append(buffer[:end])
                buffer = buffer[end:]
            else:
                break
        self._buffer = buffer if start >= 0 else buffer[-len(_MARK) :]
        return packets

    def tick(self, now: float) -> None:
        for servo in self.devices:
            servo.tick()

    def obey(self, frame: bytes, now: float) -> None:
        if len(frame) < 10 or not frame.startswith(_HEADER):
            return
        hearing = [servo for servo in self.devices if self.has_baud(servo.baud)]
        addressed = [servo for servo in hearing if frame[4] in (servo.id, _BROADCAST)]
        alone = frame[4] != _BROADCAST
        if crc(frame[:-2]) != frame[-2:]:
            for servo in addressed * alone:
                self._reply(servo, _CRC_ERROR)
            return
        body = frame[7:-2].replace(_STUFFED, _MARK)
        instruction, given = body[0], body[1:]
        address, count = struct.unpack_from("<HH", given.ljust(4, b"\0"))
        for servo in sorted(addressed, key=lambda each: each.id):
            servo.heard_at = now
            if instruction == 0x01:
                self._reply(servo, 0, servo.identity())
            elif instruction == 0x02 and alone and (answer := servo.read(address, count)):
                self._reply(servo, *answer)
            elif instruction == 0x03:
                error = servo.write(address, given[2:])
                if alone:
                    self._reply(servo, error)
            elif instruction == 0x08 and alone:
                self._reply(servo, 0)
                servo.reboot()
            elif instruction == 0x83:
                for at in range(4, len(given), count + 1):
                    if given[at] == servo.id:
                        servo.write(address, given[at + 1 : at + 1 + count])
            elif alone and instruction != 0x02:
                self._reply(servo, _INSTRUCTION_ERROR)
        if instruction == 0x82 and not alone:
            self._read_in_turn(hearing, given[4:], address, count)

    def _read_in_turn(self, servos: list[Servo], ids: bytes, address: int, count: int) -> None:
        """Each servo waits for the one before it, so one that is missing silences the rest."""
        by_id = {servo.id: servo for servo in servos}
        for number in ids:
            if number not in by_id or not (answer := by_id[number].read(address, count)):
                return
            self._reply(by_id[number], *answer)

    def _reply(self, servo: Servo, error: int, data: bytes = b"") -> None:
        packet = status_packet(servo.id, error | 0x80 * servo.alert, data)
        seconds = 10 * len(packet) / servo.baud
        self.send(packet, seconds if seconds > _SLOW else 0.0)
