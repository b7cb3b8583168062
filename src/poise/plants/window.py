"""PyBullet's window. It mirrors the simulation, which runs the same with or without it."""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from poise.core.errors import InputError
from poise.model.tree import Tree
from poise.plants.client import load_body, pybullet, silenced
from poise.plants.export import write_urdf

_PROBE = "import os, pybullet; os._exit(pybullet.connect(pybullet.GUI) < 0)"
_OPTIONS = "--background_color_red=0.93 --background_color_green=0.95 --background_color_blue=0.98"


class Window:
    """Shows a robot and its scene. A process can have one window at a time."""

    def __init__(self, tree: Tree, indices: Sequence[int], scene: Tree | None) -> None:
        # Without a display or OpenGL, PyBullet ends the process, so another one tries first.
        if subprocess.run([sys.executable, "-c", _PROBE], capture_output=True).returncode:
            raise InputError(
                "gui: PyBullet cannot open a window. Set DISPLAY to an X server that has OpenGL,"
                " or run without the window."
            )
        self._indices = indices
        try:
            with silenced():
                self._client = pybullet.connect(pybullet.GUI, options=_OPTIONS)
        except pybullet.error:
            raise InputError("gui: this process has a window already. Close that one.") from None
        try:
            self._body = load_body(self._client, write_urdf(tree, "visual"), tree.path)
            if scene is not None:
                load_body(self._client, write_urdf(scene, "visual", scene=True), scene.path)
        except BaseException:
            self.close()
            raise
        for feature in (pybullet.COV_ENABLE_GUI, pybullet.COV_ENABLE_MOUSE_PICKING):
            pybullet.configureDebugVisualizer(feature, False, physicsClientId=self._client)
        self._aim(tree)

    def show(self, q: Sequence[float]) -> None:
        """Draw the joints at `q`, unless the user has closed the window."""
        with suppress(pybullet.error), silenced():
            pybullet.resetJointStatesMultiDof(
                self._body, self._indices, [[value] for value in q], physicsClientId=self._client
            )

    def close(self) -> None:
        """Close the window if it is open."""
        with suppress(pybullet.error), silenced():
            pybullet.disconnect(self._client)
        self._client = -1

    def _aim(self, tree: Tree) -> None:
        """Look at the first moving joint, from far enough to see all that the robot can reach."""
        first = tree.joints[self._indices[0]]
        state = pybullet.getLinkState(self._body, self._indices[0], physicsClientId=self._client)
        reach = {first.child: 0.0}
        for joint in tree.joints:
            if joint.parent in reach:
                reach[joint.child] = reach[joint.parent] + np.linalg.norm(joint.origin[:3, 3])
        # A link is taken to end twice as far out as its centre of mass.
        radius = max(r + 2 * np.linalg.norm(tree.links[name].center) for name, r in reach.items())
        distance = max(2.2 * float(radius), 0.3)
        pybullet.resetDebugVisualizerCamera(distance, 20, -15, state[4], self._client)
