"""One ODrive with firmware 0.6, as CANSimple shows it."""

import math
import struct
from collections.abc import Mapping

from poise.emulators.machine import Machine

PARAMETERS = {
    # The watchdog is on and the torque is not clipped, unlike a drive's from the factory.
    "enable_watchdog": ("axis0.config", "bool", True),
    "watchdog_timeout": ("axis0.config", "float", 0.08),
    "torque_soft_min": ("axis0.config", "float", -math.inf),
    "torque_soft_max": ("axis0.config", "float", math.inf),
    "heartbeat_msg_rate_ms": ("axis0.config.can", "uint32", 100),
    "encoder_msg_rate_ms": ("axis0.config.can", "uint32", 10),
    "control_mode": ("axis0.controller.config", "uint8", 3),
    "input_mode": ("axis0.controller.config", "uint8", 1),
    "enable_torque_mode_vel_limit": ("axis0.controller.config", "bool", False),
    "vel_limit": ("axis0.controller.config", "float", math.inf),
    "vel_gain": ("axis0.controller.config", "float", 1 / 6),
}
"""Each one's place in the tree of endpoints, type and default."""
TRAITS = {"bitrate": 250_000, "calibrated": True, "polls_feed": True, "armed_with": math.nan}
"""`polls_feed`: whether any frame feeds the watchdog. `armed_with`: a torque left on."""

_PACKING = {"bool": "<?", "uint8": "<B", "uint32": "<I", "float": "<f"}
_HOT, _OVERSPEED, _WATCHDOG, _ESTOP, _NO_INPUT = 0x2000, 0x8000, 0x1000000, 0x2000000, 0x40
_POSITION_GAIN = 20.0
_FLOAT_MAX = 3e38


class ODriveAxis:
    """`endpoints` gives each parameter's name by its number, and `version` is Get_Version's."""

    def __init__(
        self,
        machine: Machine,
        index: int,
        config: dict[str, float],
        endpoints: Mapping[int, str],
        version: bytes,
    ) -> None:
        self._machine, self._index, self._endpoints = machine, index, endpoints
        self._version, self.config = version, config
        self.node = machine.wiring[index].id or 0
        self.armed = math.isfinite(config["armed_with"])
        self._torque = self._hold_at = 0.0
        if self.armed:
            self._torque, config["control_mode"] = config["armed_with"], 1
        self._errors = self._reason = self._result = 0
        self._fed_at = math.inf
        self._sent_at = {0x01: -math.inf, 0x09: -math.inf}

    @property
    def deadline(self) -> float:
        if not self.config["enable_watchdog"] or self._errors & _WATCHDOG:
            return math.inf
        timeout = self.config["watchdog_timeout"] * self._machine.settings.slack
        return self._fed_at + timeout if timeout > 0 else math.inf

    def expire(self) -> None:
        self._fail(_WATCHDOG)

    def output(self) -> float | None:
        if not self.armed:
            return None
        config, torque = self.config, self._torque if self.config["input_mode"] == 1 else 0.0
        if config["control_mode"] != 1 or config["enable_torque_mode_vel_limit"]:
            position, velocity = self._turns()
            gain, limit = config["vel_gain"], config["vel_limit"]
            if config["control_mode"] != 1:
                torque += gain * (_POSITION_GAIN * (self._hold_at - position) - velocity)
            else:
                torque = min(max(torque, gain * (-limit - velocity)), gain * (limit - velocity))
        torque = min(max(torque, config["torque_soft_min"]), config["torque_soft_max"])
        return torque if math.isfinite(torque) else 0.0

    def tick(self, now: float) -> list[tuple[int, bytes]]:
        """Return the cyclic messages that are due."""
        self._fed_at = min(self._fed_at, now)
        self._errors &= ~_HOT
        if self._machine.faults.device == self._machine.names[self._index]:
            self._fail(_HOT)
        fastest = 1.2 * self.config["vel_limit"]
        if self.armed and fastest < math.inf and abs(self._turns()[1]) > fastest:
            self._fail(_OVERSPEED)
        due = []
        for command, key in ((0x01, "heartbeat_msg_rate_ms"), (0x09, "encoder_msg_rate_ms")):
            period = 1e-3 * self.config[key]
            if period and now - self._sent_at[command] >= period - 1e-9:
                self._sent_at[command] = max(self._sent_at[command] + period, now - period / 2)
                due += self._get(command)
        return due

    def obey(self, command: int, data: bytes | None, now: float) -> list[tuple[int, bytes]]:
        """Take a frame, whose data is None if it is a remote request, and return the replies."""
        if self.config["polls_feed"] or (command == 0x0E and data is not None):
            self._fed_at = now
        if data is None or command == 0x00:
            return self._get(command)
        first, second = struct.unpack("<II", data.ljust(8, b"\0"))
        if command == 0x02:
            self._fail(_ESTOP)
        elif command == 0x04 and len(data) >= 4:
            return self._access(data.ljust(8, b"\0"))
        elif command == 0x07 and len(data) >= 4:
            self._enter(first)
        elif command == 0x0B and len(data) == 8:
            self.config.update(control_mode=first & 0xFF, input_mode=second & 0xFF)
        elif command == 0x0E and len(data) >= 4:
            (self._torque,) = struct.unpack_from("<f", data)
            if math.isnan(self._torque):
                self._fail(_NO_INPUT)
        elif command == 0x0F and len(data) == 8:
            (self.config["vel_limit"],) = struct.unpack_from("<f", data)
        elif command == 0x18:
            self._errors, self._reason = self._errors & _HOT, 0
        return []

    def _get(self, command: int) -> list[tuple[int, bytes]]:
        if command == 0x00:
            data = self._version
        elif command == 0x01:
            state = 8 if self.armed else 1
            data = struct.pack("<IBBBx", self._errors | self._reason, state, self._result, 0)
        elif command == 0x03:
            data = struct.pack("<II", self._errors, self._reason)
        elif command == 0x09 and not self._machine.faults.silent:
            data = struct.pack("<ff", *self._turns())
        elif command == 0x1C:
            data = struct.pack("<ff", self._torque, self.output() or 0.0)
        else:
            return []
        return [(command, data)]

    def _access(self, data: bytes) -> list[tuple[int, bytes]]:
        name = self._endpoints.get(data[1] | data[2] << 8)
        if name is None or data[0] > 1:
            return []
        kind, head = PARAMETERS[name][1], bytes([0, data[1], data[2], 0])
        if data[0] == 1:
            (self.config[name],) = struct.unpack_from(_PACKING[kind], data, 4)
            return [(0x05, head + bytes(4))] if self._version[4:7] >= bytes([0, 6, 11]) else []
        value = self.config[name]
        if kind != "float":
            value = int(value) % 256 ** struct.calcsize(_PACKING[kind])
        elif abs(value) > _FLOAT_MAX:
            value *= math.inf
        return [(0x05, head + struct.pack(_PACKING[kind], value).ljust(4, b"\0"))]

    def _enter(self, state: int) -> None:
        if state != 8:
            self.armed, self._result = False, 0 if state == 1 else 13
        elif self._errors or not self.config["calibrated"]:
            self._result = 3 if self._errors else 14
        else:
            self.armed, self._result, self._hold_at = True, 0, self._turns()[0]

    def _fail(self, error: int) -> None:
        self._errors |= error
        if self.armed:
            self.armed, self._reason, self._result = False, error, 3

    def _turns(self) -> tuple[float, float]:
        position, velocity = self._machine.shafts()
        return position[self._index] / math.tau, velocity[self._index] / math.tau
