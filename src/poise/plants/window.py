"""PyBullet's window, which mirrors the simulation from a process of its own.

There, drawing cannot delay a physics step, and PyBullet's habit of ending the process when it
finds no display ends only the window. It closes when its standard input does.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from poise.core.errors import InputError
from poise.model.tree import Tree
from poise.plants.client import load_body, pybullet, silenced
from poise.plants.export import write_urdf

_OPTIONS = "--background_color_red=0.93 --background_color_green=0.95 --background_color_blue=0.98"
_READY = b"ready"


class Window:
    """Shows a robot, of which the joints with these PyBullet `indices` move, and its scenes."""

    def __init__(self, tree: Tree, indices: Sequence[int], scenes: Sequence[Tree]) -> None:
        bodies = [write_urdf(tree, "visual")]
        bodies += [write_urdf(scene, "visual", scene=True) for scene in scenes]
        setup = {"bodies": bodies, "indices": indices, "distance": _camera_distance(tree, indices)}
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self._process.stdin and self._process.stdout
        self._pipe = self._process.stdin
        self._pipe.write(json.dumps(setup).encode() + b"\n")
        self._pipe.flush()
        if self._process.stdout.read(len(_READY)) != _READY:
            self.close()
            raise InputError(
                "gui: PyBullet cannot open a window. Set DISPLAY to an X server that has OpenGL"
                " and check the robot's meshes, or run without the window."
            )
        os.set_blocking(self._pipe.fileno(), False)

    def show(self, q: Sequence[float]) -> None:
        """Draw the joints at `q`, unless the window is behind or the user has closed it."""
        with suppress(BlockingIOError, BrokenPipeError):
            os.write(self._pipe.fileno(), np.array(q).tobytes())

    def close(self) -> None:
        """Close the window if it is open."""
        with self._process:
            self._process.kill()


def _camera_distance(tree: Tree, indices: Sequence[int]) -> float:
    """Return a distance from the first moving joint at which the robot's reach is in view."""
    first = tree.joints[indices[0]]
    reach = {first.child: 0.0}
    for joint in tree.joints:
        if joint.parent in reach:
            reach[joint.child] = reach[joint.parent] + float(np.linalg.norm(joint.origin[:3, 3]))
    # A link is taken to end twice as far out as its centre of mass.
    radius = max(r + 2 * np.linalg.norm(tree.links[name].center) for name, r in reach.items())
    return max((2.2 if first.kind == "prismatic" else 1.2) * float(radius), 0.3)


def _serve() -> None:
    setup = json.loads(sys.stdin.buffer.readline())
    answer, indices = os.dup(1), setup["indices"]
    with silenced():
        client = pybullet.connect(pybullet.GUI, options=_OPTIONS)
        robot, *_ = [load_body(client, urdf, Path()) for urdf in setup["bodies"]]
        for feature in (pybullet.COV_ENABLE_GUI, pybullet.COV_ENABLE_MOUSE_PICKING):
            pybullet.configureDebugVisualizer(feature, False)
        target = pybullet.getLinkState(robot, indices[0], computeForwardKinematics=True)[4]
        pybullet.resetDebugVisualizerCamera(setup["distance"], 20, -15, target)
        os.write(answer, _READY)
        # Frames are written whole, so the end of what has piled up is the newest one.
        while frames := os.read(0, 8 * len(indices) * 1024):
            q = np.frombuffer(frames)[-len(indices) :]
            pybullet.resetJointStatesMultiDof(robot, indices, q[:, None].tolist())


if __name__ == "__main__":
    _serve()
