"""Pushes on the simulated robot: by pulling a link with the mouse, or with a button."""

import math
from functools import partial

import numpy as np
import viser

from poise.core.arrays import Array
from poise.core.messages import Shove
from poise.model.bodies import ROOT, lump
from poise.model.tree import GRAVITY
from poise.tasks.task import Task
from poise.viewer.stage import Stage

_DIRECTIONS = {
    f"{sign}{name}": factor * axis
    for name, axis in zip("xyz", np.eye(3), strict=True)
    for sign, factor in (("+", 1), ("−", -1))
}
# The first force as a share of the weight that moves, and the pull that gives all of it as a
# share of the robot's size.
_USUAL, _FULL_PULL = 0.2, 0.3


class Pushing:
    def __init__(self, server: viser.ViserServer, stage: Stage, task: Task) -> None:
        tree, self._full_pull = task.simulated_tree, _FULL_PULL * stage.size
        self._names = [name for name, (body, _) in lump(tree)[1].items() if body != ROOT]
        usual = float(f"{_USUAL * GRAVITY * sum(tree.links[n].mass for n in self._names):.1g}")
        self._clicked: list[Shove] = []
        self._pull: tuple[str, Array] | None = None
        with server.gui.add_folder("Push (or pull a link with the mouse)"):
            self._link = server.gui.add_dropdown("Link", self._names, initial_value=task.frame)
            self._force = server.gui.add_slider("Force (N)", 0.0, 5 * usual, usual / 10, usual)
            server.gui.add_button_group("For 0.1 s", list(_DIRECTIONS)).on_click(self._click)
        for name, picture in stage.links.items():
            if name in self._names:
                picture.on_drag(partial(self._drag, name))

    def touches(self) -> list[Shove]:
        if self._clicked:
            return [self._clicked.pop()]
        if (pull := self._pull) is None:
            return []
        name, way = pull
        return [Shove(name, self._force.value * way / max(math.hypot(*way), self._full_pull))]

    async def _click(self, event: viser.GuiEvent[viser.GuiButtonGroupHandle]) -> None:
        force = self._force.value * _DIRECTIONS[event.target.value]
        self._clicked[:] = [Shove(self._link.value, force)]

    async def _drag(self, name: str, event: viser.SceneNodeDragEvent[viser.GlbHandle]) -> None:
        way = np.subtract(event.end_position, event.start_position)
        self._pull = None if event.phase == "end" else (name, way)
