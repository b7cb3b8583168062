"""The model to control with: Coulomb friction sets in gently on the robot's light joints."""

from dataclasses import dataclass

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.model.bodies import lump
from poise.model.robot import Robot
from poise.model.tree import FRICTION_SPEED

# The steepest slope of friction, as a share of the damping that feedback and the joint have.
_SHARE = 0.35


@dataclass(frozen=True)
class Softening:
    """Cancelling friction that is not really there is negative damping.

    At rest the true curve is steep enough for that to beat the feedback's. The disturbance estimate
    takes up what the gentler curve leaves.
    """

    pose: Array
    bandwidth: float
    """Of the feedback, in rad/s."""

    def __call__(self, robot: Robot) -> Robot:
        """Return `robot` with run-time parameters, and its friction softened."""
        robot = robot.with_parameters()
        if "onset" not in robot.parameters.layout:
            return robot
        p, mass = robot.parameters, robot.mass_matrix(self.pose)
        if min(p["damping"].min(), p["friction"].min()) < 0 or np.linalg.eigvalsh(mass)[0] <= 0:
            raise InputError("The model has a negative inertia, damping or friction.")
        inertia = 1 / np.diag(np.linalg.inv(mass))
        feedback = self.bandwidth * inertia[[body.coordinate for body in lump(robot.tree)[0]]]
        steepest = _SHARE * (feedback + p["damping"])
        return robot.with_parameters(onset=np.maximum(p["friction"] / steepest, FRICTION_SPEED))
