"""The `dynamixel` driver."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field

from poise.core.errors import InputError
from poise.core.settings import Settings
from poise.hardware.clock import SYSTEM, Clock
from poise.hardware.driver import LONGEST_WATCHDOG, Axis, Devices
from poise.hardware.dynamixel import table
from poise.hardware.dynamixel.bus import Bus
from poise.hardware.dynamixel.checks import check_current_limit, model_of
from poise.hardware.dynamixel.table import Setup, State
from poise.hardware.polled import PolledDriver
from poise.hardware.port import PortName, SerialPort

Baud = Literal[9600, 57_600, 115_200, 1_000_000, 2_000_000, 3_000_000, 4_000_000]
_PING_LENGTH = 3
_SEARCH_TRIES = 4


class DynamixelOptions(Settings):
    port: PortName
    baud: Baud = 1_000_000
    watchdog: Annotated[float, Field(ge=table.WATCHDOG_UNIT, le=LONGEST_WATCHDOG)] = 0.08
    """Seconds, rounded down to a multiple of 0.02."""


class Dynamixel(PolledDriver):
    """A servo that is found holding a position is left to it until `enable`, lest its load fall."""

    Options: ClassVar[type[Settings]] = DynamixelOptions
    effort_unit: ClassVar[Literal["torque", "current"]] = "current"
    devices = Devices(ids=range(253), rotary=True, single_turn=True)

    def __init__(
        self, options: DynamixelOptions, axes: Sequence[Axis], period: float, clock: Clock = SYSTEM
    ) -> None:
        self._watchdog = math.floor(options.watchdog / table.WATCHDOG_UNIT + 1e-9)
        if self._watchdog * table.WATCHDOG_UNIT < 1.5 * period:
            raise InputError("hardware.watchdog: it must outlast 1.5 periods. Raise it, or rate.")
        self._port = SerialPort(options.port, options.baud)
        super().__init__(self._port, axes, period, clock)
        self._indices = {servo: i for i, servo in enumerate(self._ids)}
        self._pings: dict[int, bytes] = {}
        self._setups: dict[int, Setup] = {}
        self._states: dict[int, State] = {}
        self._amperes = [math.nan] * len(axes)
        self._holds = [False] * len(axes)
        self._limits: dict[int, int] = {}
        with self._connecting("Raise the servos' baud rate, or lower the task's rate."):
            self._bus = Bus(self._port)
            for i, (axis, servo) in enumerate(zip(axes, self._ids, strict=True)):
                if not self._ask(partial(self._bus.ping, servo), partial(self._pings.get, servo)):
                    raise InputError(self._why_silent(i, options.baud))
                model = model_of(self._name(i), self._pings[servo], axis.driven)
                self._amperes[i] = model.amperes or math.nan
            self._confirm("give their settings", self._read_setups, self._setups, lambda _: True)

    def _why_silent(self, i: int, baud: int) -> str:
        servo, place = self._ids[i], f"hardware.actuators.{self._axes[i].joint}.id"
        answered = partial(self._pings.get, servo)
        for other in get_args(Baud):
            self._port.set_baud(other)
            if self._ask(partial(self._bus.ping, servo), answered, _SEARCH_TRIES):
                return f"hardware.baud: servo {servo} answers at {other}, not {baud}. Give that."
        self._port.set_baud(baud)
        self._bus.ping_all()
        # Servos answer in turn, 3 ms for each id.
        self._await(lambda: False, 0.003 * len(self.devices.ids or ()))
        if self._pings:
            return f"{place}: no servo has id {servo}. Choose from: {sorted(self._pings)}."
        return (
            f"hardware.port: no servo answers at {baud} baud, and none with id {servo} at any "
            "other. Check the power, the cable, the ids and that the servos use Protocol 2.0."
        )

    def _request(self) -> None:
        self._bus.read(table.TORQUE_ENABLE, table.STATE.size, self._ids)

    def _read_setups(self) -> None:
        self._bus.read(table.OPERATING_MODE, table.SETUP.size, self._ids)

    def _collect(self) -> None:
        for servo, error, data in self._bus.receive():
            i = self._indices.get(servo)
            if len(data) == _PING_LENGTH:
                self._pings[servo] = data
            elif i is None or error & ~table.ALERT:
                continue
            elif len(data) == table.SETUP.size:
                self._setups[i] = Setup(*table.SETUP.unpack(data))
                self._holds[i] = self._setups[i].mode in table.HOLDING_MODES
            elif len(data) == table.STATE.size:
                self._take(i, State(*table.STATE.unpack(data)), bool(error))

    def _take(self, i: int, state: State, alert: bool) -> None:
        self._states[i] = state
        position = math.tau * state.position / table.COUNTS_PER_TURN
        velocity = math.tau * state.velocity * table.TURNS_PER_SECOND
        self._measured(i, position, velocity, state.current * self._amperes[i])
        trouble = table.in_words(state.errors) if alert or state.errors else ""
        if i in self._live and not trouble and state.watchdog != self._watchdog:
            trouble = "its watchdog expired" if state.watchdog < 0 else "it has restarted"
        left_alone = self._holds[i] and self._axes[i].driven and i not in self._on
        self._reported(i, bool(state.torque_enable) and not left_alone, trouble)

    def _prepare(self, effort: dict[int, float]) -> None:
        self._confirm("answer", partial(self._poll, 0.0), self._states, lambda _: True)
        self._confirm("give their settings", self._read_setups, self._setups, lambda _: True)
        for i in effort:
            if errors := self._states[i].errors:
                raise InputError(
                    f"{self._name(i)} has shut down: {table.in_words(errors)}. Mend that, and "
                    "switch its power off and on."
                )
            self._limits[i] = check_current_limit(
                self._name(i), self._axes[i], self._setups[i].current_limit, self._amperes[i]
            )

        def set_mode() -> None:
            # The mode is locked while the torque is on. It is kept in EEPROM, which wears.
            self._write(table.TORQUE_ENABLE, 1, dict.fromkeys(others, 0))
            self._write(table.OPERATING_MODE, 1, dict.fromkeys(others, table.CURRENT_MODE))
            self._read_setups()

        def set_goals() -> None:
            for ticks in (0, self._watchdog):  # Only 0 clears an expired one.
                self._write(table.BUS_WATCHDOG, 1, dict.fromkeys(effort, ticks))
            # A change of mode has set the goal to the current limit.
            self._send(effort)
            self._poll(0.0)

        def is_ready(i: int) -> bool:
            state = self._states[i]
            return (state.watchdog, state.goal) == (self._watchdog, self._goal(i, effort[i]))

        if others := [i for i in effort if self._setups[i].mode != table.CURRENT_MODE]:
            self._confirm(
                "take current mode",
                set_mode,
                self._setups,
                lambda i: self._setups[i].mode == table.CURRENT_MODE,
            )
        what = "switch their bus watchdogs on"
        self._confirm(what, set_goals, self._states, is_ready)

    def _confirm(
        self,
        what: str,
        send: Callable[[], object],
        replies: dict[int, Setup] | dict[int, State],
        holds: Callable[[int], bool],
    ) -> None:
        """Repeat `send` until new `replies` show that something holds for every motor."""

        def failing() -> list[int]:
            return [i for i in self._driven if i not in replies or not holds(i)]

        self._collect()
        replies.clear()
        if not self._ask(send, lambda: not failing()):
            raise InputError(
                f"The servos {[self._ids[i] for i in failing()]} do not {what}. Check the power "
                "and the cable, and update their firmware."
            )

    def _switch_on(self, effort: dict[int, float]) -> None:
        self._write(table.TORQUE_ENABLE, 1, dict.fromkeys(effort, 1))

    def _send(self, effort: dict[int, float]) -> None:
        self._write(table.GOAL_CURRENT, 2, {i: self._goal(i, value) for i, value in effort.items()})

    def _goal(self, i: int, amperes: float) -> int:
        # A servo refuses a goal past its limit, and keeps the old one.
        return round(min(max(amperes / self._amperes[i], -self._limits[i]), self._limits[i]))

    def _switch_off(self, motors: Sequence[int]) -> None:
        self._write(table.TORQUE_ENABLE, 1, dict.fromkeys(motors, 0))

    def _write(self, address: int, length: int, values: dict[int, int]) -> None:
        self._bus.write(address, length, {self._ids[i]: value for i, value in values.items()})
