"""What can go wrong with an emulated rig."""

from typing import Annotated

from pydantic import Field

from poise.core.settings import Settings
from poise.hardware.settings import Position


class Faults(Settings):
    """The faults that are present. To lift one, give the emulator `Faults` without it."""

    cut: bool = False
    """Nothing passes the cable, either way."""
    corrupt: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of frames, either way, that are damaged."""
    silent: bool = False
    """Measurements stop coming, and commands are still obeyed."""
    frozen: bool = False
    """Measurements keep coming, with the values that they last had."""
    nan: bool = False
    """Measurements are NaN. A device that sends whole numbers falls silent."""
    jump: dict[str, Position] = Field(default_factory=dict)
    """How far each joint's encoder has slipped, in the joint's unit."""
    device: str | None = None
    """The joint whose drive overheats."""


NO_FAULTS = Faults()
