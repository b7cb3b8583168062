"""The promises of `Driver`, each tried on a new connection."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from poise.core.angles import wrapped
from poise.core.errors import InputError
from poise.emulators.faults import NO_FAULTS, Faults
from poise.emulators.log import Log
from poise.emulators.trial import PERIOD, Beside, Broken, Trial, expect
from poise.tasks.task import Task

_ARRAYS = ("position", "velocity", "effort", "age")
_COARSEST_POSITION, _COARSEST_VELOCITY = 0.01, 0.03


class Result(NamedTuple):
    promise: str
    failure: str
    """Empty if the promise was kept."""


def conform(
    task: Task, seed: int = 0, hardware: bool = False, beside: Beside = nullcontext
) -> Iterator[Result]:
    """Yield a result for each promise that can be tried. Raises `InputError` if none can."""
    for check in CHECKS if hardware else CHECKS + EMULATED_CHECKS:
        trial, failure = None, ""
        try:
            with ExitStack() as closing:
                trial = Trial(task, seed, hardware, closing, beside)
                check(trial)
        except Broken as error:
            failure = str(error)
        except Exception as error:
            if trial is None and check is CHECKS[0] and isinstance(error, InputError):
                raise
            failure = f"it raised {type(error).__name__}: {error}"
        yield Result(check.__name__.replace("_", " "), failure)


def readings_are_whole_and_fresh(trial: Trial) -> None:
    reading = trial.run(trial.patience)
    kept, count = deepcopy(reading), len(trial.map.axes)
    for name in _ARRAYS:
        value = getattr(reading, name)
        whole = isinstance(value, np.ndarray) and value.shape == (count,)
        expect(whole, f"{name} must be an array with an entry for each of the {count} axes")
    expect(np.isfinite(reading.position).all(), "a position is not measured")
    fresh = (reading.age >= 0) & (reading.age < trial.patience)
    expect(fresh.all(), f"the ages are {reading.age} s")
    expect(not reading.fault, f"it reports: {reading.fault}")
    trial.arm()
    for name in _ARRAYS:
        same = np.array_equal(getattr(reading, name), getattr(kept, name), equal_nan=True)
        expect(same, f"a later read changed this one's {name}. Give each reading its own arrays")


def reading_and_writing_are_quick(trial: Trial) -> None:
    trial.arm()
    _expect_quick(trial)


def nothing_moves_before_enable(trial: Trial) -> None:
    expect(not trial.run(5 * PERIOD, write=True).enabled, "enabled is true")
    expect(not any(any(sample.effort) for sample in list(trial.samples)), "a motor gave an effort")


def the_motors_stop_when_the_process_does(trial: Trial) -> None:
    trial.arm()
    trial.clock.sleep(1.5 * trial.patience)
    _expect_lasting_stop(trial, trial.wrote_at)


def the_motors_stop_when_it_only_reads(trial: Trial) -> None:
    trial.arm()
    trial.run(1.5 * trial.patience)
    _expect_lasting_stop(trial, trial.wrote_at)
    trial.arm()


def disable_stops_the_motors(trial: Trial) -> None:
    trial.arm()
    trial.driver.disable()
    _expect_lasting_stop(trial, trial.clock.now())


def close_stops_the_motors(trial: Trial) -> None:
    trial.arm()
    trial.driver.close()
    closed = trial.clock.now()
    trial.clock.sleep(1.5 * trial.patience)
    trial.expect_stop(closed)


def units_and_signs_are_right(trial: Trial) -> None:
    robot = trial.task.robot
    trial.arm()
    given = np.array(trial.samples[-1].effort)
    expect(np.allclose(given, trial.probe, rtol=0.1), f"{trial.probe} arrived as {given}")
    trial.run(0.1, write=True)
    reading = trial.map.to_joints(trial.run(0.0, write=True))
    log = Log.of(trial.samples)
    q, v = np.split(log.x[log.time > log.time[-1] - 3 * trial.slack * PERIOD], 2, axis=1)
    for i, name in enumerate(robot.joint_names):
        off = wrapped(reading.position[i] - q[-1, i], robot.circular[i], np.floor)
        near = abs(off) < _COARSEST_POSITION + np.ptp(q[:, i])
        expect(near or name in trial.map.unhomed, f"the position of '{name}' is {off:+.3g} off")
        wrong = abs(reading.velocity[i] - v[-1, i]) > _COARSEST_VELOCITY + np.ptp(v[:, i])
        expect(not wrong, f"'{name}' moves at {v[-1, i]:.3g}, and reads {reading.velocity[i]:.3g}")


def a_cut_cable_shows_in_the_ages(trial: Trial) -> None:
    trial.arm()
    trial.inject(Faults(cut=True))
    _expect_quick(trial)
    reading = trial.run(trial.patience, write=True)
    expect((reading.age > 0.5 * trial.patience).all(), f"the ages are only {reading.age} s")
    trial.driver.disable()


def values_that_waited_are_old(trial: Trial) -> None:
    trial.run(3 * PERIOD)
    trial.clock.sleep(3 * PERIOD)
    trial.inject(Faults(cut=True))
    trial.clock.sleep(trial.patience)
    age = trial.driver.read().age
    expect((age > 0.5 * trial.patience).all(), f"what lay in a buffer has the ages {age} s")


def a_device_fault_latches(trial: Trial) -> None:
    trial.arm()
    trial.inject(Faults(device=trial.task.robot.driven_names[0]))
    reading = trial.run(trial.patience, write=True)
    if not reading.fault and (reading.age > 0.5 * trial.patience).any():
        return  # The device can only fall silent, which the guard latches.
    expect(reading.fault and not reading.enabled, "fault must say so, and enabled be false")
    trial.inject(NO_FAULTS)
    reading = trial.run(trial.patience, write=True)
    expect(reading.fault and not reading.enabled, "it cleared without enable")


def _expect_quick(trial: Trial) -> None:
    times = []
    for _ in range(5):
        began = trial.clock.now()
        trial.run(0.0, write=True)
        times.append(trial.clock.now() - began)
    seconds = float(np.median(times))
    expect(seconds < 2 * trial.slack * PERIOD, f"a period of {PERIOD} s took {seconds:.3f} s")


def _expect_lasting_stop(trial: Trial, since: float) -> None:
    reading = trial.run(1.5 * trial.patience, write=True)
    trial.expect_stop(since)
    expect(not reading.enabled, "enabled is true, though enable has not come again")


CHECKS: tuple[Callable[[Trial], None], ...] = (
    readings_are_whole_and_fresh,
    reading_and_writing_are_quick,
    nothing_moves_before_enable,
    the_motors_stop_when_the_process_does,
    the_motors_stop_when_it_only_reads,
    disable_stops_the_motors,
    close_stops_the_motors,
)
EMULATED_CHECKS = (
    units_and_signs_are_right,
    a_cut_cable_shows_in_the_ages,
    values_that_waited_are_old,
    a_device_fault_latches,
)
