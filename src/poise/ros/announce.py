"""Logs the verdict and any guard trip, for a node that has no status line above it."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from poise.core.component import Component, Health
from poise.core.messages import Message, Status
from poise.loop.wiring import Part
from poise.ros.status_line import describe

_log = logging.getLogger(__name__)


def announcing(part: Part) -> Part:
    """Return `part`, with a component that also logs each new outcome that it reports."""
    if Status not in part.outputs:
        return part
    return replace(part, build=lambda setup: _Announcer(part.build(setup)))


class _Announcer(Component):
    def __init__(self, component: Component) -> None:
        self._component = component
        self._outcome = ("running", "")

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        return self._component.receive(t, message)

    def tick(self, t: float) -> Sequence[Message]:
        messages = self._component.tick(t)
        for message in messages:
            if isinstance(message, Status) and (message.verdict, message.reason) != self._outcome:
                self._outcome = (message.verdict, message.reason)
                _log.log(logging.WARNING if message.reason else logging.INFO, describe(message))
        return messages

    def health(self) -> Health:
        return self._component.health()

    def close(self) -> None:
        self._component.close()
