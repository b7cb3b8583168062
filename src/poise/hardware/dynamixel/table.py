"""The control table that the X series shares, and what differs between its models."""

import struct
from typing import NamedTuple

OPERATING_MODE, CURRENT_LIMIT = 11, 38
TORQUE_ENABLE, BUS_WATCHDOG, GOAL_CURRENT = 64, 98, 102
CURRENT_MODE = 0
HOLDING_MODES = (3, 4, 5)
WATCHDOG_UNIT = 0.02
COUNTS_PER_TURN = 4096
TURNS_PER_SECOND = 0.229 / 60
ALERT = 0x80

SETUP = struct.Struct("<B26xH")
"""From `OPERATING_MODE` to `CURRENT_LIMIT`."""
STATE = struct.Struct("<B5xB27xb3xh22xhii")
"""From `TORQUE_ENABLE` to the present position, so that one reply tells all."""

_ERRORS = {
    0x01: "its supply voltage is out of range",
    0x04: "it is overheating",
    0x08: "a fault of its encoder",
    0x10: "an electrical fault",
    0x20: "it is overloaded",
}


class Setup(NamedTuple):
    mode: int
    current_limit: int


class State(NamedTuple):
    torque_enable: int
    errors: int
    watchdog: int
    goal: int
    current: int
    velocity: int
    position: int


class Model(NamedTuple):
    name: str
    amperes: float | None
    """For a unit of current. None if it has no current mode, and serves only as an encoder."""
    firmware: int = 38
    """The first that has the bus watchdog."""


MODELS = {
    1000: Model("XH430-W350", 2.69e-3),
    1010: Model("XH430-W210", 2.69e-3),
    1020: Model("XM430-W350", 2.69e-3),
    1030: Model("XM430-W210", 2.69e-3),
    1040: Model("XH430-V350", 1.34e-3),
    1050: Model("XH430-V210", 1.34e-3),
    1060: Model("XL430-W250", None),
    1070: Model("XC430-W150", None),
    1080: Model("XC430-W240", None),
    1090: Model("2XL430-W250", None),
    1100: Model("XH540-W270", 2.69e-3),
    1110: Model("XH540-W150", 2.69e-3),
    1120: Model("XM540-W270", 2.69e-3),
    1130: Model("XM540-W150", 2.69e-3),
    1160: Model("2XC430-W250", None),
    1190: Model("XL330-M077", 1e-3, 0),
    1200: Model("XL330-M288", 1e-3, 0),
    1210: Model("XC330-T181", 1e-3, 0),
    1220: Model("XC330-T288", 1e-3, 0),
    1230: Model("XC330-M181", 1e-3, 0),
    1240: Model("XC330-M288", 1e-3, 0),
}


def in_words(errors: int) -> str:
    return ", and ".join(w for bit, w in _ERRORS.items() if errors & bit) or "a hardware error"
