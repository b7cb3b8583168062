"""The view of a loop of ROS 2 nodes. Its process listens for itself, so no node does any work."""

import time
from typing import TYPE_CHECKING

from poise.loop.wiring import Setup
from poise.viewer.frames import FRAME_PERIOD
from poise.viewer.watcher import Watcher

if TYPE_CHECKING:
    from poise.viewer.page import Page


def follow_topics(setup: Setup, namespace: str, page: "Page") -> None:
    """Show the loop in `namespace` on `page`, for ever."""
    from poise.ros.interfaces import load_interfaces

    load_interfaces()
    from poise.ros.onlooker import onlooker

    watcher = Watcher(page, setup)
    with onlooker(setup, namespace, watcher.refused) as loop:
        while True:
            time.sleep(FRAME_PERIOD)
            for message in loop.newest():
                watcher.see(message)
            page.mind_silence()
            for touch in page.touches():
                loop.send(touch)
