"""A driver for a microcontroller on USB, with one motor, that speaks in lines of text.

    read T     is answered by: T, watchdog seconds, motor on, overheated, rad, rad/s
    on A       switches the motor on, with A amperes
    set A      changes the current
    off

The board switches the motor off when neither `on` nor `set` has come for its watchdog's time.
"""

import math
from collections.abc import Sequence

import numpy as np

from poise import InputError
from poise.hardware import SYSTEM, Axis, Clock, Devices, PortName, Reading, SerialPort, Settings


class BoardOptions(Settings):
    port: PortName
    baud: int = 115_200


class Board:
    Options = BoardOptions
    effort_unit = "current"
    devices = Devices(rotary=True)
    emulator = "emulator.py:EmulatedBoard"

    def __init__(
        self, options: BoardOptions, axes: Sequence[Axis], period: float, clock: Clock = SYSTEM
    ) -> None:
        if len(axes) != 1:
            raise InputError("The board has one motor. Lock the other joints.")
        self._port = SerialPort(options.port, options.baud)
        self._clock, self._period = clock, period
        self._rest, self._armed, self._fault = b"", False, ""
        self._stamp, self._armed_at = -math.inf, math.inf
        self._watchdog, self._on, self._hot, self._q, self._v = 0.0, 0.0, 0.0, math.nan, math.nan
        self.disable()
        self._poll(1.0)
        if math.isinf(self._stamp):
            self._port.close()
            raise InputError(f"hardware.port: no board answers at {options.port}. Check its power.")

    def read(self) -> Reading:
        self._poll(self._period / 2)
        if self._hot or (self._armed and not self._on and self._stamp > self._armed_at):
            reason = "the motor is overheating" if self._hot else "the board's watchdog expired"
            self._armed, self._fault = False, self._fault or reason
        values = np.array([[self._q], [self._v], [math.nan], [self._clock.now() - self._stamp]])
        return Reading(*values, enabled=self._armed and bool(self._on), fault=self._fault)

    def enable(self, effort: np.ndarray) -> None:
        if not 0 < self._watchdog <= 0.1:
            raise InputError("The board's watchdog must wait at most 0.1 s. Mend its firmware.")
        self._send(f"on {effort[0]}")
        self._armed, self._armed_at, self._fault = True, self._clock.now(), ""

    def write(self, effort: np.ndarray) -> None:
        if self._armed:
            self._send(f"set {effort[0]}")

    def disable(self) -> None:
        self._armed = False
        self._send("off")

    def close(self) -> None:
        self.disable()
        self._port.close()

    def _send(self, line: str) -> None:
        self._port.write(f"{line}\n".encode())

    def _poll(self, seconds: float) -> None:
        # The board repeats the request's time, so a reply that has waited cannot pass for new.
        asked = self._clock.now()
        self._send(f"read {asked!r}")
        while self._stamp < asked and (left := asked + seconds - self._clock.now()) > 0:
            self._clock.wait(self._port.fileno(), left)
            *lines, self._rest = (self._rest + self._port.read()).split(b"\n")
            for line in lines:
                try:
                    values = [float(word) for word in line.split()]
                    self._stamp, self._watchdog, self._on, self._hot, self._q, self._v = values
                except ValueError:
                    continue
