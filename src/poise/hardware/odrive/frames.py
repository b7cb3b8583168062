"""CANSimple's frames, and the words for what they report."""

import math
import struct
from enum import IntEnum
from typing import NamedTuple

IDLE, CLOSED_LOOP = 1, 8
TORQUE_CONTROL, PASSTHROUGH = 1, 1
WATCHDOG_EXPIRED = 0x1000000
SETPOINTS = (0x0C, 0x0D, 0x0E)

_ERRORS = {
    0x1: "it is starting up",
    0x2: "a fault in its firmware",
    0x4: "a timing error",
    0x8: "it has no position estimate",
    0x10: "a bad configuration",
    0x20: "a fault in its gate driver",
    0x40: "it has no input",
    0x100: "overvoltage",
    0x200: "undervoltage",
    0x400: "too much supply current",
    0x800: "too much regenerated current",
    0x1000: "its current limit was passed",
    0x2000: "the motor is overheating",
    0x4000: "the inverter is overheating",
    0x8000: "its velocity limit was passed",
    0x10000: "its position limit was passed",
    WATCHDOG_EXPIRED: "its watchdog expired",
    0x2000000: "an emergency stop",
    0x4000000: "a spinout, so the encoder may have slipped",
    0x8000000: "its brake resistor is off",
    0x10000000: "its thermistor is disconnected",
    0x40000000: "calibration failed",
}
NOT_CALIBRATED = 14


class Command(IntEnum):
    GET_VERSION = 0x00
    HEARTBEAT = 0x01
    GET_ERROR = 0x03
    RX_SDO = 0x04
    TX_SDO = 0x05
    SET_AXIS_STATE = 0x07
    GET_ENCODER_ESTIMATES = 0x09
    SET_CONTROLLER_MODE = 0x0B
    SET_INPUT_TORQUE = 0x0E
    CLEAR_ERRORS = 0x18
    GET_TORQUES = 0x1C


class Frame(NamedTuple):
    node: int
    command: int
    data: bytes | None = None
    """None for a remote request."""

    @property
    def identifier(self) -> int:
        return self.node << 5 | self.command

    @classmethod
    def of(cls, identifier: int, data: bytes) -> "Frame":
        return cls(identifier >> 5, identifier & 0x1F, data)


def set_state(node: int, state: int) -> Frame:
    return Frame(node, Command.SET_AXIS_STATE, struct.pack("<I", state))


def set_torque_mode(node: int) -> Frame:
    return Frame(node, Command.SET_CONTROLLER_MODE, struct.pack("<II", TORQUE_CONTROL, PASSTHROUGH))


def set_torque(node: int, torque: float) -> Frame:
    return Frame(node, Command.SET_INPUT_TORQUE, struct.pack("<f", torque))


def clear_errors(node: int) -> Frame:
    return Frame(node, Command.CLEAR_ERRORS, b"\0")


def read_endpoint(node: int, endpoint: int) -> Frame:
    return Frame(node, Command.RX_SDO, struct.pack("<BHB", 0, endpoint, 0))


def write_endpoint(node: int, endpoint: int, value: bytes) -> Frame:
    return Frame(node, Command.RX_SDO, struct.pack("<BHB", 1, endpoint, 0) + value)


def estimates(data: bytes) -> tuple[float, float]:
    """Return the position in rad and the velocity in rad/s."""
    turns, speed = struct.unpack("<ff", data)
    return math.tau * turns, math.tau * speed


def in_words(errors: int) -> str:
    bits = (1 << i for i in range(32) if errors >> i & 1)
    return ", and ".join(_ERRORS.get(bit, f"error {bit:#x}") for bit in bits)
