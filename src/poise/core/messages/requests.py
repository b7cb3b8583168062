"""What users and learners ask of the loop."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from poise.core.arrays import Array

ControllerKind: TypeAlias = Literal["mpc", "lqr", "policy"]


@dataclass(frozen=True, slots=True)
class JointGoal:
    """Positions for some joints; the others keep their goal."""

    names: tuple[str, ...]
    position: Array


@dataclass(frozen=True, slots=True)
class PoseGoal:
    """Where the task's goal frame should be."""

    xyz: Array
    quaternion: Array | None = None
    """(x, y, z, w), or None to leave the orientation free."""
    reference: str = ""
    """The link that the pose is given in; empty for the root link."""


@dataclass(frozen=True, slots=True)
class TrajectoryGoal:
    """Timed positions for some joints, ending at rest. The others keep their goal."""

    names: tuple[str, ...]
    times: Array
    """Seconds from the start, (k,)."""
    positions: Array
    """(k, names)"""
    velocities: Array | None = None
    start: float | None = None
    """A stamp, or None to start at once."""


@dataclass(frozen=True, slots=True)
class Adjustment:
    """The planner's settings that may change while it runs."""

    controller: ControllerKind
    weights: dict[str, float]
    """For each cost term by name, a factor on the task's weight."""


@dataclass(frozen=True, slots=True)
class Episode:
    """The robot runs `steps` of `dt` seconds from `stamp` on, as in others of this `condition`."""

    stamp: float
    condition: int
    steps: int
    dt: float
    samples: int = 0
    """How many of the condition's last episodes its models go by; 0 for the task's number."""
    more: bool = False
    """Whether more episodes of a round follow. The models then wait for its last."""


@dataclass(frozen=True, slots=True)
class Tryout:
    """Let the policy with this stamp run `steps` towards `goal`. With no steps, end the tryout."""

    stamp: float
    policy_stamp: float
    steps: int
    goal: Array
    """Joint positions."""


@dataclass(frozen=True, slots=True)
class Shove:
    """A force on a link of the simulated robot, for a tenth of a second. A real one takes none."""

    frame: str
    force: Array
    """Newtons, along the root link's axes, at the link's centre of mass."""


@dataclass(frozen=True, slots=True)
class Stop:
    """Latch the guard's safe action."""

    reason: str


@dataclass(frozen=True, slots=True)
class Reset:
    """Release the guard's latch."""


@dataclass(frozen=True, slots=True)
class Arm:
    """Let a real robot obey commands, or bring it to rest and switch its motors off."""

    on: bool


@dataclass(frozen=True, slots=True)
class Home:
    """Take it that each joint with an incremental encoder now rests at its home."""
