"""Refuses rigid-body numbers that no robot could have."""

import numpy as np

from poise.compiler.parameters import Parameters
from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.model.bodies import lump
from poise.model.inertials import ENTRIES
from poise.model.robot import Robot

_ROUNDING = 1e-6
# In SI units, far above the largest machines, and far below what would overflow.
_LARGEST = 1e9


def check_possible(robot: Robot, own: Robot) -> None:
    """Raise `InputError` if a body of `robot` is impossible, and more so than it is in `own`."""
    p = robot.parameters
    if "inertia" not in p.layout:
        return
    if np.abs(p.values).max() > _LARGEST:
        raise InputError(f"The model holds numbers above {_LARGEST:g}. Give them in SI units.")
    joints = [body.joint.name for body in lump(robot.tree)[0]]
    for name in ("mass", "armature", "damping", "friction"):
        if p[name].min() < 0:
            raise InputError(f"The model's {name} is negative at '{joints[p[name].argmin()]}'.")
    ours, theirs = _spreads(p), _spreads(own.parameters)
    # Some descriptions break the triangle inequality themselves.
    impossible = ours[:, 0] < np.minimum(theirs[:, 0], 0) - _ROUNDING * ours[:, -1]
    if impossible.any():
        raise InputError(
            f"No body has the mass, moment and inertia that the model gives at "
            f"'{joints[impossible.argmax()]}'. The inertia is about the body's origin."
        )


def _spreads(p: Parameters) -> Array:
    """Return the eigenvalues of each body's ∫ [r, 1]·[r, 1]ᵀ dm. A real one has none below 0."""
    moments = np.zeros((len(p["mass"]), 4, 4))
    moments[:, ENTRIES[1], ENTRIES[0]] = -p["inertia"]
    moments[:, range(3), range(3)] += p["inertia"][:, :3].sum(axis=1, keepdims=True) / 2
    moments[:, 3, :3], moments[:, 3, 3] = p["moment"], p["mass"]
    return np.linalg.eigvalsh(moments).astype(np.float64)
