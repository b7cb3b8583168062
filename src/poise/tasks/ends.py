"""Where a task starts and where it should end, as its file says and with the gaps filled."""

import math

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError, located
from poise.core.targets import JointTarget, PoseTarget, Target
from poise.model.bodies import ROOT, lump
from poise.model.poses import pose_from
from poise.model.robot import Robot
from poise.model.settings import check_names
from poise.model.target import with_positions
from poise.model.tree import Joint, Tree
from poise.tasks.schema import GoalSettings, StartSettings, SuccessSettings


def start_of(start: StartSettings, robot: Robot) -> Array:
    """Return the start's positions."""
    with located("start.position"):
        unnamed = np.array([neutral(joint) for joint in robot.tree.moving])
        return with_positions(robot, start.position, unnamed)


def frame_of(goal: GoalSettings, tree: Tree) -> str:
    """Return the link that pose goals are for."""
    with located("goal.frame"):
        frame = goal.frame or last_link(tree)
        check_names("link", [frame], tree.links)
        if lump(tree)[1][frame][0] == ROOT:
            raise InputError(f"no joint moves '{frame}'. Name a link such as the tool.")
    return frame


def target_from(goal: GoalSettings, robot: Robot, start: Array) -> Target:
    """Return the goal, in which a joint that is not named stays at `start`."""
    if goal.xyz is None:
        with located("goal.position"):
            return JointTarget(with_positions(robot, goal.position or {}, start))
    rotation = None if goal.rpy is None else pose_from(goal.xyz, goal.rpy)[:3, :3]
    return PoseTarget(np.array(goal.xyz), rotation)


def check_success(success: SuccessSettings, robot: Robot, target: Target) -> None:
    """Raise `InputError` unless the tolerance is of the goal's kind."""
    with located("success.tolerance"):
        if isinstance(success.tolerance, dict):
            if isinstance(target, PoseTarget):
                raise InputError("the tolerance of a frame's goal is one number, in metres.")
            check_names("joint", success.tolerance, robot.joint_names)


def neutral(joint: Joint) -> float:
    """Return 0, or else the middle of the joint's range, or its one end."""
    ends = [end for end in (joint.lower, joint.upper) if math.isfinite(end)]
    return 0.0 if joint.lower <= 0 <= joint.upper else sum(ends) / len(ends)


def last_link(tree: Tree) -> str:
    """Return the link at the end of the chain with the most joints that move."""
    depths = {tree.root: (0, 0)}
    for joint in tree.joints:
        moving, every = depths[joint.parent]
        depths[joint.child] = moving + (joint.role in ("driven", "passive")), every + 1
    return max(depths, key=depths.__getitem__)
