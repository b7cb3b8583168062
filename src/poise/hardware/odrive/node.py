"""One ODrive's parameters: reading them, setting them, and checking them before arming."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from poise.core.errors import InputError
from poise.hardware.driver import LONGEST_WATCHDOG, Axis
from poise.hardware.odrive import frames
from poise.hardware.odrive.endpoints import Endpoint, endpoints_for
from poise.hardware.odrive.frames import Command, Frame

HEARTBEAT_MS = 20
_AXIS, _CONTROLLER = "axis0.config.", "axis0.controller.config."
_LARGEST = 1e30

Query = Callable[[Sequence[Frame], int, bytes, Callable[[bytes], bool]], bytes]
"""Sends frames until a reply comes with this command and beginning, and passes this test."""


class Node:
    """A parameter that the firmware lacks is passed over, but for the watchdog's."""

    def __init__(self, axis: Axis, name: str, query: Query, files: Sequence[Path]) -> None:
        self._axis, self._id, self._name, self._query = axis, axis.id or 0, name, query
        version = self._get_frame([], Command.GET_VERSION)
        self._endpoints: dict[str, Endpoint] = endpoints_for(version, files)
        limit = np.float32(min(axis.effort_limit, _LARGEST))
        self.limit = float(np.nextafter(limit, 0) if float(limit) > axis.effort_limit else limit)
        """The joint's effort limit, rounded down to what a frame can hold."""
        self.set_rates()

    def set_rates(self) -> None:
        """Only the heartbeat tells of disarming. Positions are asked for, so their age is known."""
        self._set(f"{_AXIS}can.heartbeat_msg_rate_ms", HEARTBEAT_MS)
        self._set(f"{_AXIS}can.encoder_msg_rate_ms", 0)

    def set_torque(self, torque: float) -> Frame:
        return frames.set_torque(self._id, min(max(torque, -self.limit), self.limit))

    def prepare(self, period: float) -> None:
        """Put the idle drive in torque mode, or raise `InputError` if it must not be armed."""
        self._check_clipping()
        self._bound_torque()
        mode = frames.set_torque_mode(self._id)
        self._get_frame([mode], Command.GET_VERSION)
        self._expect(mode, f"{_CONTROLLER}control_mode", frames.TORQUE_CONTROL)
        self._expect(mode, f"{_CONTROLLER}input_mode", frames.PASSTHROUGH)
        reply = self._get_frame([frames.clear_errors(self._id)], Command.GET_ERROR)
        if errors := int.from_bytes(reply[:4], "little") & ~frames.WATCHDOG_EXPIRED:
            raise InputError(f"{self._name} reports: {frames.in_words(errors)}. Mend that first.")
        # Last, since a damaged write may have reached any parameter.
        self._check_watchdog(period)

    def _check_watchdog(self, period: float) -> None:
        on, timeout = (self._get(_AXIS + key) for key in ("enable_watchdog", "watchdog_timeout"))
        if on and timeout and 1.5 * period <= timeout <= LONGEST_WATCHDOG + 1e-6:
            return
        state = f"waits {timeout:.3g} s" if on and timeout else "is off"
        raise InputError(
            f"The watchdog of {self._name} {state}, and must wait from {1.5 * period:.3g} to "
            f"{LONGEST_WATCHDOG} s. In odrivetool, set {_AXIS}watchdog_timeout = 0.08 and "
            f"{_AXIS}enable_watchdog = True, and call save_configuration()."
        )

    def _check_clipping(self) -> None:
        if not self._get(f"{_CONTROLLER}enable_torque_mode_vel_limit"):
            return
        gain, fastest = (self._get(_CONTROLLER + key) or 0.0 for key in ("vel_gain", "vel_limit"))
        speed = self._axis.speed_limit / math.tau if math.isfinite(self._axis.speed_limit) else 0.0
        if gain * (fastest - speed) < self.limit:
            raise InputError(
                f"{self._name} would cut its torque to {gain * fastest:.3g} N·m at rest, and to "
                f"less with speed, where the joint needs {self.limit:.3g}. In odrivetool, set "
                f"{_CONTROLLER}enable_torque_mode_vel_limit = False, or raise vel_limit and "
                "vel_gain, and call save_configuration()."
            )

    def _bound_torque(self) -> None:
        """Have the drive keep the joint's limit too, as a frame may be damaged on its way."""
        for key, sign in ((f"{_AXIS}torque_soft_max", 1), (f"{_AXIS}torque_soft_min", -1)):
            bound = self._get(key)
            if bound is not None and not sign * bound >= 0.999 * self.limit:
                raise InputError(
                    f"{self._name} has {key} = {bound:.3g} N·m, and the joint's limit needs "
                    f"{sign * self.limit:.3g}. Lower robot.effort_limit, or widen that. If an "
                    "earlier run of Poise narrowed it, restart the drive."
                )
            if bound is not None and sign * bound > self.limit:
                self._set(key, sign * self.limit)

    def _get_frame(self, before: Sequence[Frame], command: int) -> bytes:
        return self._query([*before, Frame(self._id, command)], command, b"", lambda d: len(d) == 8)

    def _get(self, key: str) -> float | None:
        return self._read([], key, None) if key in self._endpoints else None

    def _set(self, key: str, value: float) -> None:
        if endpoint := self._endpoints.get(key):
            frame = frames.write_endpoint(self._id, endpoint.id, endpoint.format.pack(value))
            self._expect(frame, key, value)

    def _expect(self, frame: Frame, key: str, value: float) -> None:
        """Send `frame` until the parameter has `value`."""
        if key in self._endpoints:
            self._read([frame], key, value)

    def _read(self, before: Sequence[Frame], key: str, wanted: float | None) -> float:
        endpoint = self._endpoints[key]
        form, request = endpoint.format, frames.read_endpoint(self._id, endpoint.id)

        def fits(data: bytes) -> bool:
            # From firmware 0.6.11 a write is answered too, but not with the value.
            return len(data) >= 4 + form.size and wanted in (None, form.unpack_from(data, 4)[0])

        address = endpoint.id.to_bytes(2, "little")
        reply = self._query([*before, request], Command.TX_SDO, address, fits)
        return float(form.unpack_from(reply, 4)[0])
