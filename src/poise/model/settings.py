"""The `robot` block of a task file, and the tree that it describes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import AfterValidator, Field

from poise.core.arrays import Array
from poise.core.errors import InputError, located, unknown_name
from poise.core.settings import NonNegative, Positive, Settings
from poise.model.checks import check_tree
from poise.model.geometry import geometry_only
from poise.model.roles import assign_roles, driven_by_default
from poise.model.tree import Joint, Mimic, Tree
from poise.model.urdf import find_urdf, read_as_written


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError("write [lower, upper], with lower less than upper.")
    return bounds


Range: TypeAlias = Annotated[tuple[float, float], AfterValidator(_ascending)]
PerJoint: TypeAlias = NonNegative | dict[str, NonNegative]


class RobotSettings(Settings):
    """The robot's file, and what the task changes in it: one value for all, or joint: value."""

    urdf: Annotated[str, Field(min_length=1)]
    """A path from the task file's folder, a package:// address, or a bundled robot."""
    xacro_args: dict[str, str | bool | int | float] = Field(default_factory=dict)
    driven: tuple[str, ...] | None = None
    """By default the joints that <ros2_control> commands, or else those with an effort limit."""
    locked: dict[str, float] = Field(default_factory=dict)
    """Joints that are held rigidly, and where."""
    effort_limit: PerJoint | None = None
    """One value changes only the driven joints, unless there would be none."""
    velocity_limit: Positive | dict[str, Positive] | None = None
    position_limit: Range | dict[str, Range] | None = None
    """It makes a continuous joint bounded."""
    damping: PerJoint | None = None
    friction: PerJoint | None = None
    armature: PerJoint | None = None
    """A rotor's inertia as the joint feels it, in kg·m² or kg."""


def load_tree(settings: RobotSettings, folder: Path, *, weighed: bool = True) -> Tree:
    """Return the checked robot with the overrides applied. Paths start from `folder`.

    An error begins with its key, such as "robot.locked", or with the path of the URDF. Unless it
    is `weighed`, only its geometry and limits are checked and kept.
    """
    tree = unchecked_tree(settings, folder)
    driven = _driven(tree, settings)
    if isinstance(settings.effort_limit, float):
        tree = _changed(tree, {name: {"effort_limit": settings.effort_limit} for name in driven})
    with located(tree.path):
        tree = assign_roles(tree, driven, settings.locked)
        check_tree(tree, weighed=weighed)
        return _with_followers_limits(tree if weighed else geometry_only(tree))


def unchecked_tree(settings: RobotSettings, folder: Path) -> Tree:
    """Return the robot before its roles, with every override but a single effort limit."""
    with located("robot.urdf"):
        path = find_urdf(settings.urdf, folder)
    arguments = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in settings.xacro_args.items()
    }
    tree = _with_overrides(read_as_written(path, arguments), settings)
    _check_choices(tree, settings)
    return tree


def per_joint(
    value: float | Mapping[str, float], names: Sequence[str], default: float | Array
) -> Array:
    """Return one number for each of `names`: `value`, or its entry, or else `default`."""
    if not isinstance(value, Mapping):
        return np.full(len(names), float(value))
    check_names("joint", value, names)
    defaults = zip(names, np.broadcast_to(default, len(names)), strict=True)
    return np.array([value.get(name, fallback) for name, fallback in defaults], dtype=np.float64)


def check_names(kind: str, names: Iterable[str], valid: Collection[str]) -> None:
    """Raise `InputError`, with the nearest valid name, unless all `names` are `valid`."""
    for name in names:
        if name not in valid:
            raise InputError(unknown_name(kind, name, valid))


def _movable(tree: Tree) -> dict[str, Joint]:
    return {joint.name: joint for joint in tree.joints if joint.kind != "fixed"}


def _changed(tree: Tree, changes: Mapping[str, Mapping[str, Any]]) -> Tree:
    joints = (replace(joint, **changes.get(joint.name, {})) for joint in tree.joints)
    return replace(tree, joints=tuple(joints))


def _bounded(joint: Joint, lower: float, upper: float) -> dict[str, Any]:
    wraps = joint.kind == "continuous" and np.isinf([lower, upper]).all()
    kind = "revolute" if joint.kind == "continuous" and not wraps else joint.kind
    return {"kind": kind, "lower": lower, "upper": upper}


def _with_overrides(tree: Tree, settings: RobotSettings) -> Tree:
    """Return `tree` with every override except a single effort limit, which waits for the roles."""
    joints = _movable(tree)
    changes: dict[str, dict[str, Any]] = {name: {} for name in joints}
    keys = ("effort_limit", "velocity_limit", "position_limit", "damping", "friction", "armature")
    for key in keys:
        given = getattr(settings, key)
        if given is None or (key == "effort_limit" and not isinstance(given, dict)):
            continue
        values = given if isinstance(given, dict) else dict.fromkeys(joints, given)
        with located(f"robot.{key}"):
            check_names("joint", values, joints)
        for name, value in values.items():
            is_range = key == "position_limit"
            changes[name] |= _bounded(joints[name], *value) if is_range else {key: value}
    return _changed(tree, changes)


def _check_choices(tree: Tree, settings: RobotSettings) -> None:
    joints = _movable(tree)
    with located("robot.locked"):
        check_names("joint", settings.locked, joints)
    for name, position in settings.locked.items():
        lower, upper = joints[name].lower, joints[name].upper
        if not lower <= position <= upper:
            raise InputError(
                f"robot.locked.{name}: {position:g} is outside the joint's range [{lower:g},"
                f" {upper:g}]. Lock it inside, or set robot.position_limit."
            )
    with located("robot.driven"):
        if settings.driven == ():
            raise InputError("name at least one joint, or leave the key out.")
        check_names("joint", settings.driven or (), joints)
        for name in settings.driven or ():
            if name in settings.locked:
                raise InputError(f"'{name}' is also in robot.locked. Take it out of one of them.")
            if mimic := joints[name].mimic:
                raise InputError(f"'{name}' mimics '{mimic.joint}'. Drive that joint instead.")


def _driven(tree: Tree, settings: RobotSettings) -> set[str]:
    driven = set(settings.driven or driven_by_default(tree)) - set(settings.locked)
    if not driven and isinstance(settings.effort_limit, float):
        return set(_movable(tree))
    return driven


def _with_followers_limits(tree: Tree) -> Tree:
    """Return `tree` with limits on each leader that keep its followers inside theirs."""
    joints = {joint.name: joint for joint in tree.joints}
    for follower in tree.joints:
        if follower.role == "mimic" and (mimic := follower.mimic):
            joints[mimic.joint] = _tightened(joints[mimic.joint], follower, mimic)
    return replace(tree, joints=tuple(joints.values()))


def _tightened(leader: Joint, follower: Joint, mimic: Mimic) -> Joint:
    ends = [(end - mimic.offset) / mimic.multiplier for end in (follower.lower, follower.upper)]
    lower, upper = max(leader.lower, min(ends)), min(leader.upper, max(ends))
    if lower >= upper:
        raise InputError(
            f"joint '{follower.name}': its range leaves no room for '{leader.name}', which it"
            " mimics. Set robot.position_limit, or put one of them in robot.locked."
        )
    speed = min(leader.velocity_limit, follower.velocity_limit / abs(mimic.multiplier))
    return replace(leader, velocity_limit=speed, **_bounded(leader, lower, upper))
