"""What a view shows at one instant, and what it is shown on."""

from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from poise.core.arrays import Array
from poise.core.messages import JointGoal, PoseGoal, Shove, Status
from poise.core.targets import JointTarget, PoseTarget, Target, TrajectoryTarget

FRAME_PERIOD = 1 / 30

Touch: TypeAlias = JointGoal | PoseGoal | Shove
"""All that a view can ask of a loop. So it can neither arm a robot nor reset its guard."""

Access: TypeAlias = Literal["look", "real", "simulated"]
"""Whether users may only look, also move a real robot's goal, or also push a simulated robot."""


@dataclass(frozen=True)
class Frame:
    """It is whole in itself, so nothing is lost when the one before it is dropped."""

    stamp: float
    q: Array
    """As estimated."""
    effort: Array
    """As applied. Empty while there is none."""
    path: Array
    """Some of the plan's positions, (knots, n). It has no rows while no plan is followed."""
    target: JointTarget | PoseTarget
    status: Status | None
    note: str


def end_of(target: Target) -> JointTarget | PoseTarget:
    return JointTarget(target.position) if isinstance(target, TrajectoryTarget) else target


class Screen(Protocol):
    """Neither method ever waits."""

    def show(self, frame: Frame) -> None: ...

    def touches(self) -> list[Touch]:
        """Return what users have asked for since the last call."""
        ...
