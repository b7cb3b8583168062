"""Draws goals and plans as markers of the task's goal frame, in the root link's frame."""

from collections.abc import Iterable

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from poise.core.arrays import Array
from poise.core.messages import Plan
from poise.core.targets import PoseTarget, Target, TrajectoryTarget
from poise.tasks.task import Task

_BLUE = ColorRGBA(r=0.2, g=0.6, b=1.0, a=1.0)
_AMBER = ColorRGBA(r=1.0, g=0.7, b=0.1, a=0.8)
_AXES = [ColorRGBA(r=1.0, a=1.0), ColorRGBA(g=1.0, a=1.0), ColorRGBA(b=1.0, a=1.0)]
_LINE_WIDTH, _BALL_WIDTH, _AXIS_LENGTH = 0.006, 0.04, 0.1
_MOST_POINTS = 100


class Artist:
    """Makes the markers "plan", "goal", "goal_axes" and "trajectory".

    Their stamps are zero, so a viewer shows them whatever its own clock says.
    """

    def __init__(self, task: Task) -> None:
        self._robot, self._frame = task.robot, task.frame

    def path(self, plan: Plan) -> Marker:
        """Return the line that `plan` moves the goal frame along. It goes when the plans stop."""
        knots = np.linspace(0, len(plan.xs) - 1, min(len(plan.xs), _MOST_POINTS)).round()
        points = self._places(plan.xs[knots.astype(int), : self._robot.n])
        marker = self._marker("plan", Marker.LINE_STRIP, _BLUE, points)
        marker.lifetime = Duration(sec=1)
        return marker

    def goal(self, target: Target) -> list[Marker]:
        """Return a ball at the goal, its axes and its trajectory, or the deletion of these two."""
        if isinstance(target, PoseTarget):
            xyz, rotation = target.xyz, target.rotation
        else:
            pose = self._robot.frame_pose(target.position, self._frame)
            xyz, rotation = pose[:3, 3], pose[:3, :3]
        ends = np.empty((0, 3)) if rotation is None else xyz + _AXIS_LENGTH * rotation.T
        way: list[Array] = []
        if isinstance(target, TrajectoryTarget):
            way = self._places(
                target.sample(np.linspace(target.stamp, target.end, _MOST_POINTS))[0]
            )
        ball = self._marker("goal", Marker.SPHERE_LIST, _AMBER, [xyz])
        ball.scale.x = ball.scale.y = ball.scale.z = _BALL_WIDTH
        spokes = [point for end in ends for point in (xyz, end)]
        axes = self._marker("goal_axes", Marker.LINE_LIST, _AMBER, spokes)
        axes.colors = [_AXES[i // 2] for i in range(len(spokes))]
        return [ball, axes, self._marker("trajectory", Marker.LINE_STRIP, _AMBER, way)]

    def _places(self, qs: Array) -> list[Array]:
        return [self._robot.frame_pose(q, self._frame)[:3, 3] for q in qs]

    def _marker(self, name: str, kind: int, color: ColorRGBA, points: Iterable[Array]) -> Marker:
        marker = Marker(ns=name, type=kind, color=color)
        marker.header.frame_id = self._robot.tree.root
        marker.scale.x = _LINE_WIDTH
        marker.points = [Point(x=x, y=y, z=z) for x, y, z in map(np.ndarray.tolist, points)]
        marker.action = Marker.ADD if marker.points else Marker.DELETE
        return marker
