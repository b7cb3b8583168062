"""The numbers of the rigid-body model, as arrays over its bodies in the order of `lump`.

The efforts are linear in all of them but `onset`.

| Name | Shape | Content |
|---|---|---|
| `mass` | (bodies,) | |
| `moment` | (bodies, 3) | Mass times the centre of mass, in the body's frame |
| `inertia` | (bodies, 6) | About the body's origin, in the order of `ENTRIES` |
| `armature`, `damping`, `friction` | (bodies,) | Of the joint that moves the body |
| `residual` | (moving joints, 4) | The weights of `equations.residual_terms` |
| `onset` | (bodies,) | The speed over which Coulomb friction sets in |
"""

import numpy as np

from poise.compiler.parameters import Parameters
from poise.model.bodies import lump
from poise.model.tree import FRICTION_SPEED, Tree

ENTRIES = ((0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2))
"""The rows and the columns of xx, yy, zz, xy, xz and yz."""
RESIDUAL_TERMS = 4


def inertials_of(tree: Tree) -> Parameters:
    """Return the numbers as the description gives them."""
    bodies = lump(tree)[0]
    return Parameters(
        mass=[body.mass for body in bodies],
        moment=[body.moment for body in bodies],
        inertia=[body.inertia[ENTRIES] for body in bodies],
        armature=[body.joint.armature for body in bodies],
        damping=[body.joint.damping for body in bodies],
        friction=[body.joint.friction for body in bodies],
        residual=np.zeros((len(tree.moving), RESIDUAL_TERMS)),
        onset=np.full(len(bodies), FRICTION_SPEED),
    )
