"""Cuts a log's traces into unbroken stretches."""

import logging
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.fitting.log import Log, Signal, joined
from poise.logs.glitches import glitches
from poise.logs.traces import Quantity, Traces
from poise.logs.turns import unwrapped
from poise.model.robot import Robot

Signals = Mapping[tuple[str, Quantity], Signal]

# In usual steps: a time that goes back further is a new clock, and a longer silence is a gap.
_JUMP, _GAP = 2.5, 5.0
_SHORTEST_GAP, _LONG_HOLD = 0.05, 1.0
_MOST_BREAKS = 5000

_log = logging.getLogger(__name__)


def stretches(traces: Traces, robot: Robot, place: str) -> list[Log]:
    """Return a log for each stretch without a gap or a new clock. Warnings begin with `place`."""
    steps = {key: _usual_step(trace.times) for key, trace in traces.items() if key[1] != "effort"}
    step = max(steps[joint, "position"] for joint in robot.joint_names)
    gaps = {key: max(_GAP * max(own, step), _SHORTEST_GAP) for key, own in steps.items()}
    runs = list(_runs(traces, _JUMP * step))
    repeats = max(sum(_repeats(run[key]) for run in runs) for key in steps)
    rows = max(len(traces[joint, "position"].rows) for joint in robot.joint_names)
    if repeats > rows / 4:
        raise InputError(
            f"{repeats:,} of {rows:,} rows repeat a time with another value. Write the times with "
            "more digits, and log one source for each joint."
        )
    if repeats:
        _log.warning(f"{place}: {repeats:,} rows repeat a time with another value, and are unused.")
    spans = [(run, *span) for run in runs for span in _spans(run, robot, gaps)]
    _check_breaks(len(spans), "has a gap")
    leaps: list[tuple[float, str]] = []
    logs = [log for span in spans if (log := _stretch(*span, robot, gaps, leaps))]
    if leaps:
        _log.warning(
            f"{place}: {len(leaps):,} positions leap away from those around them, and are unused. "
            f"The first is of '{min(leaps)[1]}', at {min(leaps)[0]:g} s."
        )
    if not logs:
        raise InputError(
            "has no two instants at which every joint has a position and every driven joint an "
            "effort. Give a longer log, whose times are all on one clock."
        )
    if len(spans) > 1:
        _log.warning(
            f"{place}: gaps or jumps of its clock part it into {len(spans):,} stretches, "
            f"of which {len(logs):,} can be used."
        )
    _report_long_holds(logs, place)
    if (used := sum(len(log.times) for log in logs)) < 0.8 * rows:
        _log.warning(
            f"{place}: only {used:,} of {rows:,} rows have a time of their own, with a position "
            "of every joint and an effort before it. The others are unused."
        )
    if any(log.velocities is None for log in logs) and any(key[1] == "velocity" for key in steps):
        _log.warning(f"{place}: velocities are unused wherever a joint lacks them.")
    return logs


def _report_long_holds(logs: list[Log], place: str) -> None:
    """Efforts that were lost look the same as a command that did not change."""
    usual = max(_usual_step(log.effort_times) for log in logs)
    longest = max(np.diff(np.r_[log.effort_times, log.times[-1]]).max() for log in logs)
    if longest > max(_LONG_HOLD, 10 * usual):
        _log.warning(f"{place}: no effort is logged for {longest:.3g} s, and the last one is held.")


def _usual_step(times: Array) -> float:
    """Return a step that nine in ten do not exceed, so that bursts do not count as gaps."""
    steps = np.abs(np.diff(times))
    steps = steps[steps > 0]
    return float(np.quantile(steps[:: len(steps) // 9973 + 1], 0.9)) if len(steps) else 0.0


def _check_breaks(count: int, what: str) -> None:
    if count > _MOST_BREAKS:
        raise InputError(
            f"its time {what} {count:,} times, and the limit is {_MOST_BREAKS:,}. "
            "Sort the rows by time, and check that the time column is the right one."
        )


def _runs(traces: Traces, jump: float) -> Iterator[Signals]:
    """Yield the signals on each clock in turn, sorted by time."""
    back = [
        trace.rows[1:][np.diff(trace.times) < -jump]
        for (_, what), trace in traces.items()
        if what == "position"
    ]
    cuts = np.unique(np.concatenate(back))
    _check_breaks(len(cuts), "goes back")
    for edges in pairwise([0, *cuts, np.iinfo(np.int64).max]):
        run = {}
        for key, (rows, times, values) in traces.items():
            part = slice(*np.searchsorted(rows, edges))
            times, values = times[part], values[part]
            if (times[1:] < times[:-1]).any():
                order = np.argsort(times, kind="stable")
                times, values = times[order], values[order]
            run[key] = Signal(times, values)
        yield run


def _repeats(signal: Signal) -> int:
    times, values = signal
    return int(((times[1:] == times[:-1]) & (values[1:] != values[:-1])).sum())


def _spans(
    run: Signals, robot: Robot, gaps: Mapping[tuple[str, Quantity], float]
) -> Iterator[tuple[float, float]]:
    """Yield the first and last time of each span in which no joint's position is missing."""
    silences: set[tuple[float, float]] = set()
    for joint in robot.joint_names:
        times = run[joint, "position"].times
        before = np.flatnonzero(np.diff(times) > gaps[joint, "position"])
        silences.update(zip(times[before], times[before + 1], strict=True))
    start = -np.inf
    for begins, ends in sorted(silences):
        if begins > start:
            yield start, begins
        start = max(start, ends)
    yield start, np.inf


def _stretch(
    run: Signals,
    start: float,
    end: float,
    robot: Robot,
    gaps: Mapping[tuple[str, Quantity], float],
    leaps: list[tuple[float, str]],
) -> Log | None:
    """Return the log of a span, and add the time and the joint of each glitch to `leaps`."""
    q = [_measurements(run[joint, "position"], start, end) for joint in robot.joint_names]
    if min(len(signal.times) for signal in q) < 2:
        return None
    start, end = max(signal.times[0] for signal in q), min(signal.times[-1] for signal in q)
    for i in np.flatnonzero(~robot.prismatic):
        q[i] = Signal(q[i].times, unwrapped(q[i].values, robot.lower[i], robot.upper[i]))
    for j, joint in enumerate(robot.joint_names):
        if len(wrong := glitches(q[j].values)):
            leaps += [(time, joint) for time in q[j].times[wrong]]
            q[j] = Signal(*(np.delete(part, wrong) for part in q[j]))
    v: list[Signal] = []
    for key in ((joint, "velocity") for joint in robot.joint_names):
        if key in run:
            signal = _measurements(run[key], start - gaps[key], end + gaps[key])
            if _covers(signal.times, start, end, gaps[key]):
                v.append(signal)
    efforts = [_commands(run[joint, "effort"], start, end) for joint in robot.driven_names]
    return joined(q, v if len(v) == robot.n else None, efforts)


def _measurements(signal: Signal, start: float, end: float) -> Signal:
    """Return the first value at each time from `start` to `end`."""
    part = slice(np.searchsorted(signal.times, start), np.searchsorted(signal.times, end, "right"))
    times, values = signal.times[part], signal.values[part]
    new = times[1:] > times[:-1]
    kept = slice(None) if new.all() else np.r_[True, new]
    return Signal(times[kept], values[kept])


def _commands(signal: Signal, start: float, end: float) -> Signal:
    """Return the efforts that act from `start` to `end`."""
    first, last = np.searchsorted(signal.times, [start, end], "right")
    part = slice(max(first - 1, 0), last)
    return Signal(signal.times[part], signal.values[part])


def _covers(times: Array, start: float, end: float, gap: float) -> bool:
    return bool(np.diff(np.clip(np.r_[start, times, end], start, end)).max() <= gap)
