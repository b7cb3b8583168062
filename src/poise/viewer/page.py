"""The page that browsers see."""

import math
import socket
import time

from poise.loop.wiring import Setup
from poise.viewer.frames import Access, Frame, Touch, end_of
from poise.viewer.goal import Goal
from poise.viewer.panel import Banner, Plots
from poise.viewer.pushing import Pushing
from poise.viewer.server import Server
from poise.viewer.stage import Stage

_SILENCE, _LAST_WORD = 1.5, 0.15


class Page:
    """A `Screen`. Controls that `access` does not allow do not exist, so nothing can reach them."""

    def __init__(self, listener: socket.socket, setup: Setup, access: Access) -> None:
        task = setup.task
        self.server = server = Server(listener, f"Poise: {task.name}")
        self.banner = Banner(server.gui)
        self.curve_order = self.banner.order + 0.5
        """Puts a learning curve right below the banner."""
        self._stage = Stage(server, setup, simulated=access != "real")
        self._goal = Goal(server, self._stage, task, access)
        self._goal.show(end_of(setup.target))
        self._pushing = Pushing(server, self._stage, task) if access == "simulated" else None
        self._plots, self._shown_at = Plots(server.gui, task.robot), math.inf

    @property
    def watched(self) -> bool:
        """Whether a browser has drawn it."""
        return bool(self.server.get_clients())

    def show(self, frame: Frame) -> None:
        self._shown_at = time.monotonic()
        with self.server.atomic():
            self._stage.show(frame)
            self._goal.show(frame.target)
            self.banner.show(frame)
            self._plots.show(frame)

    def mind_silence(self) -> None:
        """Say so if the frames have stopped: an old "active" would mislead."""
        if (seconds := time.monotonic() - self._shown_at) > _SILENCE:
            self.banner.say(f"No word from the loop for {seconds:.0f} s")

    def touches(self) -> list[Touch]:
        return [*self._goal.touches(), *(self._pushing.touches() if self._pushing else ())]

    def close(self) -> None:
        self.server.gui.set_panel_label("Poise has ended")
        self.server.flush()
        time.sleep(_LAST_WORD)
