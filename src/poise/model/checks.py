"""Refuses a robot that cannot be controlled, and says which setting mends it."""

import math

import casadi as ca
import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError, located
from poise.model.bodies import Body, lump
from poise.model.equations import Equations
from poise.model.poses import point_inertia, resting_pose
from poise.model.tree import Joint, Link, Tree

MAX_MOVING_JOINTS = 32

_LEAST_INERTIA = 1e-14
"""kg or kg·m². Anything less is the rounding error of a body that has none."""


def check_tree(tree: Tree, *, weighed: bool = True) -> None:
    """Raise `InputError` unless all limits are usable and, if `weighed`, all joints have a load."""
    if not tree.moving:
        raise InputError("no joint can move. Add one, or take one out of robot.locked.")
    if len(tree.moving) > MAX_MOVING_JOINTS:
        raise InputError(
            f"{len(tree.moving)} joints move, and the limit is {MAX_MOVING_JOINTS}. Put some in"
            " robot.locked."
        )
    if not tree.driven:
        raise InputError(
            "no joint is driven, since none has a positive effort limit. Give one in"
            f" robot.effort_limit, such as {{{tree.moving[0].name}: 10}}."
        )
    loaded = _loaded_joints(tree) if weighed else {joint.name for joint in tree.moving}
    for joint in tree.joints:
        with located(f"joint '{joint.name}'"):
            if joint.role in ("driven", "passive", "mimic"):
                _check_limits(joint)
            if joint.role in ("driven", "passive") and joint.name not in loaded:
                raise InputError(
                    f"moves nothing that has inertia. Give link '{joint.child}' an <inertial>, or"
                    " put the joint in robot.armature or robot.locked."
                )
    if weighed:
        _check_independent(tree)


def _check_independent(tree: Tree) -> None:
    """Refuse joints whose motions can cancel in every pose, which makes M singular."""
    # If each joint feels its own body, the moving joint nearest the root always takes effort.
    if all(_own_inertia(body) > _LEAST_INERTIA for body in lump(tree)[0]):
        return
    # Short of a chance of zero, a matrix that is singular in a random pose is so in all.
    q = np.random.default_rng(0).uniform(-1, 1, len(tree.moving))
    mass = np.array(ca.evalf(Equations(tree).mass(q)))
    scale = np.sqrt(np.maximum(np.diag(mass), _LEAST_INERTIA))
    inertias, motions = np.linalg.eigh(mass / np.outer(scale, scale))
    if inertias[0] < 1e-12:
        idle = [tree.moving[i].name for i in np.flatnonzero(np.abs(motions[:, 0]) > 1e-6)]
        raise InputError(
            f"joints {idle} can move together without moving any inertia. Give the links between"
            " them an <inertial>, or put one of them in robot.armature or robot.locked."
        )


def _own_inertia(body: Body) -> float:
    joint = body.joint
    felt = body.mass if joint.kind == "prismatic" else joint.axis @ body.inertia @ joint.axis
    return float(felt + joint.armature)


def _check_limits(joint: Joint) -> None:
    faults = {}
    if joint.role == "driven" and not 0 < joint.effort_limit < math.inf:
        written = "missing" if joint.effort_limit == math.inf else f"{joint.effort_limit:g}"
        faults["effort_limit"] = f"it is driven but its effort limit is {written}"
    if joint.velocity_limit <= 0:
        faults["velocity_limit"] = f"its velocity limit is {joint.velocity_limit:g}"
    if joint.lower >= joint.upper:
        faults["position_limit"] = f"its range [{joint.lower:g}, {joint.upper:g}] leaves no room"
    if faults:
        keys = " and ".join(f"robot.{key}" for key in faults)
        raise InputError(
            f"{', and '.join(faults.values())}. Set {keys}, or put the joint in robot.locked."
        )


def _loaded_joints(tree: Tree) -> set[str]:
    """Return the joints that accelerate some inertia, their followers' included."""
    carrier = {joint.child: joint for joint in tree.joints}
    rest = {joint.name: resting_pose(joint) for joint in tree.joints}
    loaded = {joint.name for joint in tree.joints if joint.armature > 0}
    for link in tree.links.values():
        name, pose, rigid = link.name, np.eye(4), True
        while joint := carrier.get(name):
            if joint.role not in ("fixed", "locked"):
                if rigid:
                    _check_inertia(link)
                if _inertia_felt(joint, link, pose if rigid else None) > _LEAST_INERTIA:
                    loaded.add(joint.name)
                rigid = False
            name, pose = joint.parent, rest[joint.name] @ pose
    followers = (joint for joint in tree.joints if joint.role == "mimic" and joint.name in loaded)
    return loaded | {joint.mimic.joint for joint in followers if joint.mimic}


def _inertia_felt(joint: Joint, link: Link, pose: Array | None) -> float:
    """Return what `joint` feels of `link`, at `pose` in its child, or anywhere if that is None."""
    if joint.kind == "prismatic":
        return link.mass
    if pose is None:
        return link.mass + link.inertia.trace()
    rotation = pose[:3, :3]
    center = rotation @ link.center + pose[:3, 3]
    inertia = rotation @ link.inertia @ rotation.T + point_inertia(link.mass, center)
    return float(joint.axis @ inertia @ joint.axis)


def _check_inertia(link: Link) -> None:
    least, _, most = np.linalg.eigvalsh(link.inertia)
    # The margin admits a thin rod whose tensor was rounded when it was written.
    if least < -1e-4 * most - _LEAST_INERTIA:
        raise InputError(
            f"link '{link.name}': <inertia> has a negative principal moment ({least:.3g})."
            " Correct its entries."
        )
