"""Whether measurements come soon and often enough for the task's rate."""

import math
from typing import NamedTuple

import numpy as np

from poise.advice.finding import Finding, listed
from poise.commissioning.session import Pace, Session, Trace
from poise.core.errors import InputError
from poise.hardware.polled import PolledDriver
from poise.loop.motors import SLOWEST_RATE, beats_of
from poise.tasks.drivers import checked_driver, connect
from poise.tasks.task import Task

# Shares of a beat for reading, and of a period between samples.
_READING, _BETWEEN = 0.75, 1.5
# Seconds. The first is an age that does no harm at any rate.
_HARMLESS, _LONG_PERIOD = 0.01, 1.0
# A sample is lost if the next takes this many times the usual interval.
_GAP, _MOST_LOST = 1.6, 0.2
_FASTER = "Raise the bus's bit rate, or for a USB adapter lower its latency timer."


class Timing(NamedTuple):
    """Medians in seconds, for the slowest joint. A busy computer moves them little."""

    reading: float
    interval: float
    age: float
    lost: float
    """The share of the readings that should have had a new sample, and had none."""


def listen(session: Session, seconds: float) -> tuple[Trace, Timing]:
    durations = []
    trace = session.watch(seconds, lambda: durations.append(session.read_seconds))
    intervals, lost = [0.0], [0.0]
    for stamps in trace.stamps.T:
        steps = np.diff(np.unique(stamps[np.isfinite(stamps)]))
        intervals.append(float(np.median(steps)) if len(steps) else seconds)
        lost.append(float(np.mean(trace.times - stamps > _GAP * max(intervals[-1], _HARMLESS))))
    age = np.median(np.minimum(trace.times[:, None] - trace.stamps, seconds), axis=0).max()
    return trace, Timing(float(np.median(durations)), max(intervals), float(age), max(lost))


def unheard(session: Session, trace: Trace) -> Finding | None:
    """Return the finding that some joints give no positions, or have stopped giving them."""
    silent = ~(trace.stamps[-1] > trace.times[0])
    if not silent.any():
        return None
    fault = session.motors.fault or session.motors.reading.fault
    names = listed(np.array(session.robot.joint_names)[silent])
    problem = f"No position comes for {names}{fault and f' ({fault})'}."
    return Finding("silent", problem, "Check the power, the cable, and each joint's name and id.")


def slow_bus(task: Task, timing: Timing) -> Finding | None:
    period, beat = 1 / task.rate, 1 / (task.rate * beats_of(task))
    if timing.reading > _READING * beat:
        took = f"A reading takes {_ms(timing.reading)}, and may take {_ms(_READING * beat)}."
        rate = _round_rate(_READING / timing.reading / 1.2)
        # Below some rate, the devices are read no less often.
        helps = rate >= SLOWEST_RATE
        return Finding("bus", f"The bus is too slow. {took}", _mend(rate if helps else 0))
    if timing.interval > _BETWEEN * period:
        came = f"A new measurement comes every {_ms(timing.interval)}"
        problem = f"The bus is too slow. {came}, and the task runs every {_ms(period)}."
        return Finding("bus", problem, _mend(_round_rate(1 / timing.interval)))
    if timing.age > max(_BETWEEN * period, _HARMLESS):
        old = f"Measurements are {_ms(timing.age)} old when they arrive"
        problem = f"The bus is too slow. {old}, and the task runs every {_ms(period)}."
        return Finding("bus", problem, _mend(_round_rate(1 / timing.age)))
    if timing.lost > _MOST_LOST:
        problem = f"The bus loses data: {timing.lost:.0%} of the readings had nothing new."
        return Finding("bus", problem, "Check the cable, its termination and its shield.")
    return None


def too_slow_to_connect(task: Task, pace: Pace) -> Finding | None:
    """Return the finding, if a driver that has refused the task's rate accepts a slow one."""
    if not issubclass(checked_driver(task).kind, PolledDriver):
        return None
    try:
        driver, _ = connect(task, _LONG_PERIOD)
    except InputError:
        return None
    times = [pace.now()]
    try:
        for _ in range(10):
            driver.read()
            times.append(pace.now())
    finally:
        driver.close()
    return slow_bus(task, Timing(float(np.median(np.diff(times))), 0.0, 0.0, 0.0))


def _round_rate(rate: float) -> int:
    step = 10 if rate >= 20 else 1
    return step * math.floor(1.02 * rate / step)


def _mend(rate: int) -> str:
    return f"{_FASTER} Or write in the task: rate: {rate}" if rate else _FASTER


def _ms(seconds: float) -> str:
    return f"{1e3 * seconds:.1f} ms"
