"""The lockstep runner: the loop in one process on a simulated clock, the same on every run."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from itertools import count

from poise.core.component import Component
from poise.core.errors import InputError
from poise.core.messages import Message, Plan, Status
from poise.loop.wiring import PARTS, Setup

# Periods for which an episode waits for its first command.
_PATIENCE = 20


class Lockstep:
    """Passes messages by direct calls. A plan arrives one period late, as it does in real time."""

    def __init__(self, setup: Setup) -> None:
        self._period, self._ticks = 1 / setup.task.rate, count()
        self._closing = ExitStack()
        self.components: dict[str, Component] = {}
        """By the name of their part. Remove one to see how the others cope."""
        for part in PARTS:
            self.components[part.name] = part.build(setup)
            self._closing.callback(self.components[part.name].close)
        self._late: list[Message] = []

    def __enter__(self) -> "Lockstep":
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def step(self, extra: Iterable[Message] = ()) -> list[Message]:
        """Run one period, and return every message sent in it. `extra` comes from outside."""
        t = next(self._ticks) * self._period
        sent: list[Message] = []
        waiting, self._late = deque([*self._late, *extra]), []
        parts = [(p, self.components[p.name]) for p in PARTS if p.name in self.components]

        def send(messages: Sequence[Message]) -> None:
            sent.extend(messages)
            for message in messages:
                (self._late if isinstance(message, Plan) else waiting).append(message)

        for part, component in parts:
            if part.clocked:
                send(component.tick(t))
        while waiting:
            message = waiting.popleft()
            for part, component in parts:
                if isinstance(message, part.inputs):
                    send(component.receive(t, message))
        return sent


def run_episode(setup: Setup, watch: Callable[[Message], None] | None = None) -> Status:
    """Return the last status of one episode. `watch` sees every message."""
    with Lockstep(setup) as loop:
        while True:
            for message in loop.step():
                if watch is not None:
                    watch(message)
                if not isinstance(message, Status):
                    continue
                if message.verdict != "running":
                    return message
                if message.guard == "waiting" and message.stamp * setup.task.rate > _PATIENCE:
                    raise InputError(
                        f"{setup.task.path}: cost: no plan from the start is finite. "
                        "Check the cost's terms, and planner.dt."
                    )
