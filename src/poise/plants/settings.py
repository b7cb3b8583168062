"""The `simulator` block of a task file: how the simulated robot differs from the model."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated

from pydantic import Field, model_validator

from poise.core.errors import InputError, located
from poise.core.settings import NonNegative, Positive, Settings, Triple
from poise.model.settings import PerJoint, check_names
from poise.model.tree import Tree
from poise.model.urdf import read_urdf

MAX_SIMULATED_LINKS = 127
"""PyBullet holds 128 links in a body, and the payload needs one."""


class Payload(Settings):
    """A point mass that the robot carries."""

    mass: NonNegative
    frame: str | None = None
    """The link that carries it; by default the task's tool."""
    xyz: Triple = (0.0, 0.0, 0.0)
    """Where it is, in that link's frame."""
    time: NonNegative = 0.0
    """When it is picked up, already moving with that link."""
    until: Positive | None = None
    """When it is put down."""

    @model_validator(mode="after")
    def _is_picked_up_first(self) -> "Payload":
        if self.until is not None and self.until <= self.time:
            raise ValueError(f"until must be later than time, which is {self.time:g}.")
        return self


class Push(Settings):
    """An effort on a joint, or a force on a link's origin, from `time` for `duration` seconds."""

    time: NonNegative
    duration: Positive
    joint: str | None = None
    effort: float | None = None
    frame: str | None = None
    force: Triple | None = None
    """In newtons, along the root link's axes."""

    @model_validator(mode="after")
    def _acts_in_one_way(self) -> "Push":
        keys = ("joint", "effort", "frame", "force")
        if tuple(key for key in keys if getattr(self, key) is not None) not in (keys[:2], keys[2:]):
            raise ValueError("give either joint and effort, or frame and force.")
        return self


class Hole(Settings):
    """A vertical square hole in a block. The centre of its bottom is the episode's true goal."""

    width: Annotated[float, Field(ge=1e-3, le=10)]
    depth: Annotated[float, Field(ge=1e-3, le=10)]
    friction: Annotated[float, Field(ge=0, le=10)] = 0.3
    """Coulomb's coefficient between the block and the robot."""


class SimulatorSettings(Settings):
    """How the simulated robot differs from the model. Controllers know only `adds_gravity`."""

    urdf: str | None = None
    """Another file for the simulated robot."""
    mass_scale: Positive | dict[str, Positive] = 1.0
    """A factor on mass and inertia: one for all, or link: factor."""
    mass_error: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Each link's mass and inertia are larger or smaller by this fraction, at random."""
    payload: NonNegative | Payload = 0.0
    """Kilograms at the tool, or a mass placed elsewhere."""
    friction: PerJoint | None = None
    """Replaces the Coulomb friction."""
    effort_noise: PerJoint = 0.0
    """Standard deviation, drawn once a period. One value stands for the driven joints."""
    pushes: tuple[Push, ...] = ()
    scene: str | None = None
    """A URDF of fixed things that the robot collides with."""
    hole: Hole | None = None
    adds_gravity: bool = False
    """Whether the drives add the effort that holds up the links, though not the payload."""


def check_simulator(tree: Tree, settings: SimulatorSettings) -> None:
    """Raise `InputError`, beginning with the key, if `settings` do not suit the robot."""
    with located("urdf"):
        _check_link_count(tree)
    moving = [joint.name for joint in tree.moving]
    followers = [joint.name for joint in tree.joints if joint.role == "mimic"]
    uses: list[tuple[str, str, object, Collection[str]]] = [
        ("mass_scale", "link", settings.mass_scale, tree.links),
        ("friction", "joint", settings.friction, moving + followers),
        ("effort_noise", "joint", settings.effort_noise, moving),
    ]
    if isinstance(settings.payload, Payload):
        uses.append(("payload.frame", "link", settings.payload.frame, tree.links))
    for index, push in enumerate(settings.pushes):
        uses.append((f"pushes.{index}.joint", "joint", push.joint, moving))
        uses.append((f"pushes.{index}.frame", "link", push.frame, tree.links))
    for key, kind, value, valid in uses:
        with located(key):
            check_names(kind, _names_in(value), valid)


def read_scene(path: Path) -> Tree:
    """Return the fixed things in `path`. Its root link coincides with the robot's."""
    scene = read_urdf(path)
    _check_link_count(scene)
    return scene


def _check_link_count(tree: Tree) -> None:
    if len(tree.links) > MAX_SIMULATED_LINKS:
        raise InputError(
            f"{tree.path} has {len(tree.links)} links, and the simulator takes"
            f" {MAX_SIMULATED_LINKS}. Remove or merge some fixed links."
        )


def _names_in(value: object) -> Iterable[str]:
    if isinstance(value, str):
        return [value]
    return value if isinstance(value, dict) else ()
