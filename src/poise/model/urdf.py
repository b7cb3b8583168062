"""Reads a URDF or xacro file into a `Tree`."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from poise.core.errors import InputError, located, unknown_name
from poise.model.document import read_document
from poise.model.elements import massless_link, read_effort_bound, read_joint, read_link, text
from poise.model.packages import find_urdf
from poise.model.roles import assign_roles, driven_by_default
from poise.model.tree import Joint, Link, Tree

__all__ = ["find_urdf", "read_as_written", "read_urdf"]

MAX_LINKS = 1000

_Part = TypeVar("_Part")


def read_urdf(path: Path, xacro_args: Mapping[str, str] = {}) -> Tree:
    """Return the robot or scene in `path`, with the roles that the file implies.

    The structure is checked, but not whether the robot can be controlled: `load_tree` does that,
    after the task's overrides.
    """
    tree = read_as_written(path, xacro_args)
    with located(path):
        return assign_roles(tree, driven_by_default(tree), {})


def read_as_written(path: Path, xacro_args: Mapping[str, str]) -> Tree:
    """Return the tree in `path` before `assign_roles`: every joint is passive or fixed."""
    with located(path):
        robot = read_document(path, xacro_args)
        materials = {material.get("name", ""): material for material in robot.findall("material")}
        links = _by_name(robot, "link", lambda link: read_link(link, path.parent, materials))
        joints = _by_name(robot, "joint", read_joint)
        if "world" not in links and any(joint.parent == "world" for joint in joints.values()):
            links = {"world": massless_link("world"), **links}
        commanded = _read_ros2_control(robot)
        for name in commanded.keys() & joints.keys():
            limit = min(joints[name].effort_limit, commanded[name])
            joints[name] = replace(joints[name], effort_limit=limit)
        root = _root(links, joints)
        ordered = _depth_first(root, joints)
    return Tree(
        name=robot.get("name") or path.stem,
        path=path,
        root=root,
        links=links,
        joints=ordered,
        commanded=tuple(joint.name for joint in ordered if joint.name in commanded),
        description=ElementTree.tostring(robot, encoding="unicode"),
    )


def _by_name(robot: Element, tag: str, read: Callable[[Element], _Part]) -> dict[str, _Part]:
    elements = robot.findall(tag)
    if len(elements) > MAX_LINKS:
        raise InputError(f"has {len(elements)} {tag}s, and the limit is {MAX_LINKS}. Remove some.")
    parts: dict[str, _Part] = {}
    for element in elements:
        name = text(element, "name")
        with located(f"{tag} '{name}'"):
            if name in parts:
                raise InputError("is defined twice. Rename or remove one.")
            parts[name] = read(element)
    return parts


def _read_ros2_control(robot: Element) -> dict[str, float]:
    """Return the effort bound of each joint that has a command interface."""
    bounds = {}
    for joint in robot.findall("ros2_control/joint[command_interface]"):
        name = text(joint, "name")
        with located(f"<ros2_control> joint '{name}'"):
            bounds[name] = read_effort_bound(joint)
    return bounds


def _root(links: Mapping[str, Link], joints: Mapping[str, Joint]) -> str:
    if not links:
        raise InputError("has no <link>. Give the file that describes the whole robot.")
    carrier: dict[str, str] = {}
    for joint in joints.values():
        with located(f"joint '{joint.name}'"):
            for link in (joint.parent, joint.child):
                if link not in links:
                    raise InputError(unknown_name("link", link, links))
            if joint.child in carrier:
                raise InputError(
                    f"closes a loop, since joint '{carrier[joint.child]}' also carries link"
                    f" '{joint.child}'. Remove one of them: only trees are supported."
                )
        carrier[joint.child] = joint.name
    roots = [name for name in links if name not in carrier]
    if not roots:
        raise _loop(next(iter(joints)))
    if len(roots) > 1:
        raise InputError(
            f"links '{roots[0]}' and '{roots[1]}' are not connected. Join them with a joint, or"
            " remove one."
        )
    return roots[0]


def _depth_first(root: str, joints: Mapping[str, Joint]) -> tuple[Joint, ...]:
    children = defaultdict(list)
    for joint in reversed(list(joints.values())):
        children[joint.parent].append(joint)
    ordered: dict[str, Joint] = {}
    pending = children[root]
    while pending:
        joint = pending.pop()
        ordered[joint.name] = joint
        pending += children[joint.child]
    if unreached := [name for name in joints if name not in ordered]:
        raise _loop(unreached[0])
    return tuple(ordered.values())


def _loop(joint: str) -> InputError:
    return InputError(
        f"joint '{joint}': its parents form a loop that never reaches a root link. Remove a joint"
        " of the loop: only trees are supported."
    )
