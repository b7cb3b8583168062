"""The joint positions that a target stands for."""

import numpy as np

from poise.control.problem import Problem
from poise.core.arrays import Array
from poise.core.targets import PoseTarget, Target
from poise.model.inverse_kinematics import InverseKinematics

PLANNER_MARGINS = 2


class Goals:
    """Keeps goals as far inside the limits as plans are."""

    def __init__(self, problem: Problem) -> None:
        bounds = problem.envelope.bounds(PLANNER_MARGINS)
        self.lower, self.upper = (bound[: problem.robot.n] for bound in bounds)
        self._kinematics = InverseKinematics(
            problem.envelope, problem.frame, self.lower, self.upper
        )

    def positions(self, target: Target, near: Array) -> Array:
        """Return where `target` ends. Of the positions that reach a pose, the nearest to `near`."""
        if isinstance(target, PoseTarget):
            return self._kinematics.solve(target, near).copy()
        return np.clip(target.position, self.lower, self.upper)
