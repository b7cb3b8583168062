"""The base of every block of a task file, and the block that plant and filter share."""

from typing import Annotated, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

Positive: TypeAlias = Annotated[float, Field(gt=0)]
NonNegative: TypeAlias = Annotated[float, Field(ge=0)]
Triple: TypeAlias = tuple[float, float, float]

MAX_DELAY = 2.0


class Settings(BaseModel):
    """A frozen block of settings that refuses unknown keys and numbers that are not finite."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class SensorSettings(Settings):
    """What the robot measures. The simulator produces it and the filter expects it."""

    position_noise: NonNegative = 0.0
    """Standard deviation, in rad or m."""
    velocity_noise: NonNegative = 0.0
    """Standard deviation, in rad/s or m/s."""
    velocity: bool = True
    """Whether velocities are measured at all."""
    delay: Annotated[float, Field(ge=0, le=MAX_DELAY)] = 0.0
    """Seconds by which a measurement is older than its stamp."""
    effort_scale: Positive | None = None
    """N·m or N for each unit of reported effort. Unless declared, reported efforts are unused."""
