"""Decides which joints are driven, passive, locked or following another."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from poise.core.errors import InputError, located, unknown_name
from poise.model.tree import Joint, Mimic, Tree


def driven_by_default(tree: Tree) -> set[str]:
    """Return the joints that <ros2_control> commands, or else those with a real effort limit."""
    powered = (joint.name for joint in tree.joints if 0 < joint.effort_limit < math.inf)
    leaders = {joint.name for joint in tree.joints if joint.kind != "fixed" and not joint.mimic}
    return leaders.intersection(tree.commanded or powered)


def assign_roles(tree: Tree, driven: Collection[str], locked: Mapping[str, float]) -> Tree:
    """Return `tree`, as written in its file, with roles and with followers tied to final leaders.

    A lock wins over everything else, and locks the joint's followers too.
    """
    written = {joint.name: joint for joint in tree.joints}

    def with_role(joint: Joint) -> Joint:
        if joint.kind == "fixed":
            return joint
        with located(f"joint '{joint.name}'"):
            mimic = _final_leader(joint, written, locked)
        if joint.name in locked:
            return replace(joint, role="locked", locked_at=locked[joint.name], mimic=mimic)
        if mimic is None:
            return replace(joint, role="driven" if joint.name in driven else "passive")
        if mimic.joint in locked or written[mimic.joint].kind == "fixed" or not mimic.multiplier:
            position = mimic.multiplier * locked.get(mimic.joint, 0.0) + mimic.offset
            return replace(joint, role="locked", locked_at=position, mimic=mimic)
        return replace(joint, role="mimic", mimic=mimic)

    return replace(tree, joints=tuple(map(with_role, tree.joints)))


def _final_leader(
    joint: Joint, joints: Mapping[str, Joint], locked: Collection[str]
) -> Mimic | None:
    """Return the coupling to the first joint up the chain that is locked or follows nobody."""
    mimic = joint.mimic
    seen = {joint.name}
    while mimic is not None:
        if mimic.joint not in joints:
            raise InputError(f"<mimic>: {unknown_name('joint', mimic.joint, joints)}")
        if mimic.joint in seen:
            raise InputError(f"<mimic> runs in a circle through '{mimic.joint}'. Remove one.")
        seen.add(mimic.joint)
        further = joints[mimic.joint].mimic
        if further is None or mimic.joint in locked:
            break
        offset = mimic.multiplier * further.offset + mimic.offset
        mimic = Mimic(further.joint, mimic.multiplier * further.multiplier, offset)
    return mimic
