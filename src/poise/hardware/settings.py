"""A task's `hardware` block."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, ValidationInfo

from poise.core.settings import Settings

SafeAction = Literal["zero", "damp", "hold"]
Encoder = Literal["absolute", "single_turn", "incremental"]
Factor = Annotated[float, Field(ge=1e-6, le=1e6)]
Position = Annotated[float, Field(ge=-1e6, le=1e6)]


def beside_task(path: Path | str, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path


TaskPath = Annotated[Path, AfterValidator(beside_task), Field(validate_default=True)]
"""For a driver's `Options`: a path that starts from the task's folder."""


class ActuatorSettings(Settings):
    """One joint's motor and encoder, or its encoder alone if the joint is not driven.

    joint position = sign · radius · shaft position / gear + offset
    """

    id: Annotated[int, Field(ge=0)] | None = None
    """The device's address on its bus."""
    gear: Factor = 1.0
    """Turns of the shaft for one of the joint, or of its pulley."""
    sign: Literal[1, -1] = 1
    offset: Position = 0.0
    radius: Factor | None = None
    """Of the pulley that moves a prismatic joint, in metres."""
    torque_constant: Factor | None = None
    """N·m at the shaft for each ampere, for a driver that commands current."""
    home: Position | None = None
    """The position at which the joint rests when it is homed."""
    encoder: Encoder | None = None
    """What it knows at power-up. By default "incremental" with a `home`, or else the driver's."""


class HardwareSettings(Settings):
    """Keys other than these are the driver's own, and its `Options` check them."""

    model_config = ConfigDict(extra="allow")

    driver: str | None = None
    """None for a robot that a caller's own loop drives through `poise.Controller`."""
    adds_gravity: bool
    safe_action: SafeAction
    actuators: dict[str, ActuatorSettings] = Field(default_factory=dict)
