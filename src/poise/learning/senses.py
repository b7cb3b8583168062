"""What an agent in an environment observes and is rewarded for, from the estimate and the goal."""

import numpy as np
from scipy.spatial.transform import Rotation

from poise.core.arrays import Array
from poise.core.messages import Estimate
from poise.core.targets import PoseTarget, Target
from poise.tasks.task import Task

# The share of the robot's size by which a frame's offset counts as much as a radian.
_FRAME_UNIT = 0.1
_EFFORT_WEIGHT = 0.1


class Senses:
    def __init__(self, task: Task) -> None:
        self._robot, self._frame, self._envelope = task.robot, task.frame, task.derived.envelope
        self._wraps = task.robot.circular[: task.robot.n] > 0
        self.size = len(self._see(np.r_[task.start, 0 * task.start], task.target))

    def observation(self, estimate: Estimate, goal: Target) -> Array:
        """Return positions, velocities and the goal, and for a frame its error, in SI units."""
        return self._see(estimate.x, goal)

    def reward(self, estimate: Estimate, goal: Target, action: Array) -> float:
        """Return (1 − 0.1·mean(action²)) / (1 + ‖error‖), with the error in the robot's own scale.

        It is positive, so that ending an episode early never pays.
        """
        q = estimate.x[: self._robot.n]
        if isinstance(goal, PoseTarget):
            error = self._frame_error(q, goal)
            error[:3] /= _FRAME_UNIT * self._envelope.size
        else:
            error = self._robot.difference(q, goal.position) / self._envelope.unit
        return float((1 - _EFFORT_WEIGHT * np.mean(action**2)) / (1 + np.linalg.norm(error)))

    def _see(self, x: Array, goal: Target) -> Array:
        q, v = np.split(x, 2)
        if isinstance(goal, PoseTarget):
            return np.concatenate([self._positions(q), v, goal.xyz, self._frame_error(q, goal)])
        return np.concatenate([self._positions(q), v, self._positions(goal.position)])

    def _positions(self, q: Array) -> Array:
        angles = q[self._wraps]
        return np.concatenate([q[~self._wraps], np.sin(angles), np.cos(angles)])

    def _frame_error(self, q: Array, goal: PoseTarget) -> Array:
        """Return the offset, and any rotation vector from the goal, along the root's axes."""
        pose = self._robot.frame_pose(q, self._frame)
        offset = pose[:3, 3] - goal.xyz
        if goal.rotation is None:
            return offset
        turn = Rotation.from_matrix(pose[:3, :3] @ goal.rotation.T)
        return np.concatenate([offset, turn.as_rotvec()])
