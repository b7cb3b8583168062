"""The goal's ball, and the handle that drags it."""

import math
import time

import numpy as np
import viser
from scipy.optimize import least_squares
from viser.transforms import SO3

from poise.core.arrays import Array
from poise.core.messages import JointGoal, PoseGoal
from poise.core.targets import JointTarget, PoseTarget
from poise.tasks.task import Task
from poise.viewer.frames import Access, end_of
from poise.viewer.stage import Stage

_AMBER = (255, 170, 20)
# Seconds between goals during a drag, and until the handle returns to the goal that the loop took.
_INTERVAL, _RETURN = 0.1, 0.7
# Metres that one unit of a joint's motion counts for, so that the nearest posture is chosen.
_RELUCTANCE = 0.002


class Goal:
    """A simulated robot follows the drag. A real one must be unlocked, and moves on release."""

    def __init__(self, server: viser.ViserServer, stage: Stage, task: Task, access: Access) -> None:
        self._stage, self._robot, self._real = stage, task.robot, access == "real"
        self._target = end_of(task.target)
        self._ball = server.scene.add_icosphere("/goal", 0.025 * stage.size, _AMBER, opacity=0.7)
        self._handle: viser.TransformControlsHandle | None = None
        self._wanted: list[tuple[Array, Array]] = []
        self._dragging, self._moved, self._asked_at = False, False, -math.inf
        if access == "look":
            return
        handle = self._handle = server.scene.add_transform_controls(
            "/handle",
            0.25 * stage.size,
            disable_rotations=not _has_rotation(task.target),
            depth_test=False,
            visible=not self._real,
        )
        handle.on_update(self._drag)
        if self._real:
            box = server.gui.add_checkbox(
                "Move the real robot", False, hint="Lets you drag its goal."
            )
            box.on_update(self._unlock)

    def show(self, target: JointTarget | PoseTarget) -> None:
        self._target, handle = target, self._handle
        self._ball.position = place = self._stage.goal_point(target)
        busy = self._dragging or self._wanted or time.monotonic() - self._asked_at < _RETURN
        if handle is not None and not busy:
            handle.position = place
            if isinstance(target, PoseTarget) and target.rotation is not None:
                handle.wxyz = SO3.from_matrix(target.rotation).wxyz

    def touches(self) -> list[JointGoal | PoseGoal]:
        if not self._wanted or time.monotonic() - self._asked_at < _INTERVAL:
            return []
        self._asked_at, (xyz, wxyz), target = time.monotonic(), self._wanted.pop(), self._target
        if isinstance(target, PoseTarget):
            return [PoseGoal(xyz, np.roll(wxyz, -1) if _has_rotation(target) else None)]
        return [JointGoal(tuple(self._robot.driven_names), self._nearest(target, xyz))]

    async def _unlock(self, event: viser.GuiEvent[viser.GuiCheckboxHandle]) -> None:
        assert self._handle is not None
        self._handle.visible = event.target.value

    async def _drag(self, event: viser.TransformControlsEvent) -> None:
        handle, self._dragging = event.target, event.phase != "end"
        self._moved = event.phase == "update" or (self._moved and event.phase == "end")
        pose = np.array(handle.position, dtype=float), np.array(handle.wxyz, dtype=float)
        sound = pose[0].shape == (3,) and np.isfinite(np.concatenate(pose)).all()
        if handle.visible and sound and self._moved and not (self._real and self._dragging):
            self._wanted[:] = [pose]

    def _nearest(self, target: JointTarget, xyz: Array) -> Array:
        """Return the driven joints' positions that bring the goal's point nearest to `xyz`."""
        robot, q = self._robot, target.position.copy()
        bounds = robot.lower[robot.driven], robot.upper[robot.driven]
        first = np.clip(q[robot.driven], *bounds)

        def residual(driven: Array) -> Array:
            q[robot.driven] = driven
            return np.r_[self._stage.point(q, target) - xyz, _RELUCTANCE * (driven - first)]

        # The dogleg method also sets off from a goal that is all but zero.
        found = least_squares(residual, first, bounds=bounds, method="dogbox", max_nfev=40)
        return np.asarray(found.x)


def _has_rotation(target: object) -> bool:
    return isinstance(target, PoseTarget) and target.rotation is not None
