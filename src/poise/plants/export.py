"""Writes a `Tree` as a URDF that PyBullet reads without guessing or rounding.

PyBullet numbers links depth first, as a tree does: joint i and its child link get index i, and
the root link -1. Those are their names here too, so no name in a user's file can upset PyBullet.
Damping, friction and couplings are left out.
"""

from collections.abc import Iterable
from typing import Literal
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from poise.core.arrays import Array
from poise.model.poses import resting_pose, rpy_of
from poise.model.tree import Joint, Link, Shape, Tree

ShapeTag = Literal["visual", "collision"]

STOP_MARGIN = 0.02
"""The fraction of its range by which a joint can pass a limit before it meets the stop."""
MAX_STOP_MARGIN = 0.05
"""rad or m."""

_TRACE = 1e-13
"""kg or kg·m² that stand in for none: PyBullet refuses or freezes a link with exactly 0."""
_FARTHEST_STOP = 1e4
_MESH_FORMATS = (".stl", ".obj", ".dae")


def write_urdf(
    tree: Tree, shapes: ShapeTag | None, *, scene: bool = False, hulls: bool = False
) -> str:
    """Return the URDF text, with one kind of shapes or none.

    A scene's joints are all fixed, and its meshes may be concave unless they stand for `hulls`.
    """
    robot = Element("robot", name="body")
    numbers = {name: str(index) for name, index in link_indices(tree).items()}
    # What is bolted down cannot give way, so the solver must not find it touching the scene.
    bolted = set() if scene else _bolted_links(tree)
    for name, number in numbers.items():
        link = tree.links[name]
        element = SubElement(robot, "link", name=number)
        _add_inertial(element, None if scene or name == tree.root else link)
        if shapes == "visual":
            _add_shapes(element, shapes, link.visuals or link.collisions, scene)
        elif shapes == "collision" and name not in bolted:
            _add_shapes(element, shapes, link.collisions, scene and not hulls)
    for joint in tree.joints:
        element = SubElement(robot, "joint", name=numbers[joint.child], type="fixed")
        SubElement(element, "parent", link=numbers[joint.parent])
        SubElement(element, "child", link=numbers[joint.child])
        _add_origin(element, resting_pose(joint))
        if not scene and joint.role not in ("fixed", "locked"):
            _add_motion(element, joint)
    # PyBullet cuts a line after 8,191 characters, even in the middle of a number.
    ElementTree.indent(robot)
    return ElementTree.tostring(robot, encoding="unicode")


def link_indices(tree: Tree) -> dict[str, int]:
    """Return PyBullet's index of each link."""
    return {tree.root: -1} | {joint.child: index for index, joint in enumerate(tree.joints)}


def principal_inertia(link: Link) -> tuple[Array, Array]:
    """Return the principal moments, in rising order, and the pose of their axes in the link."""
    moments, axes = np.linalg.eigh(link.inertia)
    pose = np.eye(4)
    pose[:3, :3] = axes * np.sign(np.linalg.det(axes))
    pose[:3, 3] = link.center
    return moments + _TRACE * (1 + abs(moments).max() + link.mass * link.center @ link.center), pose


def padding(link: Link) -> float:
    """Return what `write_urdf` adds to each principal moment: 0 for a body that could exist.

    PyBullet drops an inertia whose largest moment exceeds the sum of the others.
    """
    least, middle, most = principal_inertia(link)[0]
    return float(max(0.0, 2 * (most - middle - least)))


def _bolted_links(tree: Tree) -> set[str]:
    bolted = {tree.root}
    for joint in tree.joints:
        if joint.role in ("fixed", "locked") and joint.parent in bolted:
            bolted.add(joint.child)
    return bolted


def _add_inertial(element: Element, link: Link | None) -> None:
    inertial = SubElement(element, "inertial")
    mass, moments = 0.0, np.zeros(3)
    if link is not None:
        moments, pose = principal_inertia(link)
        mass, moments = link.mass or _TRACE, moments + padding(link)
        _add_origin(inertial, pose)
    SubElement(inertial, "mass", value=_words([mass]))
    diagonal = {f"i{axis}{axis}": _words([moments[i]]) for i, axis in enumerate("xyz")}
    SubElement(inertial, "inertia", diagonal, ixy="0", ixz="0", iyz="0")


def _add_motion(element: Element, joint: Joint) -> None:
    lower, upper = _stops(joint)
    rotary = "revolute" if lower < upper else "continuous"
    element.set("type", "prismatic" if joint.kind == "prismatic" else rotary)
    SubElement(element, "axis", xyz=_words(joint.axis))
    SubElement(element, "limit", lower=_words([lower]), upper=_words([upper]))


def _stops(joint: Joint) -> tuple[float, float]:
    """Return where the joint meets its stops; lower > upper is PyBullet's way to say nowhere."""
    if joint.role == "mimic" or min(abs(joint.lower), abs(joint.upper)) >= _FARTHEST_STOP:
        return 1.0, -1.0
    margin = min(STOP_MARGIN * (joint.upper - joint.lower), MAX_STOP_MARGIN)
    lower, upper = np.nan_to_num([joint.lower, joint.upper], neginf=-1e12, posinf=1e12)
    return lower - margin, upper + margin


def _add_shapes(link: Element, tag: ShapeTag, shapes: Iterable[Shape], concave: bool) -> None:
    for index, shape in enumerate(shapes):
        if shape.mesh and shape.mesh.suffix.lower() not in _MESH_FORMATS:
            continue
        element = SubElement(link, tag, {"concave": "yes"} if concave and shape.mesh else {})
        _add_origin(element, shape.origin)
        SubElement(SubElement(element, "geometry"), shape.kind, _dimensions(shape))
        if shape.color:
            material = SubElement(element, "material", name=f"{link.get('name')}.{index}")
            SubElement(material, "color", rgba=_words(shape.color))


def _dimensions(shape: Shape) -> dict[str, str]:
    match shape.kind:
        case "box":
            return {"size": _words(shape.size)}
        case "cylinder":
            return {"radius": _words(shape.size[:1]), "length": _words(shape.size[1:])}
        case "sphere":
            return {"radius": _words(shape.size)}
        case "mesh":
            return {"filename": str(shape.mesh), "scale": _words(shape.size)}


def _add_origin(element: Element, pose: Array) -> None:
    SubElement(element, "origin", xyz=_words(pose[:3, 3]), rpy=_words(rpy_of(pose)))


def _words(numbers: Iterable[float]) -> str:
    return " ".join(repr(float(number)) for number in numbers)
