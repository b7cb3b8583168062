"""A tree reduced to what moves: links that are rigidly joined become one body."""

from dataclasses import dataclass, field

import numpy as np

from poise.core.arrays import Array
from poise.model.poses import point_inertia, resting_pose
from poise.model.tree import Joint, Tree

ROOT = -1


@dataclass
class Body:
    """The links that one joint moves. The joint stands at multiplier·q[coordinate] + offset."""

    joint: Joint
    parent: int
    placement: Array
    """The body's frame in its parent's at joint position 0, (4, 4)."""
    coordinate: int
    multiplier: float
    offset: float
    mass: float = 0.0
    moment: Array = field(default_factory=lambda: np.zeros(3))
    """Mass times the centre of mass, in the body's frame."""
    inertia: Array = field(default_factory=lambda: np.zeros((3, 3)))
    """About the body's origin."""


def lump(tree: Tree) -> tuple[list[Body], dict[str, tuple[int, Array]]]:
    """Return the bodies, parents first, and each link's body and (4, 4) pose in that body."""
    coordinates = {joint.name: i for i, joint in enumerate(tree.moving)}
    bodies: list[Body] = []
    frames: dict[str, tuple[int, Array]] = {tree.root: (ROOT, np.eye(4))}
    for joint in tree.joints:
        parent, pose = frames[joint.parent]
        pose = _tidy(pose @ resting_pose(joint))
        if joint.role in ("fixed", "locked"):
            frames[joint.child] = parent, pose
            continue
        mimic = joint.mimic if joint.role == "mimic" else None
        coupling = (mimic.multiplier, mimic.offset) if mimic else (1.0, 0.0)
        coordinate = coordinates[mimic.joint if mimic else joint.name]
        frames[joint.child] = len(bodies), np.eye(4)
        bodies.append(Body(joint, parent, pose, coordinate, *coupling))
    for name, (index, pose) in frames.items():
        if index != ROOT:
            link, body, rotation = tree.links[name], bodies[index], pose[:3, :3]
            center = rotation @ link.center + pose[:3, 3]
            body.mass += link.mass
            body.moment += link.mass * center
            body.inertia += rotation @ link.inertia @ rotation.T
            body.inertia += point_inertia(link.mass, center)
    return bodies, frames


def _tidy(pose: Array) -> Array:
    """Return `pose` with rounding dust such as cos(π/2) removed, so that its terms vanish."""
    whole = np.round(pose)
    return np.where(np.abs(pose - whole) < 1e-15, whole, pose)
