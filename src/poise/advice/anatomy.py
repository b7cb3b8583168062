"""Tells a robot's parts from the shape of its tree and the words in its names.

A URDF does not say what is a gripper, a tool or a leg, so these are guesses for a person to check.
"""

import re
from collections import defaultdict

import numpy as np

from poise.model.tree import Joint, Tree

_FINGER = re.compile("gripper|finger|jaw|knuckle|thumb|claw", re.I)
_TOOLS = [
    re.compile(words, re.I)
    for words in (r"tcp|tool|grasp|tip|contact", r"(\b|_)eef?(\b|_)|end_?eff|flange|hand|gripper")
]
_VEHICLE = re.compile("wheel|caster|rotor|propeller|thruster", re.I)
_LEG = re.compile(r"hip|knee|ankle|thigh|shank|foot|(\b|_)leg|_[HK]FE", re.I)
_JOINTS_OF_AN_ARM = 3
_LONGEST_FINGER = 0.3
"""As a share of the arm that carries it."""


class Anatomy:
    """Of a tree whose joints have their roles."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._carriers: dict[str, tuple[Joint, ...]] = {tree.root: ()}
        """For each link, the joints from the root to it that are not fixed."""
        self._along = {tree.root: 0.0}
        """For each link, the length of the chain from the first of those joints."""
        self._below: dict[str, list[str]] = defaultdict(list)
        """For each such joint, the links that it carries."""
        self._forks: dict[str, list[Joint]] = defaultdict(list)
        """For each such joint, and "" for the base, the next ones."""
        for joint in tree.joints:
            above, length = self._carriers[joint.parent], np.linalg.norm(joint.origin[:3, 3])
            self._along[joint.child] = self._along[joint.parent] + float(length) * bool(above)
            self._carriers[joint.child] = above if joint.kind == "fixed" else (*above, joint)
            for carrier in self._carriers[joint.child]:
                self._below[carrier.name].append(joint.child)
            if joint.kind != "fixed":
                self._forks[above[-1].name if above else ""].append(joint)

    def fingers(self) -> list[Joint]:
        """Return the moving joints on an arm, if named like fingers or short and paired."""
        found: set[str] = set()
        for joint in self._tree.joints:
            above = self._carriers[joint.parent]
            arm = [each for each in above if not _FINGER.search(each.name)]
            if joint.kind == "fixed" or len(arm) < _JOINTS_OF_AN_ARM:
                continue
            short = [each.name for each in self._forks[above[-1].name] if self._is_short(each)]
            paired = joint.name in short and len(short) > 1
            if paired or _FINGER.search(joint.name) or above[-1].name in found:
                found.add(joint.name)
        return [joint for joint in self._tree.moving if joint.name in found]

    def tool(self) -> str:
        """Return a link that the most joints move: no finger, named like a tool, and far out."""

        def merit(link: str) -> tuple[object, ...]:
            roles = [joint.role for joint in self._carriers[link]]
            moved = roles.count("driven") + roles.count("passive")
            named = [bool(words.search(link)) for words in _TOOLS]
            return moved, -len(roles), named, self._along[link]

        return max(self._tree.links, key=merit)

    def feet(self) -> list[str]:
        """Return the names of legs, wheels or propellers, if the base has two or more."""
        tree = self._tree
        if tree.root == "world":
            return []
        found = [k for k, above in self._carriers.items() if not above and _VEHICLE.search(k)]
        for joint in self._forks[""]:
            names = " ".join([joint.name, *self._below[joint.name]])
            if _LEG.search(names) or _VEHICLE.search(f"{joint.name} {joint.child}"):
                found.append(joint.name)
        return found if len(found) > 1 else []

    def _is_short(self, joint: Joint) -> bool:
        base = self._along[joint.child]
        end = max(self._along[link] for link in self._below[joint.name])
        return end - base < _LONGEST_FINGER * base
