"""Logs the verdict, a guard trip or a policy's warning, for a node with no status line above it."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from poise.core.component import Component, Health
from poise.core.messages import Message, Status
from poise.loop.wiring import POLICY, Part
from poise.ros.status_line import describe

_log = logging.getLogger(__name__)


def announcing(part: Part) -> Part:
    """Return `part`, with a component that also logs each new outcome that it reports."""
    if Status not in part.outputs and part is not POLICY:
        return part
    return replace(part, build=lambda setup: _Announcer(part.build(setup)))


class _Announcer(Component):
    def __init__(self, component: Component) -> None:
        self._component = component
        self._outcome = ("running", "", False)
        self._warning = ""

    @property
    def busy(self) -> bool:
        return self._component.busy

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        return self._component.receive(t, message)

    def sense(self) -> None:
        self._component.sense()

    def tick(self, t: float) -> Sequence[Message]:
        messages = self._component.tick(t)
        for message in messages:
            if not isinstance(message, Status):
                continue
            if (outcome := (message.verdict, message.reason, message.halted)) != self._outcome:
                self._outcome = outcome
                _log.log(logging.WARNING if message.reason else logging.INFO, describe(message))
        return messages

    def health(self) -> Health:
        health = self._component.health()
        if health.warning and not self._warning:
            _log.warning(health.warning)
        self._warning = health.warning
        return health

    def close(self) -> None:
        self._component.close()
