"""A learner's view of a loop that runs by itself: messages only, and the robot's time in them."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence

from poise.core.messages import Estimate, LocalModels, Message, Status, Turn


class Halted(Exception):
    """Learning cannot go on. The message says why."""


class Link(ABC):
    @abstractmethod
    def send(self, message: Message) -> None:
        """Publish a goal, a policy, a tryout or an episode."""

    @abstractmethod
    def poll(self) -> Sequence[Message]:
        """Wait briefly, and return what has come. Raises `Halted` if the loop is gone."""


class Listener:
    """Follows the loop an estimate at a time, and counts the time by their stamps."""

    def __init__(self, link: Link) -> None:
        self._link, self._waiting = link, deque[Message]()
        self.newest: Estimate | None = None
        self.turn: Turn | None = None
        self.models: dict[int, LocalModels] = {}
        self.status: Status | None = None
        self.stop, self.minds_stops = "", True
        """Why the robot has stopped obeying, and whether that raises `Halted`."""
        self.spent = self.standing = 0.0
        """Seconds in which the robot was on an attempt, and those in which it was not."""
        self.limit: float | None = None
        """Set during an attempt: the most that `spent` may reach."""
        self.watch: Callable[[Message], None] = lambda _: None

    @property
    def estimate(self) -> Estimate:
        while self.newest is None:
            self._take()
        return self.newest

    def catch_up(self) -> None:
        """Handle all that has come so far."""
        self._waiting.extend(self._link.poll())
        while self._waiting:
            self._take()

    def wait(self, condition: Callable[[], object], seconds: float = math.inf) -> bool:
        """Return whether `condition` came true within `seconds`. A stop raises `Halted`."""
        end = self.estimate.stamp + seconds
        while True:
            if self.stop and self.minds_stops:
                raise Halted(self.stop)
            if condition():
                return True
            if self.estimate.stamp >= end:
                return False
            self._take()

    def _take(self) -> None:
        while not self._waiting:
            self._waiting.extend(self._link.poll())
        message = self._waiting.popleft()
        self.watch(message)
        if isinstance(message, Estimate):
            last, self.newest = self.newest or message, message
            self._count(message.stamp - last.stamp)
        elif isinstance(message, Turn):
            self.turn = message
        elif isinstance(message, LocalModels):
            self.models[message.condition] = message
        elif isinstance(message, Status):
            self.stop, self.status = self.stop or self._why_stopped(message), message

    def _why_stopped(self, status: Status) -> str:
        if status.guard == "tripped":
            return f"the guard tripped: {status.reason}"
        if status.guard == "shadow":
            return "the nodes run in shadow mode"
        was_armed = self.status is not None and not self.status.halted
        return "the robot was disarmed" if status.halted and was_armed else ""

    def _count(self, seconds: float) -> None:
        if self.limit is None:
            self.standing += max(seconds, 0.0)
        elif seconds < 0:
            raise Halted("the robot's clock jumped back")
        elif self.spent + seconds > self.limit:
            self.spent = self.limit
            raise Halted("the robot did not come to rest at its start in the time allowed")
        else:
            self.spent += seconds
