"""The robot, its surroundings and its plan, in three dimensions."""

import numpy as np
import viser
from viser.transforms import SO3

from poise.core.arrays import Array
from poise.core.targets import JointTarget, PoseTarget
from poise.loop.wiring import Setup
from poise.model.bodies import ROOT, lump
from poise.model.envelope import size_of
from poise.model.tree import Tree
from poise.plants.settings import read_scene
from poise.viewer.frames import Frame, end_of
from poise.viewer.shapes import picture_of, rods_of, tip_of

_BLUE = (30, 130, 255)


class Stage:
    """Nodes are named by number, so no name in a user's file can upset viser's paths."""

    def __init__(self, server: viser.ViserServer, setup: Setup, simulated: bool) -> None:
        task, self._scene = setup.task, server.scene
        self._robot, self._frame = task.robot, task.frame
        self._tip = tip_of(task.robot.tree.links[task.frame])
        self.size = size_of(task.robot)
        self._bodies, places = lump(task.robot.tree)
        self._joints: list[viser.FrameHandle] = []
        paths = {ROOT: "/robot"}
        self._scene.add_frame("/robot", show_axes=False)
        for i, body in enumerate(self._bodies):
            paths[i] = f"{paths[body.parent]}/{i}"
            self._joints.append(self._scene.add_frame(paths[i], show_axes=False))
        self.links: dict[str, viser.GlbHandle] = {}
        """The pictures of the links that move."""
        for i, (name, link) in enumerate(task.robot.tree.links.items()):
            index, pose = places[name]
            if picture := picture_of(link) or rods_of(link, task.robot.tree, 0.02 * self.size):
                handle = self._add(f"{paths[index]}/link{i}", picture, pose)
                self.links |= {name: handle} if index != ROOT else {}
        for i, tree in enumerate(_surroundings(setup) if simulated else ()):
            self._add_fixed(f"/scene{i}", tree)
        self._plan = self._scene.add_line_segments(
            "/plan", np.zeros((1, 2, 3)), _BLUE, thickness=0.01 * self.size, visible=False
        )
        self._place(task.start)
        self._look(server, task.start, setup)

    def show(self, frame: Frame) -> None:
        self._place(frame.q)
        points = np.array([self.point(q, frame.target) for q in frame.path], dtype=np.float32)
        self._plan.visible = len(points) > 1
        if len(points) > 1:
            self._plan.points = np.stack([points[:-1], points[1:]], axis=1)

    def point(self, q: Array, target: object) -> Array:
        """Return the place that stands for the robot at `q`, on its way to `target`.

        For a pose that is the goal frame. Otherwise it is the end of that link, as a pole's frame
        lies on its hinge.
        """
        pose = self._robot.frame_pose(q, self._frame)
        return pose[:3, 3] + (0 if isinstance(target, PoseTarget) else pose[:3, :3] @ self._tip)

    def goal_point(self, target: JointTarget | PoseTarget) -> Array:
        return target.xyz if isinstance(target, PoseTarget) else self.point(target.position, target)

    def _place(self, q: Array) -> None:
        for body, node in zip(self._bodies, self._joints, strict=True):
            motion = body.joint.axis * (body.multiplier * q[body.coordinate] + body.offset)
            turn, place = SO3.from_matrix(body.placement[:3, :3]), body.placement[:3, 3]
            if body.joint.kind == "prismatic":
                node.wxyz, node.position = turn.wxyz, place + turn @ motion
            else:
                node.wxyz, node.position = (turn @ SO3.exp(motion)).wxyz, place

    def _add(self, path: str, picture: bytes, pose: Array) -> viser.GlbHandle:
        turn = SO3.from_matrix(pose[:3, :3])
        return self._scene.add_glb(path, picture, wxyz=turn.wxyz, position=pose[:3, 3])

    def _add_fixed(self, path: str, tree: Tree) -> None:
        bodies, places = lump(tree)
        origins = {ROOT: np.eye(4)}
        for i, body in enumerate(bodies):
            origins[i] = origins[body.parent] @ body.placement
        for i, (name, (index, pose)) in enumerate(places.items()):
            if picture := picture_of(tree.links[name]):
                self._add(f"{path}/{i}", picture, origins[index] @ pose)

    def _look(self, server: viser.ViserServer, start: Array, setup: Setup) -> None:
        """Aim the camera at the start and the goal, and lay a grid beneath them."""
        target = end_of(setup.task.target)
        points = np.array([np.zeros(3), self.point(start, target), self.goal_point(target)])
        low, high = points.min(axis=0), points.max(axis=0)
        centre, span = (low + high) / 2, max(float(np.linalg.norm(high - low)), self.size)
        server.initial_camera.look_at = centre
        server.initial_camera.position = centre + span * np.array([0.65, -1.4, 0.55])
        server.initial_camera.fov = 0.9
        floor = low[2] - 0.15 * span * (low[2] < 0)
        self._scene.add_grid(
            "/floor", 4 * span, 4 * span, cell_size=0.1, section_size=0.5, position=(0, 0, floor)
        )


def _surroundings(setup: Setup) -> list[Tree]:
    task = setup.task
    trees = [read_scene(task.scene)] if task.scene else []
    hole, goal = task.settings.simulator.hole, task.draw_true_goal(setup.seed)
    if hole and isinstance(goal, PoseTarget):
        from poise.plants.block import Block  # It loads PyBullet.

        trees.append(Block(hole, goal.xyz).picture())
    return trees
