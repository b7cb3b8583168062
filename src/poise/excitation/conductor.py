"""Starts an excitation once the robot is ready, logs it, and says when and how it has ended."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from poise.core.messages import Applied, Estimate, Message, Status
from poise.excitation.motion import Excitation
from poise.fitting.log import Log
from poise.loop.lockstep import Lockstep
from poise.loop.tape import Tape
from poise.tasks.task import Task

# Standard deviations of noise by which a measurement may lie past a limit.
_NOISE = 5
# A sweep begins within this many units of the start, and units a second.
_NEAR, _SLOW = 0.05, 0.2


class Outcome(NamedTuple):
    log: Log | None
    fault: str
    """What went wrong, or nothing."""


class Conductor:
    """Hears the loop's measurements, applied efforts, estimates and statuses, in any runner."""

    def __init__(self, motion: Excitation) -> None:
        self._motion, self._task = motion, motion.setup.task
        self._tape, self._driven = Tape(self._task), False
        self._armed_at = self._began = math.inf
        self.ended, self.fault = False, ""

    def hear(self, messages: Iterable[Message]) -> list[Message]:
        """Return the goals to send."""
        goals: list[Message] = []
        for message in messages:
            # Motors that go off would wipe the tape.
            if not (self._driven and isinstance(message, Applied) and not len(message.effort)):
                self._tape.add(message)
            if isinstance(message, Applied):
                self._driven |= bool(len(message.effort))
            elif isinstance(message, Status):
                self._follow(message)
            elif isinstance(message, Estimate) and self._armed_at < math.inf and not self.ended:
                goals += self._advance(message)
        return goals

    def end(self, fault: str) -> None:
        if not self.ended:
            self.ended, self.fault = True, fault

    def outcome(self) -> Outcome:
        log = self._tape.log()
        if self.fault:
            return Outcome(log, self.fault)
        fault = _limit_passed(self._task, log) if log else "no plan from the start is finite"
        return Outcome(log, fault)

    def _follow(self, status: Status) -> None:
        if status.guard == "tripped":
            self.end(f"the guard tripped: {status.reason}")
        elif status.halted and self._armed_at < math.inf:
            self.end("the robot was disarmed")
        elif not status.halted:
            self._armed_at = min(self._armed_at, status.stamp)

    def _advance(self, estimate: Estimate) -> Iterable[Message]:
        motion, task, now = self._motion, self._task, estimate.stamp
        if self._began < math.inf:
            self.ended = now > self._began + motion.duration - 0.5 / task.rate
            return ()
        if motion.goals and not self._at_start(estimate):
            if now > self._armed_at + 2 * task.derived.longest_move:
                self.end("the robot did not come to rest at its start")
            return ()
        self._began = now
        return motion.goals

    def _at_start(self, estimate: Estimate) -> bool:
        task, unit, (q, v) = self._task, self._task.derived.envelope.unit, np.split(estimate.x, 2)
        noise = _NOISE * task.settings.sensors.position_noise
        near = np.abs(task.robot.difference(q, task.start)) < _NEAR * unit + noise
        return bool((near & (np.abs(v) < _SLOW * unit + _NOISE * task.velocity_noise)).all())


def simulate(
    motion: Excitation, loop: Lockstep, stopped: Callable[[], bool] = lambda: False
) -> Outcome:
    """Run `loop`, which has the motion's parts, to the motion's end or until the guard trips."""
    conductor, goals = Conductor(motion), list[Message]()
    while not conductor.ended:
        goals = conductor.hear(loop.step(goals))
        if stopped():
            conductor.end("it was interrupted")
    return conductor.outcome()


def _limit_passed(task: Task, log: Log) -> str:
    robot, sensors = task.robot, task.settings.sensors
    slack = _NOISE * sensors.position_noise + 1e-4 * task.derived.envelope.unit
    past = np.maximum(robot.lower - log.positions, log.positions - robot.upper).max(axis=0) > slack
    if log.velocities is not None:
        speeds = np.abs(log.velocities).max(axis=0) - _NOISE * sensors.velocity_noise
        past |= speeds > robot.velocity_limit
    return f"'{robot.joint_names[past.argmax()]}' passed a limit" if past.any() else ""
