"""A description with everything left out that a ruler could not measure, but for its limits."""

from dataclasses import replace

import numpy as np

from poise.model.tree import Link, Tree


def geometry_only(tree: Tree) -> Tree:
    """Return `tree` without mass or friction. A link's centre is that of its shapes."""
    links = {name: _weightless(link) for name, link in tree.links.items()}
    joints = (replace(joint, damping=0.0, friction=0.0, armature=0.0) for joint in tree.joints)
    return replace(tree, links=links, joints=tuple(joints))


def _weightless(link: Link) -> Link:
    places = [shape.origin[:3, 3] for shape in link.collisions or link.visuals]
    center = np.mean(places, axis=0) if places else np.zeros(3)
    return replace(link, mass=0.0, center=center, inertia=np.zeros((3, 3)))
