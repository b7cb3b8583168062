"""Runs of a policy, and the place where they happen: lockstep simulation, or a robot on topics."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from poise.control.goals import Goals
from poise.core.arrays import Array
from poise.core.messages import Command, Estimate, LocalModels, Message, Policy
from poise.fitting.local import LocalFitter
from poise.fitting.transitions import Transitions, transitions_of
from poise.learning.parcel import Parcel
from poise.learning.rollout import roll_out
from poise.learning.state import Stateful
from poise.learning.workers import Workers
from poise.loop.local_fitter import local_fitter_for
from poise.loop.wiring import Setup, parts_for
from poise.model.robot import Robot
from poise.tasks.task import Task

# Per-step models go by the latest trials: those of the last round, and at least this many more.
_REMEMBERED = 40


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
    leash: Array | None = None
    """It ends early if an estimated joint gets this much further from the goal than it began."""


@dataclass(frozen=True)
class Trial:
    """What the policy saw and asked for. It is shorter than its attempt if it fell or tripped."""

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


class Arena(Stateful, ABC):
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

    def ends(self) -> Array | None:
        """Return the first and the latest estimate, if the latest begins a step."""
        if (len(self._estimates) - 1) % round(self._dt / self._period) or not self._estimates:
            return None
        estimates = self._estimates.values()
        return np.array([next(iter(estimates)), next(reversed(estimates))])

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

    kept = ("_rollouts",)

    def __init__(self, task: Task, samples: int, workers: Workers | None = None) -> None:
        """Per-step models are fitted to a condition's last `samples` trials."""
        self._task, self._samples, self._workers = task, samples, workers
        self._rollouts: list[tuple[int, Transitions]] = []
        self._fitted: tuple[object, LocalFitter] | None = None

    def run(self, attempts: Sequence[Attempt], seconds: float) -> list[Trial]:
        needed = np.cumsum([attempt.steps * attempt.policy.dt for attempt in attempts])
        attempts = attempts[: int(np.searchsorted(needed, seconds + 1e-7))]
        if self._workers is None:
            results = [simulate(self._task, attempt) for attempt in attempts]
        else:
            results = self._workers.map(simulate, self._parcel, attempts)
        self._rollouts = self._rollouts[-max(_REMEMBERED, self._samples) :] + [
            (attempt.condition, transitions)
            for attempt, (_, transitions) in zip(attempts, results, strict=True)
            if attempt.condition is not None and transitions is not None
        ]
        return [trial for trial, _ in results]

    def local_models(self, condition: int) -> LocalModels:
        if self._fitted is None or self._fitted[0] is not self._rollouts:
            self._fitted = self._rollouts, local_fitter_for(self._task, self._samples)
            for start, rollout in self._rollouts:
                self._fitted[1].add(rollout, start)
        return self._fitted[1].fit(condition).message(0.0, condition)

    @cached_property
    def _parcel(self) -> Parcel:
        return Parcel.of(self._task)


def has_fallen(robot: Robot, xs: Array, goal: Array, leash: Array) -> NDArray[np.bool_]:
    """Return for each step of `xs`, (..., steps, 2n), whether it is beyond `Attempt.leash`."""
    distances = np.abs(robot.difference(xs[..., : robot.n], goal))
    return np.asarray(~(distances <= distances[..., :1, :] + leash).all(axis=-1))


def simulate(task: Task, attempt: Attempt) -> tuple[Trial, Transitions | None]:
    """Return the trial, and its measured transitions if it has a condition and ran to its end."""
    dt, steps = attempt.policy.dt, attempt.steps
    setup = Setup(task.with_policy(attempt.policy), attempt.seed, "policy", take=attempt.take)
    sampler = Sampler(dt, 1 / task.rate)
    parts = [part for part in parts_for(setup) if part.name != "commander"]
    goal = Goals(task.running_problem).positions(task.draw_goal(attempt.seed), task.start)

    def fallen() -> bool:
        if attempt.leash is None or (ends := sampler.ends()) is None:
            return False
        return bool(has_fallen(task.robot, ends, goal, attempt.leash)[-1])

    rollout = roll_out(setup, parts, steps * dt, fallen, sampler.add)
    status, log = rollout.status, rollout.log
    trip = status.reason if status.guard == "tripped" else ""
    xs, us = sampler.steps(0.0, steps)
    trial = Trial(xs, us, goal, rollout.seconds, trip, status.distance, status.angle)
    if trip or log is None or attempt.condition is None or fallen():
        return trial, None
    return trial, transitions_of([log], dt)
