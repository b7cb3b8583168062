"""Completes a task's `robot` block: locks grippers, and guesses the limits that a file lacks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median_low

import numpy as np

from poise.advice.anatomy import Anatomy
from poise.advice.draft import Draft
from poise.advice.finding import listed, rounded_up
from poise.advice.limits import forgotten_motors, has_motor, lacks_range
from poise.core.errors import InputError, located
from poise.model.envelope import random_positions, size_of
from poise.model.robot import Robot
from poise.model.roles import assign_roles, driven_by_default
from poise.model.settings import RobotSettings, load_tree, unchecked_tree
from poise.model.tree import GRAVITY, Joint, Tree
from poise.tasks.ends import neutral

# Each for a joint that turns, and for one that slides.
_RANGE, _ARM_SPEED, _SWING_SPEED = (3.1416, 0.5), (3.0, 1.0), (20.0, 5.0)
_REAL = "Correct it for hardware."


def complete_robot(draft: Draft, *, fixed_base: bool) -> None:
    """Add to the draft's `robot` block until it describes a robot that can be controlled."""
    tree = _as_drafted(draft)
    if all(joint.kind == "fixed" for joint in tree.joints):
        raise InputError(
            f"{tree.path}: no joint can move. Poise controls the joints of a robot with a fixed "
            "base, and not a floating base such as a drone's."
        )
    if not fixed_base and (feet := Anatomy(tree).feet()):
        raise InputError(
            f"{tree.path}: this looks like a floating-base robot, which walks, rolls or flies on "
            f"{listed(feet[:4])}. Poise controls only robots with a fixed base. If '{tree.root}' "
            "is bolted down, add --fixed-base."
        )
    draft.assumptions.append(("robot.urdf", f"Link '{tree.root}' is a fixed base, with z up."))
    _lock_fingers(draft, tree)
    tree, settings = _as_drafted(draft), _settings(draft)
    weak = [joint for joint in tree.driven if not has_motor(joint)]
    if not isinstance(settings.effort_limit, float):
        weak += forgotten_motors(tree, settings)
    driven = {joint.name for joint in [*tree.driven, *weak]}
    passive = [joint.name for joint in tree.moving if joint.name not in driven]
    free = [joint for joint in tree.joints if joint.role in ("driven", "passive", "mimic")]

    def needs(lacks: Callable[[Joint], bool], is_zero: Callable[[Joint], bool]) -> list[Joint]:
        return [
            joint for joint in free if is_zero(joint) or (joint.name in driven and lacks(joint))
        ]

    _guess_ranges(draft, needs(lacks_range, lambda joint: joint.lower >= joint.upper))
    slow = needs(lambda j: j.velocity_limit == math.inf, lambda j: j.velocity_limit <= 0)
    _guess_speeds(draft, slow, tree, _SWING_SPEED if passive else _ARM_SPEED)
    if weak and not isinstance(settings.effort_limit, float):
        _guess_efforts(draft, weak, tree)
    if passive and not settings.driven:
        reason = "no command interface" if tree.commanded else "no effort limit"
        names = [joint.name for joint in tree.moving if joint.name in driven]
        draft.assume("robot", "driven", names, f"Passive, with {reason}: {listed(passive)}.")
    if followers := [joint.name for joint in free if joint.role == "mimic"]:
        draft.assumptions.append(("robot.urdf", f"Coupled by <mimic>: {listed(followers)}."))


def _settings(draft: Draft) -> RobotSettings:
    return RobotSettings.model_validate(draft.data["robot"])


def _as_drafted(draft: Draft) -> Tree:
    settings = _settings(draft)
    tree = unchecked_tree(settings, Path())
    if isinstance(settings.effort_limit, float) and not driven_by_default(tree):
        joints = (replace(joint, effort_limit=settings.effort_limit) for joint in tree.joints)
        tree = replace(tree, joints=tuple(joints))
    with located(tree.path):
        return assign_roles(tree, settings.driven or driven_by_default(tree), settings.locked)


def _lock_fingers(draft: Draft, tree: Tree) -> None:
    wanted = _settings(draft).driven or ()
    if fingers := [joint for joint in Anatomy(tree).fingers() if joint.name not in wanted]:
        positions = {joint.name: neutral(joint) for joint in fingers}
        why = f"Taken for a gripper, and held still with what mimics it: {listed(positions)}."
        draft.assume("robot", "locked", positions, why)


def _guess_ranges(draft: Draft, joints: Sequence[Joint]) -> None:
    ranges = {}
    for joint in joints:
        ends = [end for end in (joint.lower, joint.upper) if math.isfinite(end)]
        half = _RANGE[joint.kind == "prismatic"]
        if len(ends) == 1:
            other = ends[0] + (2 * half if math.isfinite(joint.lower) else -2 * half)
            ranges[joint.name] = sorted([ends[0], other])
        else:
            ranges[joint.name] = [-half, half]
    if ranges:
        why = f"A GUESS for {listed(ranges)}, whose range is zero or missing. {_REAL}"
        draft.assume("robot", "position_limit", ranges, why)


def _guess_speeds(
    draft: Draft, joints: Sequence[Joint], tree: Tree, usual: tuple[float, float]
) -> None:
    speeds = {
        joint.name: _like_others(joint, tree, "velocity_limit") or usual[joint.kind == "prismatic"]
        for joint in joints
    }
    if speeds:
        why = f"A GUESS for {listed(speeds)}, whose velocity limit is zero or missing. {_REAL}"
        draft.assume("robot", "velocity_limit", speeds, why)


def _guess_efforts(draft: Draft, joints: Sequence[Joint], tree: Tree) -> None:
    """Give each as much as the other motors have, and at least enough to move its load briskly."""
    settings = _settings(draft)
    given = settings.effort_limit if isinstance(settings.effort_limit, dict) else {}
    anything = given | {joint.name: 1.0 for joint in joints}
    robot = Robot(load_tree(settings.model_copy(update={"effort_limit": anything}), Path()))
    size = size_of(robot)
    mass, gravity, _ = robot.statics(random_positions(robot, size, 128))
    brisk = np.where(robot.prismatic, GRAVITY, GRAVITY / size)
    drag = [j.friction + j.damping * min(j.velocity_limit, 10.0) for j in robot.tree.moving]
    need = 1.5 * (np.abs(gravity).max(axis=0) + drag) + (np.abs(mass) @ brisk).max(axis=0)
    efforts = {
        joint.name: max(rounded_up(enough), _like_others(joint, tree, "effort_limit"))
        for joint, enough in zip(robot.tree.moving, need, strict=True)
        if joint.name in anything.keys() - given.keys()
    }
    why = f"A GUESS for {listed(efforts)}, whose effort limit is zero or missing. {_REAL}"
    draft.assume("robot", "effort_limit", efforts, why)


def _like_others(joint: Joint, tree: Tree, limit: str) -> float:
    """Return the middle one of the limits that driven joints of its kind have, or 0."""
    slides = joint.kind == "prismatic"
    values = [getattr(j, limit) for j in tree.driven if (j.kind == "prismatic") == slides]
    return float(median_low([value for value in values if 0 < value < math.inf] or [0.0]))
