"""The lockstep runner: the loop in one process on a simulated clock, the same on every run."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import count

from poise.core.component import Component
from poise.core.errors import InputError
from poise.core.messages import LocalModels, Message, Model, Plan, Status
from poise.core.stamps import to_nanoseconds, to_seconds
from poise.loop.wiring import PARTS, Part, Setup, parts_for, switchable_parts
from poise.tasks.task import Task

# Periods for which an episode waits for its first command.
_PATIENCE = 20
_LATE = (Plan, Model, LocalModels)


class Exchange:
    """Passes messages by direct calls, between components that are keyed by their part's name.

    A plan or a model waits for the next delivery: in real time too, it comes after the command.
    """

    def __init__(self, components: Mapping[str, Component], parts: Sequence[Part] = PARTS) -> None:
        self._components, self._parts = components, parts
        self._late: list[Message] = []

    def deliver(self, t: float, messages: Iterable[Message]) -> list[Message]:
        """Return the answers to `messages`, and the answers to those, in the order sent."""
        sent: list[Message] = []
        waiting, self._late = deque([*self._late, *messages]), []
        while waiting:
            message = waiting.popleft()
            for part in self._parts:
                if isinstance(message, part.inputs) and part.name in self._components:
                    for answer in self._components[part.name].receive(t, message):
                        sent.append(answer)
                        (self._late if isinstance(answer, _LATE) else waiting).append(answer)
        return sent


class Lockstep:
    """The parts of the loop, a period at a time. A plan arrives one period late."""

    def __init__(self, setup: Setup, parts: Sequence[Part] | None = None) -> None:
        parts = parts or switchable_parts(setup)
        self._period, self._ticks, self._parts = 1 / setup.task.rate, count(), parts
        self._now, self._beats = 0.0, setup.beats
        self._closing = ExitStack()
        self.components: dict[str, Component] = {}
        """By the name of their part. Remove one to see how the others cope."""
        for part in parts:
            self.components[part.name] = part.build(setup)
            self._closing.callback(self.components[part.name].close)
        self._exchange = Exchange(self.components, parts)

    def __enter__(self) -> "Lockstep":
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def step(self, extra: Iterable[Message] = ()) -> list[Message]:
        """Run one period, and return every message sent in it. `extra` comes from outside."""
        tick = next(self._ticks)
        sent = self._beat(tick * self._period, extra)
        for beat in range(1, self._beats):
            sent += self._beat((tick + beat / self._beats) * self._period, ())
        return sent

    def _beat(self, seconds: float, extra: Iterable[Message]) -> list[Message]:
        # Whole nanoseconds, so that a recording holds the very stamps that the components saw.
        t = self._now = to_seconds(to_nanoseconds(seconds))
        ticked: list[Message] = []
        for part in self._parts:
            if part.clocked and part.name in self.components:
                self.components[part.name].sense()
                ticked += self.components[part.name].tick(t)
        return [*ticked, *self._exchange.deliver(t, [*extra, *ticked])]

    def send(self, messages: Iterable[Message]) -> list[Message]:
        """Deliver `messages` from outside within the last period, and return the answers."""
        return self._exchange.deliver(self._now, messages)


def run_episode(
    setup: Setup,
    watch: Callable[[Message], None] | None = None,
    parts: Sequence[Part] | None = None,
    warn: Callable[[str], None] | None = None,
    between: Callable[[Lockstep], None] | None = None,
) -> Status:
    """Return the last status of one episode. `watch` sees every message.

    `warn` is told if a policy has met inputs that are far from its training. `between` gets the
    loop before each period, and may send it requests.
    """
    with Lockstep(setup, parts or parts_for(setup)) as loop:
        while True:
            if between is not None:
                between(loop)
            sent = loop.step()
            if watch is not None:
                for message in sent:
                    watch(message)
            for message in sent:
                if not isinstance(message, Status):
                    continue
                if message.verdict != "running":
                    pilot = loop.components.get("policy", Component())
                    if warn is not None and (warning := pilot.health().warning):
                        warn(warning)
                    return message
                check_patience(setup.task, message)


def check_patience(task: Task, status: Status) -> None:
    """Raise `InputError` if the first command is long overdue."""
    if status.guard == "waiting" and status.stamp * task.rate > _PATIENCE:
        raise InputError(
            f"{task.path}: no plan from the start is finite. "
            "Raise rate, lower planner.dt, or check any cost terms of your own."
        )
