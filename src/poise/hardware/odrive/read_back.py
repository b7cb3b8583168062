"""Mends torques that a line without a checksum has damaged."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from poise.hardware.odrive.frames import Command, Frame

if TYPE_CHECKING:
    from poise.hardware.odrive.link import CanLink

_DOUBTED = 10.0
"""Seconds for which a line that has brought junk is not trusted."""


class ReadBack:
    """Asks each drive for the torque that it took, and sends a wrong one again at once.

    That takes two more frames for each drive, so a sound line is spared it.
    """

    def __init__(self, link: "CanLink") -> None:
        self._link, self._junk, self._doubted_until = link, 0, -math.inf
        self.unconfirmed: dict[int, Frame] = {}
        """The torque that was sent, by node."""

    def begin(self, now: float, torques: Iterable[Frame]) -> None:
        if self._link.junk > self._junk:
            self._junk, self._doubted_until = self._link.junk, now + _DOUBTED
        if now < self._doubted_until:
            self.unconfirmed = {frame.node: frame for frame in torques}
            for node in self.unconfirmed:
                self._link.send(Frame(node, Command.GET_TORQUES))

    def take(self, node: int, torques: bytes) -> None:
        """Take a drive's answer, which begins with its target."""
        if (sent := self.unconfirmed.get(node)) is None:
            return
        if torques[:4] == sent.data:
            del self.unconfirmed[node]
        else:
            self._link.send(sent)
            self._link.send(Frame(node, Command.GET_TORQUES))
