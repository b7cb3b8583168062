"""Reads single <link> and <joint> elements of a URDF."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args
from xml.etree.ElementTree import Element

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError, unknown_name
from poise.model.packages import is_file, locate
from poise.model.poses import pose_from
from poise.model.tree import Joint, JointKind, Link, Mimic, Shape

_LARGEST = 1e12
"""Beyond this, a length, mass or inertia is a mistake, and its products could overflow."""


def massless_link(name: str) -> Link:
    """Return a link that is only a frame."""
    return Link(name, 0.0, np.zeros(3), np.zeros((3, 3)))


def read_link(element: Element, folder: Path, materials: Mapping[str, Element]) -> Link:
    """Return the link, without the shapes that are malformed or whose mesh is missing."""

    def shapes(tag: str) -> tuple[Shape, ...]:
        found = (_shape(shape, folder, materials) for shape in element.findall(tag))
        return tuple(shape for shape in found if shape is not None)

    link = massless_link(text(element, "name"))
    link = replace(link, visuals=shapes("visual"), collisions=shapes("collision"))
    if element.find("inertial") is None:
        return link
    inertial = _child(element, "inertial")
    origin = _origin(inertial)
    tensor = _child(inertial, "inertia")
    xx, yy, zz = (_number(tensor, key) for key in ("ixx", "iyy", "izz"))
    xy, xz, yz = (_number(tensor, key, 0.0) for key in ("ixy", "ixz", "iyz"))
    inertia = origin[:3, :3] @ np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    mass = _non_negative(_child(inertial, "mass"), "value")
    return replace(link, mass=mass, center=origin[:3, 3].copy(), inertia=inertia @ origin[:3, :3].T)


def read_joint(element: Element) -> Joint:
    """Return the joint as written: passive unless fixed, and following whom its <mimic> names."""
    joint = Joint(
        name=text(element, "name"),
        kind=_kind(text(element, "type")),
        role="fixed",
        parent=text(_child(element, "parent"), "link"),
        child=text(_child(element, "child"), "link"),
        origin=_origin(element),
        axis=np.array([1.0, 0.0, 0.0]),
    )
    if joint.kind == "fixed":
        return joint
    axis = np.array(_numbers(_optional(element, "axis"), "xyz", 3, (1.0, 0.0, 0.0)))
    if np.linalg.norm(axis) < 1e-9:
        raise InputError('<axis> has no direction. Give one, such as xyz="0 0 1".')
    limit, dynamics = _optional(element, "limit"), _optional(element, "dynamics")
    # The URDF specification says that a continuous joint's bounds are to be ignored.
    bounds = Element("limit") if joint.kind == "continuous" else limit
    return replace(
        joint,
        role="passive",
        axis=axis / np.linalg.norm(axis),
        lower=_number(bounds, "lower", -math.inf),
        upper=_number(bounds, "upper", math.inf),
        effort_limit=_number(limit, "effort", math.inf),
        velocity_limit=_number(limit, "velocity", math.inf),
        damping=_non_negative(dynamics, "damping", 0.0),
        friction=_non_negative(dynamics, "friction", 0.0),
        mimic=_mimic(element),
    )


def read_effort_bound(joint: Element) -> float:
    """Return the effort that a <ros2_control> joint may be commanded in both directions."""
    bound = math.inf
    for param in joint.findall("command_interface[@name='effort']/param"):
        if (name := param.get("name")) in ("min", "max"):
            written = Element("param", {name: param.text or ""})
            bound = min(bound, abs(_number(written, name, math.inf)))
    return bound


def text(element: Element, key: str) -> str:
    """Return an attribute that must be there."""
    if value := element.get(key, "").strip():
        return value
    raise InputError(f'<{element.tag}> has no {key}. Add {key}="...".')


def _kind(name: str) -> JointKind:
    if name in ("floating", "planar"):
        raise InputError(
            f"a {name} joint is not supported: the base is fixed and a joint has one axis."
            " Make it fixed, or a chain of prismatic and revolute joints."
        )
    if name not in get_args(JointKind):
        raise InputError(unknown_name("joint type", name, get_args(JointKind)))
    return cast(JointKind, name)


def _mimic(joint: Element) -> Mimic | None:
    if joint.find("mimic") is None:
        return None
    mimic = _child(joint, "mimic")
    return Mimic(
        text(mimic, "joint"), _number(mimic, "multiplier", 1.0), _number(mimic, "offset", 0.0)
    )


def _shape(element: Element, folder: Path, materials: Mapping[str, Element]) -> Shape | None:
    geometry = element.find("geometry/*")
    if geometry is None:
        return None
    try:
        origin, color = _origin(element), _color(element, materials)
        match geometry.tag:
            case "box":
                return Shape("box", _numbers(geometry, "size", 3), origin, color=color)
            case "cylinder":
                size = _number(geometry, "radius"), _number(geometry, "length")
                return Shape("cylinder", size, origin, color=color)
            case "sphere":
                return Shape("sphere", _numbers(geometry, "radius", 1), origin, color=color)
            case "mesh" if (mesh := locate(text(geometry, "filename"), folder)) and is_file(mesh):
                scale = _numbers(geometry, "scale", 3, (1.0, 1.0, 1.0))
                return Shape("mesh", scale, origin, mesh.resolve(), color)
    except InputError:
        # A broken visual costs only the picture, but a lost collision shape changes the physics.
        if element.tag == "collision":
            raise
    return None


def _color(shape: Element, materials: Mapping[str, Element]) -> tuple[float, ...] | None:
    own = _optional(shape, "material")
    for material in (own, materials.get(own.get("name", ""), own)):
        if (color := material.find("color[@rgba]")) is not None:
            return _numbers(color, "rgba", 4)
    return None


def _origin(element: Element) -> Array:
    origin, zero = _optional(element, "origin"), (0.0, 0.0, 0.0)
    return pose_from(_numbers(origin, "xyz", 3, zero), _numbers(origin, "rpy", 3, zero))


def _optional(element: Element, tag: str) -> Element:
    found = element.findall(tag)
    if len(found) > 1:
        raise InputError(f"<{element.tag}> has {len(found)} <{tag}> elements. Keep one.")
    return found[0] if found else Element(tag)


def _child(element: Element, tag: str) -> Element:
    if element.find(tag) is None:
        raise InputError(f"<{element.tag}> has no <{tag}>. Add one.")
    return _optional(element, tag)


def _numbers(
    element: Element, key: str, count: int, default: tuple[float, ...] | None = None
) -> tuple[float, ...]:
    if default is not None and key not in element.attrib:
        return default
    written = text(element, key)
    # A value whose absence means "no limit" may be as large as it likes.
    largest = math.inf if default and math.isinf(default[0]) else _LARGEST
    try:
        values = tuple(float(word) for word in written.split())
    except ValueError:
        values = ()
    if len(values) != count or not all(abs(value) <= largest for value in values):
        wanted = "a finite number" if count == 1 else f"{count} finite numbers with spaces between"
        raise InputError(f'<{element.tag} {key}="{written[:80]}">: write {wanted}.')
    return values


def _number(element: Element, key: str, default: float | None = None) -> float:
    return _numbers(element, key, 1, None if default is None else (default,))[0]


def _non_negative(element: Element, key: str, default: float | None = None) -> float:
    value = _number(element, key, default)
    if value < 0:
        raise InputError(f'<{element.tag} {key}="{value:g}"> is negative. Write 0 or more.')
    return value
