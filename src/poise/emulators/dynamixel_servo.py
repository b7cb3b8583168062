"""One servo of the Dynamixel X series, as its control table shows it."""

import math

from poise.emulators.machine import Machine

PARAMETERS = {
    "model": 1020,
    "firmware": 45,
    "baud": 1_000_000,
    "operating_mode": 3,
    "current_limit": 1193,
    "torque_enable": 0,
    "goal_current": 0,
    "has_watchdog": True,
}
RANGE_ERROR, LENGTH_ERROR, LIMIT_ERROR, ACCESS_ERROR = 4, 5, 6, 7

_MODE, _LIMIT, _TORQUE, _ERRORS, _WATCHDOG, _GOAL = 11, 38, 64, 70, 98, 102
_WRITABLE = {9: 1, _MODE: 1, _LIMIT: 2, _TORQUE: 1, 65: 1, _WATCHDOG: 1, _GOAL: 2, 116: 4}
_TABLE_SIZE = 147
_MILLIAMPERES = {1040: 1.34, 1050: 1.34} | dict.fromkeys(range(1190, 1241, 10), 1.0)
_WITHOUT_CURRENT_MODE = (350, 1060, 1070, 1080, 1090, 1160)
_OVERHEATING = 0x04
_STIFFNESS, _DAMPING = 10.0, 0.2
"""Of position mode, in A/rad and A·s/rad."""


class Servo:
    """A tripped watchdog lets the motor coast. Lifting a device fault cycles the power."""

    def __init__(self, machine: Machine, index: int, config: dict[str, float]) -> None:
        self._machine, self._index = machine, index
        self.id, self.baud = machine.wiring[index].id or 0, int(config["baud"])
        self._table = bytearray(_TABLE_SIZE)
        self._put(0, 2, int(config["model"]))
        self._put(6, 1, int(config["firmware"]))
        self._put(7, 1, self.id)
        self._put(9, 1, 250)
        self._put(_MODE, 1, int(config["operating_mode"]))
        self._put(_LIMIT, 2, int(config["current_limit"]))
        self._put(_TORQUE, 1, int(config["torque_enable"]))
        self._put(_GOAL, 2, int(config["goal_current"]))
        self._model = int(config["model"])
        self._amperes = 1e-3 * _MILLIAMPERES.get(self._model, 2.69)
        recent = config["firmware"] >= 38 or self._amperes == 1e-3
        self._has_watchdog = bool(config["has_watchdog"]) and recent
        self._hold_at = float(machine.shafts().position[index])
        self.heard_at = math.inf
        self._hot = False

    @property
    def alert(self) -> bool:
        return bool(self._table[_ERRORS])

    @property
    def deadline(self) -> float:
        ticks = self._get(_WATCHDOG, 1)
        if ticks <= 0 or not self._table[_TORQUE]:
            return math.inf
        return self.heard_at + 0.02 * ticks * self._machine.settings.slack

    def expire(self) -> None:
        self._put(_WATCHDOG, 1, -1)

    def output(self) -> float | None:
        if not self._table[_TORQUE] or self._get(_WATCHDOG, 1) < 0:
            return None
        if self._table[_MODE] == 0:
            return self._amperes * self._get(_GOAL, 2)
        position, velocity = (float(each[self._index]) for each in self._machine.shafts())
        wanted = _STIFFNESS * (self._hold_at - position) - _DAMPING * velocity
        limit = self._amperes * self._get(_LIMIT, 2)
        return min(max(wanted, -limit), limit) if math.isfinite(wanted) else 0.0

    def tick(self) -> None:
        hot = self._machine.faults.device == self._machine.names[self._index]
        if hot:
            self._table[_ERRORS], self._table[_TORQUE] = _OVERHEATING, 0
        elif self._hot:
            self.reboot()
        self._hot = hot

    def reboot(self) -> None:
        self._table[_TORQUE:] = bytes(_TABLE_SIZE - _TORQUE)
        self._machine.power_up(self._index)

    def identity(self) -> bytes:
        return bytes(self._table[0:2] + self._table[6:7])

    def read(self, address: int, count: int) -> tuple[int, bytes] | None:
        """Return the error number and the data, or None if the servo has no measurement."""
        if address + count > _TABLE_SIZE:
            return ACCESS_ERROR, b""
        if address + count > 126:
            position, velocity = (each[self._index] for each in self._machine.shafts())
            if self._machine.faults.silent or math.isnan(position):
                return None
            self._put(126, 2, round((self.output() or 0.0) / self._amperes))
            self._put(128, 4, round(velocity * 60 / math.tau / 0.229))
            self._put(132, 4, round(position * 4096 / math.tau))
        return 0, bytes(self._table[address : address + count])

    def write(self, address: int, data: bytes) -> int:
        """Return the error number."""
        locked = address < _TORQUE and self._table[_TORQUE]
        if address not in _WRITABLE or locked or (address == _WATCHDOG and not self._has_watchdog):
            return ACCESS_ERROR
        if len(data) != _WRITABLE[address]:
            return LENGTH_ERROR
        value, tripped = int.from_bytes(data, "little", signed=True), self._get(_WATCHDOG, 1) < 0
        if address == _MODE:
            modes = (1, 3, 4, 16) if self._model in _WITHOUT_CURRENT_MODE else (0, 1, 3, 4, 5, 16)
            if value not in modes:
                return RANGE_ERROR
            self._put(_GOAL, 2, self._get(_LIMIT, 2))
        elif (address >= _GOAL and tripped) or (
            address == _WATCHDOG and (value < 0 or (tripped and value))
        ):
            return RANGE_ERROR
        elif address == _GOAL and abs(value) > self._get(_LIMIT, 2):
            return LIMIT_ERROR
        elif address == _TORQUE and value:
            if self.alert:
                return 0
            self._hold_at = float(self._machine.shafts().position[self._index])
        self._table[address : address + len(data)] = data
        return 0

    def _get(self, address: int, size: int) -> int:
        return int.from_bytes(self._table[address : address + size], "little", signed=True)

    def _put(self, address: int, size: int, value: int) -> None:
        self._table[address : address + size] = (value % 256**size).to_bytes(size, "little")
