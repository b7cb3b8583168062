"""What Poise asks of a driver. Quantities are the shaft's: the actuator map converts them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol

from poise.core.arrays import Array
from poise.core.settings import Settings

LONGEST_WATCHDOG = 0.1
"""Seconds from the last `write` by which the motors must have stopped."""


@dataclass(frozen=True)
class Axis:
    """One moving joint's device."""

    joint: str
    id: int | None
    driven: bool
    """False for an encoder alone, which is never enabled or written to."""
    effort_limit: float = math.inf
    """The joint's, at the shaft and in the driver's unit."""
    speed_limit: float = math.inf


@dataclass(frozen=True)
class Reading:
    """The newest values, with an entry for each axis. NaN means "not measured"."""

    position: Array
    """In rad, or in m for a device that is linear."""
    velocity: Array
    effort: Array
    age: Array
    """Seconds since each position was measured; infinite if it never was."""
    enabled: bool
    """Whether every driven axis obeys `write`."""
    fault: str = ""
    """What a device, or the link to it, reports as wrong. It stays until `enable`."""


@dataclass(frozen=True)
class Devices:
    """What a driver may declare as its `devices`, for the actuator map to be checked against."""

    ids: range | None = None
    """The addresses on its bus, if each joint needs one."""
    rotary: bool = False
    """Whether every device turns, so that a prismatic joint needs a pulley."""
    single_turn: bool = False
    """Whether the encoders forget their whole turns when they lose power."""


class Driver(Protocol):
    """A bus of devices. `read` and `write` never wait for more than about a period.

    Something outside this process, the watchdog, must stop the motors within 0.1 s of the last
    `write`. Nothing but `write` may keep it from doing so.
    """

    Options: ClassVar[type[Settings]]
    """The driver's own keys in the `hardware` block."""
    effort_unit: ClassVar[Literal["torque", "current"]]
    """Whether efforts are in N·m (N for a linear device), or in amperes."""

    def __init__(self, options: Any, axes: Sequence[Axis], period: float) -> None:
        """Connect, with every motor off. Raise `InputError`, with the mend, if one cannot serve."""

    def read(self) -> Reading:
        """Return the newest values. A broken link shows in them, and never raises."""

    def enable(self, effort: Array) -> None:
        """Clear old faults, and begin to switch the motors on, each with its `effort`.

        Raise `InputError`, with every motor off, unless the watchdog is on.
        """

    def write(self, effort: Array) -> None:
        """Send an effort for each driven axis. It does nothing unless `enable` came before."""

    def disable(self) -> None:
        """Switch the motors off, as far as the link allows. It never raises."""

    def close(self) -> None:
        """Disable, and release the link."""
