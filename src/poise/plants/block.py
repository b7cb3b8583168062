"""A block with a flat top and a vertical square hole, whose edges are sharp."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from poise.core.arrays import Array
from poise.model.poses import pose_from
from poise.model.tree import Link, Shape, Tree
from poise.plants.client import load_body, pybullet
from poise.plants.export import write_urdf
from poise.plants.settings import Hole

RIM = 0.25
"""Metres from the hole's walls to the block's sides."""
_FLOOR = 0.04
_SLOPE = 0.05
"""Of a wall's top where it is inside its neighbour. PyBullet would merge a flatter face."""
_COLOR = (0.76, 0.62, 0.42, 1.0)
_QUARTERS = np.arange(4) * np.pi / 2


@dataclass(frozen=True)
class Block:
    hole: Hole
    bottom: Array
    """The centre of the hole's bottom, in the root link's frame. The walls follow its axes."""

    def picture(self) -> Tree:
        """Return the block as a scene to draw."""
        depth, side = self.hole.depth, self.hole.width + 2 * RIM
        centre = (self.hole.width + RIM) / 2, 0, depth / 2
        poses = [turn @ pose_from(centre, np.zeros(3)) for turn in self._turns()]
        return self._on_floor([Shape("box", (RIM, side, depth), p, color=_COLOR) for p in poses])

    def load(self, client: int, friction: float) -> int:
        """Return the block's body in `client`, with this factor of the friction coefficient."""
        corners = self._wall()
        lines = [f"v {x:.9f} {y:.9f} {z:.9f}" for x, y, z in corners]
        lines += [f"f {i} {j} {k}" for i, j, k in ConvexHull(corners).simplices + 1]
        with tempfile.TemporaryDirectory() as folder:
            mesh = Path(folder) / "wall.obj"
            mesh.write_text("\n".join(lines), encoding="utf-8")
            tree = self._on_floor([Shape("mesh", (1, 1, 1), turn, mesh) for turn in self._turns()])
            urdf = write_urdf(tree, "collision", scene=True, hulls=True)
            body = load_body(client, urdf, tree.path, sharp=True)
        pybullet.changeDynamics(body, -1, lateralFriction=friction, physicsClientId=client)
        return body

    def _wall(self) -> Array:
        """Return the corners of the wall towards +x.

        The tops of the walls meet at mitres, and each slopes away beneath its neighbour. A link
        that slides across would catch on the edge of a box, though that were level with the top.
        """
        near, far, top = self.hole.width / 2, self.hole.width / 2 + RIM, self.hole.depth
        half = [(near, near, top), (far, far, top), (near, far, top - _SLOPE * RIM)]
        half += [(near, far, -_FLOOR), (far, far, -_FLOOR)]
        return np.vstack([half, np.array(half) * [1, -1, 1]])

    def _turns(self) -> list[Array]:
        return [pose_from(self.bottom, (0, 0, angle)) for angle in _QUARTERS]

    def _on_floor(self, walls: list[Shape]) -> Tree:
        side = self.hole.width + 2 * RIM
        origin = pose_from(self.bottom - [0, 0, _FLOOR / 2], np.zeros(3))
        shapes = (Shape("box", (side, side, _FLOOR), origin, color=_COLOR), *walls)
        link = Link("block", 0.0, np.zeros(3), np.zeros((3, 3)), collisions=shapes)
        return Tree("block", Path("simulator.hole"), "block", {"block": link}, ())
