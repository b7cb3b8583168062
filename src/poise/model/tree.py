"""A robot's description as plain data: links, and the joints between them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from poise.core.arrays import Array

JointKind: TypeAlias = Literal["revolute", "continuous", "prismatic", "fixed"]
JointRole: TypeAlias = Literal["driven", "passive", "locked", "mimic", "fixed"]

GRAVITY = 9.81
"""m/s², along the root link's −z."""

FRICTION_SPEED = 0.01
"""A joint's friction effort is damping·v + friction·tanh(v / FRICTION_SPEED)."""


@dataclass(frozen=True)
class Shape:
    """A visual or collision shape."""

    kind: Literal["box", "cylinder", "sphere", "mesh"]
    size: tuple[float, ...]
    """A box's sides, a cylinder's radius and length, a sphere's radius, or a mesh's scale."""
    origin: Array
    """(4, 4), in the link's frame."""
    mesh: Path | None = None
    color: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Link:
    """A rigid body. A link that has no inertial is massless."""

    name: str
    mass: float
    center: Array
    """The centre of mass in the link's frame, (3,)."""
    inertia: Array
    """About the centre of mass, along the link's axes, (3, 3)."""
    visuals: tuple[Shape, ...] = ()
    collisions: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Mimic:
    """position = multiplier · (position of `joint`) + offset."""

    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True)
class Joint:
    """A joint. A limit that does not apply is infinite."""

    name: str
    kind: JointKind
    role: JointRole
    """Driven and passive joints are the coordinates. A mimic joint follows one of them."""
    parent: str
    child: str
    origin: Array
    """The child's frame in the parent's at position 0, (4, 4)."""
    axis: Array
    """A unit vector in the child's frame."""
    lower: float = -math.inf
    upper: float = math.inf
    effort_limit: float = math.inf
    velocity_limit: float = math.inf
    damping: float = 0.0
    friction: float = 0.0
    armature: float = 0.0
    mimic: Mimic | None = None
    """Whom the joint follows. It is coupled to that joint only while its role is "mimic"."""
    locked_at: float = 0.0
    """The position of a joint whose role is "locked"."""


@dataclass(frozen=True)
class Tree:
    """A fixed-base robot."""

    name: str
    path: Path
    root: str
    links: dict[str, Link]
    joints: tuple[Joint, ...]
    """Depth first from the root, with a link's children in the file's order."""
    commanded: tuple[str, ...] = ()
    """The joints that have a command interface in a <ros2_control> block."""
    description: str = ""
    """The file as URDF text, with any xacro expanded and without the task's overrides."""

    @property
    def moving(self) -> tuple[Joint, ...]:
        """The joints that are coordinates, in the order of every array."""
        return tuple(joint for joint in self.joints if joint.role in ("driven", "passive"))

    @property
    def driven(self) -> tuple[Joint, ...]:
        """The joints that take an effort, in the order of every effort array."""
        return tuple(joint for joint in self.joints if joint.role == "driven")
