"""A task's `emulator` block: how the emulated rig is really built. Only emulators read it."""

from typing import Annotated, Literal

from pydantic import Field

from poise.core.settings import NonNegative, Settings
from poise.hardware.settings import Encoder, Factor, Position


class WiringSettings(Settings):
    """One joint's device. A key that is None is as `hardware.actuators` says."""

    id: Annotated[int, Field(ge=0)] | None = None
    gear: Factor | None = None
    sign: Literal[1, -1] | None = None
    offset: Position | None = None
    radius: Factor | None = None
    torque_constant: Factor | None = None
    """For a driver that commands torque, a factor on it."""
    encoder: Encoder | None = None
    counts: Annotated[int, Field(ge=1, le=2**32)] | None = None
    """The encoder's steps in a turn of the shaft."""
    stiction: NonNegative = 0.0
    """The effort at the joint that it takes to start it moving."""
    parameters: dict[str, bool | float] = Field(default_factory=dict)
    """What the device has stored, by the names that its emulator lists."""


class ManagerSettings(Settings):
    """The controller manager that the `ros2_control` driver finds."""

    update_rate: Annotated[float, Field(ge=1, le=5000)] = 500.0
    joints: tuple[str, ...] | None = None
    """The controller's, if they are not as `hardware.joints` says."""
    broadcasters: Annotated[int, Field(ge=1, le=8)] = 1
    """The joints are dealt out among this many publishers."""
    stamps: bool = True
    """False leaves every stamp at zero."""


class EmulatorSettings(Settings):
    actuators: dict[str, WiringSettings] = Field(default_factory=dict)
    ros2_control: ManagerSettings = Field(default_factory=ManagerSettings)
    brakes: bool = True
    """Whether the robot is held still until a motor is first enabled."""
    latency: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Seconds for which a serial adapter keeps each reply."""
    slack: Annotated[float, Field(ge=1, le=1000)] = 1.0
    """A factor on the time that watchdogs really wait, for a computer that is too busy."""
