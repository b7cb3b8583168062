"""The `odrive` driver's keys."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from poise.core.settings import Settings
from poise.hardware.port import PortName
from poise.hardware.settings import beside_task


class ODriveOptions(Settings):
    port: PortName
    """A SocketCAN interface, or the path of an slcan adapter."""
    bitrate: Literal[125_000, 250_000, 500_000, 1_000_000] = 250_000
    """Of the CAN bus, for an slcan adapter."""
    baud: Annotated[int, Field(ge=9600, le=12_000_000)] = 115_200
    """Of an slcan adapter's serial side. Most USB adapters ignore it."""
    endpoints: Annotated[
        tuple[Annotated[Path, AfterValidator(beside_task)], ...],
        Field(min_length=1, max_length=63, validate_default=True),
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    ] = (Path("flat_endpoints.json"),)
    """One file, or one for each firmware and board on the bus."""
