"""control_msgs' FollowJointTrajectory, which MoveIt sends its plans through."""

from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory as Follow

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.messages import Goal, TrajectoryGoal
from poise.core.targets import TrajectoryTarget
from poise.loop.commander import Commander, Move, Tolerances
from poise.model.robot import Robot
from poise.model.settings import per_joint
from poise.ros.actions import MoveServer
from poise.ros.managed import ManagedNode


class FollowServer(MoveServer):
    """Checks tolerances on position. A goal that sets any other kind is refused."""

    def __init__(self, node: ManagedNode, robot: Robot) -> None:
        super().__init__(node, Follow, "poise/follow_joint_trajectory")
        self._robot = robot

    def read(self, request: Any) -> tuple[Goal, Tolerances]:
        given = (*request.path_tolerance, *request.goal_tolerance)
        unchecked = any(each.velocity > 0 or each.acceleration > 0 for each in given)
        if unchecked or request.multi_dof_trajectory.points:
            raise InputError("Only joint trajectories, with tolerances on position, are followed.")
        late = request.goal_time_tolerance.sec + request.goal_time_tolerance.nanosec / 10**9
        goal, path = map(self._tolerances, (request.goal_tolerance, request.path_tolerance))
        return self.decode(TrajectoryGoal, request.trajectory), Tolerances(goal, path, late)

    def feedback(self, commander: Commander, move: Move) -> Any:
        estimate, target = commander.estimate, move.target
        assert estimate is not None and isinstance(target, TrajectoryTarget)
        wanted = np.concatenate(target.sample(np.array([estimate.stamp])), axis=None)
        states = (wanted, estimate.x, self._robot.difference(wanted, estimate.x))
        feedback = Follow.Feedback(joint_names=self._robot.joint_names)
        feedback.header.stamp = self._node.get_clock().now().to_msg()
        for point, x in zip(
            (feedback.desired, feedback.actual, feedback.error), states, strict=True
        ):
            point.positions, point.velocities = (half.tolist() for half in np.split(x, 2))
        return feedback

    def result(self, move: Move) -> Any:
        codes = Follow.Result
        failure = codes.PATH_TOLERANCE_VIOLATED if move.left_path else codes.GOAL_TOLERANCE_VIOLATED
        code = codes.SUCCESSFUL if move.outcome == "reached" else failure
        return Follow.Result(error_code=code, error_string=move.reason)

    def refusal(self, reason: str) -> Any:
        return Follow.Result(error_code=Follow.Result.INVALID_GOAL, error_string=reason)

    def _tolerances(self, given: Any) -> Array:
        """A tolerance of 0 is the default, and a negative one is none at all."""
        named = {each.name: each.position if each.position >= 0 else np.inf for each in given}
        return per_joint(named, self._robot.joint_names, 0.0)
