"""A task's `hardware` block."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from poise.core.settings import Positive, Settings

SafeAction = Literal["zero", "damp", "hold"]


class ActuatorSettings(Settings):
    """One joint's motor and encoder, or its encoder alone if the joint is not driven.

    joint position = sign · radius · shaft position / gear + offset
    """

    id: Annotated[int, Field(ge=0)] | None = None
    """The device's address on its bus."""
    gear: Positive = 1.0
    """Turns of the shaft for one of the joint, or of its pulley."""
    sign: Literal[1, -1] = 1
    offset: float = 0.0
    radius: Positive | None = None
    """Of the pulley that moves a prismatic joint, in metres."""
    torque_constant: Positive | None = None
    """N·m at the shaft for each ampere, for a driver that commands current."""
    home: float | None = None
    """For an incremental encoder: the position at which the joint rests when it is homed."""


class HardwareSettings(Settings):
    """Keys other than these are the driver's own, and its `Options` check them."""

    model_config = ConfigDict(extra="allow")

    driver: str | None = None
    """None for a robot that a caller's own loop drives through `poise.Controller`."""
    adds_gravity: bool
    safe_action: SafeAction
    actuators: dict[str, ActuatorSettings] = Field(default_factory=dict)
