"""Hands the fitted numbers of each body back to the links and the joint that it was made of."""

from dataclasses import replace

import numpy as np

from poise.core.arrays import Array
from poise.model.bodies import lump
from poise.model.inertials import ENTRIES, inertials_of
from poise.model.robot import Robot
from poise.model.tree import Link, Tree

_MARGIN = 1e-7
"""Keeps a changed link possible after its numbers are rounded, as a share of its inertia."""


def tree_of(robot: Robot) -> Tree:
    """Return the description whose bodies are those of the `RigidBody` model `robot`."""
    tree, fitted, described = robot.tree, robot.parameters, inertials_of(robot.tree)
    bodies, frames = lump(tree)
    links, joints = dict(tree.links), {joint.name: joint for joint in tree.joints}
    for b, body in enumerate(bodies):
        numbers = {key: float(fitted[key][b]) for key in ("armature", "damping", "friction")}
        joints[body.joint.name] = replace(body.joint, **numbers)  # type: ignore[arg-type]
        if all(
            np.allclose(fitted[k][b], described[k][b], 1e-13, 1e-17)
            for k in ("mass", "moment", "inertia")
        ):
            continue
        inertia = np.zeros((3, 3))
        inertia[ENTRIES] = inertia[ENTRIES[::-1]] = fitted["inertia"][b]
        whole = _moments(fitted["mass"][b], fitted["moment"][b], inertia)
        poses = {name: pose for name, (index, pose) in frames.items() if index == b}
        parts = {name: pose @ _moments_of(links[name]) @ pose.T for name, pose in poses.items()}
        for name, moments in _shared(whole, parts).items():
            back = np.linalg.inv(poses[name])
            links[name] = _link(links[name], back @ moments @ back.T)
    return replace(tree, links=links, joints=tuple(joints.values()))


def _shared(whole: Array, parts: dict[str, Array]) -> dict[str, Array]:
    """Return new second moments for the links that must change if they are to sum to `whole`.

    The heaviest takes all of the change if it stays possible. If not, the linear map of space and
    density that turns the old body into the new one is applied to each.
    """
    main = max(parts, key=lambda name: parts[name][3, 3])
    others = {name: part for name, part in parts.items() if name != main and part.any()}
    rest = whole - sum(others.values())
    values = np.linalg.eigvalsh(rest)
    if values[0] >= -1e-12 * values[-1]:
        return {main: rest}
    others = {name: _power(part, 1) for name, part in others.items()}
    change = _power(whole, 0.5) @ _power(_power(parts[main], 1) + sum(others.values()), -0.5)
    others = {name: change @ part @ change.T for name, part in others.items()}
    return {**others, main: whole - sum(others.values())}


def _power(matrix: Array, exponent: float) -> Array:
    """Return a power of the positive part of a symmetric matrix."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-13 * values[-1]
    return vectors[:, kept] * values[kept] ** exponent @ vectors[:, kept].T


def _moments(mass: float, moment: Array, inertia: Array) -> Array:
    """Return the pseudo-inertia, (4, 4)."""
    second = np.trace(inertia) / 2 * np.eye(3) - inertia
    return np.block([[second, moment[:, None]], [moment, mass]])


def _moments_of(link: Link) -> Array:
    shift = np.eye(4)
    shift[:3, 3] = link.center
    return shift @ _moments(link.mass, np.zeros(3), link.inertia) @ shift.T


def _link(link: Link, moments: Array) -> Link:
    mass = max(float(moments[3, 3]), 0.0)
    center = moments[:3, 3] / mass if mass else link.center
    second = moments[:3, :3] - mass * np.outer(center, center)
    least, _, most = np.linalg.eigvalsh(second)
    inertia = np.trace(second) * np.eye(3) - second
    if least < 1e-11 * most and not np.allclose(inertia, link.inertia, rtol=1e-9, atol=1e-15):
        inertia += 2 * (_MARGIN * abs(most) - least) * np.eye(3)
    return replace(link, mass=mass, center=center, inertia=inertia)
