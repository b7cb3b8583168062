"""Where passive joints can be at rest."""

import numpy as np

from poise.core.arrays import Array
from poise.model.robot import Robot

_STEPS, _LARGEST_STEP = 30, 0.5
_AT_REST = 1e-6


def passive_of(robot: Robot) -> list[int]:
    return [i for i in range(robot.n) if i not in robot.driven]


def balanced(robot: Robot, qs: Array) -> Array:
    """Return the rows of `qs` with their passive joints moved to where gravity leaves them still.

    Newton's method finds a balance nearby, stable or not. A row that finds none inside the limits
    is dropped.
    """
    passive, qs = passive_of(robot), qs.copy()
    if not passive:
        return qs
    for _ in range(_STEPS):
        mass, gravity, stiffness = robot.statics(qs)
        pull, slope = gravity[:, passive], stiffness[:, passive][:, :, passive]
        loose = np.abs(pull) > _AT_REST * np.diagonal(mass, axis1=1, axis2=2)[:, passive]
        step = (np.linalg.pinv(slope) @ (loose * pull)[..., None])[..., 0]
        qs[:, passive] -= np.clip(step, -_LARGEST_STEP, _LARGEST_STEP)
    inside = (robot.lower <= qs) & (qs <= robot.upper)
    return qs[~loose.any(axis=1) & inside.all(axis=1)]
