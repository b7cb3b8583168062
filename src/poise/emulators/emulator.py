"""What every emulator does: keep time, take faults, and run in real time."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import ClassVar, TypeVar

from poise.emulators.faults import NO_FAULTS, Faults
from poise.emulators.log import Sample
from poise.emulators.machine import Machine
from poise.hardware.settings import Encoder
from poise.model.settings import check_names
from poise.tasks.task import Task

E = TypeVar("E", bound="Emulator")

LONGEST_STEP = 0.01


class Emulator(ABC):
    """Devices around a `Machine`. `log` is called at each step, and at each change of effort.

    Call `step` for lockstep time, and `serve` or `start` for real time.
    """

    encoder: ClassVar[Encoder] = "absolute"

    def __init__(
        self, task: Task, seed: int = 0, log: Callable[[Sample], object] | None = None
    ) -> None:
        self._faults = NO_FAULTS
        self.machine = Machine(task, seed, log, self.encoder)
        with ExitStack() as closing:
            closing.callback(self.machine.plant.close)
            self.address = self.attach(task, seed, closing)
            """Where a driver finds it, in words."""
            self._closing = closing.pop_all()

    @abstractmethod
    def attach(self, task: Task, seed: int, closing: ExitStack) -> str:
        """Open the link, leave its closing to `closing`, and return the address."""

    @abstractmethod
    def exchange(self, now: float) -> None:
        """Advance the machine to `now`, obey what has arrived, and send what is due."""

    def wait(self) -> None:
        """Return, in real time, when there is something to do."""
        time.sleep(LONGEST_STEP)

    def inject(self, faults: Faults = NO_FAULTS) -> None:
        """Replace the faults that are present, from the next step on. Any thread may call it."""
        joints = [*faults.jump, *([faults.device] if faults.device else [])]
        check_names("joint", joints, self.machine.names)
        self._faults = faults

    def step(self, now: float) -> None:
        self.machine.faults = self._faults
        self.exchange(now)

    def serve(self, stop: Callable[[], bool]) -> None:
        """Run in real time until `stop` says so."""
        while not stop():
            self.step(time.monotonic())
            self.wait()

    def start(self: E) -> E:
        """Run in real time in a thread, until closed."""
        stop = threading.Event()
        thread = threading.Thread(target=self.serve, args=(stop.is_set,), daemon=True)
        thread.start()
        self._closing.callback(thread.join)
        self._closing.callback(stop.set)
        return self

    def close(self) -> None:
        """Vanish, as an unplugged adapter does. Closing twice does no harm."""
        self._closing.close()

    def __enter__(self: E) -> E:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
