"""Runs an excitation in lockstep, and logs it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from poise.core.messages import Status
from poise.excitation.motion import Excitation
from poise.fitting.log import Log
from poise.loop.lockstep import Lockstep
from poise.loop.tape import Tape
from poise.tasks.task import Task

# Standard deviations of noise by which a measurement may lie past a limit.
_NOISE = 5


class Outcome(NamedTuple):
    log: Log | None
    fault: str
    """What went wrong, or nothing."""


def simulate(
    motion: Excitation, loop: Lockstep, stopped: Callable[[], bool] = lambda: False
) -> Outcome:
    """Run `loop`, which has the motion's parts, to the motion's end or until the guard trips."""
    task, fault = motion.setup.task, ""
    tape = Tape(task)
    for period in range(round(motion.duration * task.rate) + 1):
        for message in loop.step(motion.goals if period == 1 else ()):
            tape.add(message)
            if isinstance(message, Status) and message.guard == "tripped":
                fault = f"the guard tripped: {message.reason}"
        if fault or stopped():
            return Outcome(tape.log(), fault or "it was interrupted")
    log = tape.log()
    return Outcome(log, _limit_passed(task, log) if log else "no plan from the start is finite")


def _limit_passed(task: Task, log: Log) -> str:
    robot, sensors = task.robot, task.settings.sensors
    slack = _NOISE * sensors.position_noise + 1e-4 * task.derived.envelope.unit
    past = np.maximum(robot.lower - log.positions, log.positions - robot.upper).max(axis=0) > slack
    if log.velocities is not None:
        speeds = np.abs(log.velocities).max(axis=0) - _NOISE * sensors.velocity_noise
        past |= speeds > robot.velocity_limit
    return f"'{robot.joint_names[past.argmax()]}' passed a limit" if past.any() else ""
