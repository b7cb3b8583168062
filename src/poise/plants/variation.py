"""Makes the simulated robot differ from the model: other masses, other friction, a payload."""

from dataclasses import replace

import numpy as np

from poise.model.poses import pose_from
from poise.model.settings import per_joint
from poise.model.tree import Joint, Link, Tree
from poise.plants.settings import Payload, SimulatorSettings

PAYLOAD = " payload"
"""The payload's link. Names from a file are stripped, so none can be the same."""


def unloaded(tree: Tree) -> Tree:
    """Return a robot that `varied` made, with a payload that weighs nothing."""
    return replace(tree, links={**tree.links, PAYLOAD: replace(tree.links[PAYLOAD], mass=0.0)})


def varied(tree: Tree, settings: SimulatorSettings, tool: str, rng: np.random.Generator) -> Tree:
    """Return the robot to simulate. It has a link `PAYLOAD`, which may weigh nothing."""
    scales = per_joint(settings.mass_scale, list(tree.links), 1.0)
    scales *= 1 + settings.mass_error * rng.choice([-1.0, 1.0], len(scales))
    links = {
        name: replace(link, mass=scale * link.mass, inertia=scale * link.inertia)
        for (name, link), scale in zip(tree.links.items(), scales, strict=True)
    }
    frictions = np.array([joint.friction for joint in tree.joints])
    if settings.friction is not None:
        frictions = per_joint(settings.friction, [joint.name for joint in tree.joints], frictions)
    joints = [replace(j, friction=value) for j, value in zip(tree.joints, frictions, strict=True)]

    payload = settings.payload
    if not isinstance(payload, Payload):
        payload = Payload(mass=payload)
    carrier = payload.frame or tool
    links[PAYLOAD] = Link(PAYLOAD, payload.mass, np.zeros(3), np.zeros((3, 3)))
    origin = pose_from(payload.xyz, np.zeros(3))
    mount = Joint(PAYLOAD, "fixed", "fixed", carrier, PAYLOAD, origin, np.zeros(3))
    # Straight after its carrier, so that the joints stay in depth-first order.
    joints.insert([tree.root, *(joint.child for joint in joints)].index(carrier), mount)
    return replace(tree, links=links, joints=tuple(joints))
