"""The `odrive` driver."""

import math
import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, Literal

from poise.core.arrays import Array
from poise.core.errors import InputError, require
from poise.core.settings import Settings
from poise.hardware.clock import SYSTEM, Clock
from poise.hardware.driver import LONGEST_WATCHDOG, Axis, Devices
from poise.hardware.odrive import frames
from poise.hardware.odrive.frames import Command, Frame
from poise.hardware.odrive.node import Node
from poise.hardware.odrive.options import ODriveOptions
from poise.hardware.odrive.read_back import ReadBack
from poise.hardware.polled import PolledDriver
from poise.hardware.port import SerialPort

_LONGEST_SILENCE = 0.25
"""Seconds without a heartbeat, from a drive that still gives its position."""
_GARBLED = 2
"""Lines of junk, in place of two readings in a row, at which the line is given up."""
_SAME_POSITION, _SAME_VELOCITY, _APART = 0.02, 3.0, 0.002
"""In rad, rad/s and s: by how much two answers in a row may differ."""


class ODrive(PolledDriver):
    """slcan has no checksum, so over it nothing is believed until two frames in a row agree."""

    Options: ClassVar[type[Settings]] = ODriveOptions
    effort_unit: ClassVar[Literal["torque", "current"]] = "torque"
    devices = Devices(ids=range(63), rotary=True)

    def __init__(
        self, options: ODriveOptions, axes: Sequence[Axis], period: float, clock: Clock = SYSTEM
    ) -> None:
        require("can", "hardware")
        from poise.hardware.odrive.link import SerialLink, SocketLink

        self._can = (
            SerialLink(SerialPort(options.port, options.baud), options.bitrate)
            if "/" in options.port
            else SocketLink(options.port)
        )
        super().__init__(self._can, axes, period, clock)
        self._mute_until, self._answered = -math.inf, False
        self._junk = self._unanswered = 0
        self._read_back = ReadBack(self._can)
        self._torques: list[Frame] = []
        self._copies = 1 if self._can.checksummed else 2
        self._indices = {node: i for i, node in enumerate(self._ids)}
        self._previous: dict[tuple[int, int], bytes] = {}
        self._replies: dict[tuple[int, int], bytes] = {}
        self._beats: dict[int, float] = {}
        """When each node on the bus last sent a heartbeat."""
        with self._connecting("Raise the bit rate, or lower the task's rate."):
            self._check_alone()
            self._nodes = [
                Node(axis, self._name(i), partial(self._query, i), options.endpoints)
                for i, axis in enumerate(axes)
            ]
            for i, node in enumerate(self._ids):
                key = node, Command.HEARTBEAT
                if not self._await(partial(self._replies.get, key), 4 * _LONGEST_SILENCE):
                    raise InputError(f"{self._name(i)} sends no heartbeat. Switch that on.")

    def write(self, effort: Array) -> None:
        super().write(effort)
        # On a line that brings no answers, more frames would only feed the watchdogs.
        if self._live and not self._unanswered:
            read_back = self._read_back
            read_back.begin(self._clock.now(), self._torques)
            self._await(lambda: not read_back.unconfirmed, self._patience / 3)
            read_back.unconfirmed.clear()

    def _check_alone(self) -> None:
        """Listen first: requests might feed the watchdog that another program relies on."""
        self._await(lambda: False, LONGEST_WATCHDOG)
        for node, command in self._previous:
            if command in frames.SETPOINTS:
                raise InputError(
                    f"Another program commands {self._name(self._indices[node])}. Stop it first."
                )

    def _poll(self, seconds: float) -> bool:
        if self._clock.now() < self._mute_until:
            return False
        self._answered = False
        heard = super()._poll(seconds)
        if self._answered:
            self._junk, self._unanswered = self._can.junk, 0
        else:
            self._unanswered += 1
        if self._live and self._unanswered >= 2 and self._can.junk >= self._junk + _GARBLED:
            # Damaged torques would feed the watchdogs, and the order to stop would hardly arrive.
            self._latch("most frames on the line are damaged. Check the adapter and its cable")
            self._live.clear()
            self._mute_until = self._clock.now() + 1.5 * LONGEST_WATCHDOG
        return heard

    def _request(self) -> None:
        for node in self._ids:
            for _ in range(self._copies):
                self._can.send(Frame(node, Command.GET_ENCODER_ESTIMATES))

    def _collect(self) -> None:
        for node, command, data in self._can.receive():
            if data and command == Command.HEARTBEAT:
                self._beats[node] = self._clock.now()
            if data and node in self._indices:
                self._take(self._indices[node], command, data)
        for i in sorted(self._live):
            if self._stamps[i] - self._beats[self._ids[i]] > _LONGEST_SILENCE:
                self._latch(f"the heartbeat of {self._name(i)} has stopped")
                self._live.discard(i)

    def _take(self, i: int, command: int, data: bytes) -> None:
        key = self._ids[i], command
        before = data if self._can.checksummed else self._previous.get(key, b"")
        self._previous[key] = data
        if command == Command.GET_ENCODER_ESTIMATES:
            self._answered |= len(data) == 8
            if len(data) == len(before) == 8 and _agree(data, before):
                self._measured(i, *frames.estimates(data), math.nan)
        elif command == Command.GET_TORQUES:
            self._read_back.take(self._ids[i], data)
        elif data == before:
            self._replies[key] = data
            if command == Command.HEARTBEAT and len(data) >= 6:
                self._take_heartbeat(i, *struct.unpack_from("<IBB", data))

    def _take_heartbeat(self, i: int, errors: int, state: int, result: int) -> None:
        live = i in self._live
        # An idle drive's watchdog expires too, and harms nothing.
        trouble = frames.in_words(errors if live else errors & ~frames.WATCHDOG_EXPIRED)
        if live and state != frames.CLOSED_LOOP and result == frames.NOT_CALIBRATED:
            trouble = "it is not calibrated"
        on = state == frames.CLOSED_LOOP if live else state != frames.IDLE
        self._reported(i, on, trouble if self._axes[i].driven else "")

    def _query(
        self,
        i: int,
        sent: Sequence[Frame],
        command: int,
        address: bytes,
        fits: Callable[[bytes], bool],
    ) -> bytes:
        key = self._ids[i], command
        self._collect()
        self._replies.pop(key, None)
        self._previous.pop(key, None)

        def send() -> None:
            for frame in [*sent[:-1], *[sent[-1]] * self._copies]:
                self._can.send(frame)

        def answered() -> bool:
            data = self._replies.get(key, b"")
            return data[1:].startswith(address) and fits(data)

        if not self._ask(send, answered):
            raise InputError(self._why_silent(i, command))
        return self._replies[key]

    def _why_silent(self, i: int, command: int) -> str:
        place, now = f"hardware.actuators.{self._axes[i].joint}.id", self._clock.now()
        heard = sorted(node for node, t in self._beats.items() if now - t < 2 * _LONGEST_SILENCE)
        if not heard:
            return (
                "hardware.port: no drive is heard. Check the power, the cable and its terminators, "
                "and that the bus's bit rate (hardware.bitrate, for slcan) is the drives'."
            )
        if self._ids[i] not in heard:
            return f"{place}: no drive has id {self._ids[i]}. Choose from those heard: {heard}."
        if command == Command.GET_VERSION:
            return f"{self._name(i)} does not give its version. It needs firmware 0.6."
        return f"{self._name(i)} does not take its settings. Check hardware.endpoints."

    def _prepare(self, effort: dict[int, float]) -> None:
        for i, node in enumerate(self._nodes):
            node.set_rates()
            if i in effort:
                node.prepare(self._period)

    def _switch_on(self, effort: dict[int, float]) -> None:
        # The effort feeds the watchdog, whose error could not be cleared otherwise.
        self._send(effort)
        for i in effort:
            self._beats[self._ids[i]] = self._clock.now()
            self._can.send(frames.clear_errors(self._ids[i]))
            self._can.send(frames.set_state(self._ids[i], frames.CLOSED_LOOP))

    def _send(self, effort: dict[int, float]) -> None:
        self._torques = [self._nodes[i].set_torque(torque) for i, torque in effort.items()]
        for frame in self._torques:
            self._can.send(frame)

    def _switch_off(self, motors: Sequence[int]) -> None:
        for i in motors:
            self._can.send(frames.set_state(self._ids[i], frames.IDLE))


def _agree(one: bytes, other: bytes) -> bool:
    """Return whether two estimates are finite, and could be of the same instant."""
    (q, v), (p, w) = frames.estimates(one), frames.estimates(other)
    speed = min(abs(v), abs(w))
    near = abs(q - p) <= _SAME_POSITION + _APART * speed
    return near and abs(v - w) <= _SAME_VELOCITY + 0.05 * speed
