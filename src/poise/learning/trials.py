"""Runs of a policy, and the place where they happen: lockstep simulation, or a robot on topics."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from poise.control.goals import Goals
from poise.core.arrays import Array
from poise.core.messages import Command, Estimate, LocalModels, Message, Policy
from poise.fitting.local import LocalFitter
from poise.fitting.transitions import Transitions, transitions_of
from poise.learning.rollout import roll_out
from poise.loop.wiring import Setup, parts_for
from poise.tasks.task import Task


@dataclass(frozen=True)
class Attempt:
    policy: Policy
    steps: int
    seed: int
    """Draws the start and the goal."""
    take: int = 0
    """Draws the noise, with the seed."""
    condition: int | None = None
    """Attempts with one number share per-step models. None fits no models."""


@dataclass(frozen=True)
class Trial:
    """What the policy saw and asked for. It is shorter than its attempt if the guard tripped."""

    xs: Array
    """The estimate at each step, and after the last."""
    us: Array
    """As sampled, before the guard."""
    goal: Array
    """Joint positions."""
    seconds: float
    """All the robot time that it took."""
    trip: str
    distance: float
    angle: float
    """From the goal at the end, to show progress. Nothing learns from these."""


class Arena(ABC):
    @abstractmethod
    def run(self, attempts: Sequence[Attempt], seconds: float) -> list[Trial]:
        """Return a trial for each of the first attempts that fit into `seconds` of robot time."""

    @abstractmethod
    def local_models(self, condition: int) -> LocalModels:
        """Return the per-step models of a condition's latest trials that ran to their end."""


class Sampler:
    """Picks the estimate and the command of each of a policy's steps from the loop's messages."""

    def __init__(self, dt: float, period: float) -> None:
        self._dt, self._period = dt, period
        self._estimates: dict[float, Array] = {}
        self._commands: dict[float, Array] = {}

    def add(self, message: Message) -> None:
        if isinstance(message, Estimate):
            self._estimates[message.stamp] = message.x
        elif isinstance(message, Command):
            self._commands[message.stamp] = message.effort

    def steps(self, began: float, most: int) -> tuple[Array, Array]:
        """Return xs and us for at most `most` steps from the stamp `began`."""
        tables: list[Array] = []
        for kept, count in ((self._estimates, most + 1), (self._commands, most)):
            stamps = np.array(sorted(kept))
            rows = np.searchsorted(stamps, began + self._dt * np.arange(count) - self._period / 2)
            tables.append(np.array([kept[stamps[row]] for row in rows if row < len(stamps)]))
        xs, us = tables
        return xs, us[: len(xs) - 1]


class Simulated(Arena):
    """Each attempt is an episode of its own, so going back to the start costs no robot time."""

    def __init__(self, task: Task, samples: int) -> None:
        """Per-step models are fitted to a condition's last `samples` trials."""
        self._task, self._fitter = task, LocalFitter(task.robot, samples=samples)

    def run(self, attempts: Sequence[Attempt], seconds: float) -> list[Trial]:
        needed = np.cumsum([attempt.steps * attempt.policy.dt for attempt in attempts])
        attempts = attempts[: int(np.searchsorted(needed, seconds + 1e-7))]
        results = [simulate(self._task, attempt) for attempt in attempts]
        for attempt, (_, transitions) in zip(attempts, results, strict=True):
            if attempt.condition is not None and transitions is not None:
                self._fitter.add(transitions, attempt.condition)
        return [trial for trial, _ in results]

    def local_models(self, condition: int) -> LocalModels:
        return self._fitter.fit(condition).message(0.0, condition)


def simulate(task: Task, attempt: Attempt) -> tuple[Trial, Transitions | None]:
    """Return the trial, and its measured transitions if it ran to its end."""
    dt, steps = attempt.policy.dt, attempt.steps
    setup = Setup(task.with_policy(attempt.policy), attempt.seed, "policy", take=attempt.take)
    sampler = Sampler(dt, 1 / task.rate)
    parts = [part for part in parts_for(setup) if part.name != "commander"]
    rollout = roll_out(setup, parts, steps * dt, watch=sampler.add)
    goal = Goals(task.running_problem).positions(task.draw_goal(attempt.seed), task.start)
    status, log = rollout.status, rollout.log
    trip = status.reason if status.guard == "tripped" else ""
    xs, us = sampler.steps(0.0, steps)
    trial = Trial(xs, us, goal, rollout.seconds, trip, status.distance, status.angle)
    return trial, None if trip or log is None else transitions_of([log], dt)
