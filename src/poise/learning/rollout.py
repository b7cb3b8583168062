"""One episode for a learner, which gets the measurements and the applied efforts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from poise.core.messages import Applied, Message, Status
from poise.fitting.log import Log
from poise.loop.lockstep import Lockstep, check_patience
from poise.loop.tape import Tape
from poise.loop.wiring import Part, Setup
from poise.tasks.task import Task


@dataclass(frozen=True)
class Rollout:
    log: Log | None
    """None if it was over before two measurements."""
    seconds: float
    """For which the robot was let go."""
    status: Status
    """The judge's last word, for showing progress. Nothing is learned from it."""


def fresh_seeds(random: np.random.Generator, count: int) -> list[int]:
    """Return seeds of episodes that no evaluation will use."""
    return [int(seed) for seed in random.integers(2**32, 2**62, count)]


def fresh_setup(task: Task, random: np.random.Generator) -> Setup:
    return Setup(task, fresh_seeds(random, 1)[0])


def roll_out(
    setup: Setup,
    parts: Sequence[Part],
    seconds: float,
    finished: Callable[[], bool] = lambda: False,
    watch: Callable[[Message], None] = lambda _: None,
) -> Rollout:
    """Run `parts` for at most `seconds` of robot time, or until the guard trips."""
    tape, period, status = Tape(setup.task), 1 / setup.task.rate, None
    began = ended = None
    with Lockstep(setup, parts) as loop:
        while True:
            for message in loop.step():
                tape.add(message)
                watch(message)
                if isinstance(message, Status):
                    status = message
                elif isinstance(message, Applied):
                    began, ended = message.stamp if began is None else began, message.stamp
            assert status is not None
            if began is None or ended is None:
                check_patience(setup.task, status)
            elif status.guard == "tripped" or finished() or ended - began + period > seconds + 1e-7:
                return Rollout(tape.log(), min(ended - began, seconds), status)
