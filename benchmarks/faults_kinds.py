"""The faults. Each is a context manager that lifts it at its end, if it can be lifted.

None reaches beyond the emulator and the processes that the trial has started.
"""

import os
import resource
import signal
from collections.abc import Callable
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hardware_rig import Broken

from poise.emulators.faults import Faults

PROCESSES = (
    *("plant", "estimator", "planner", "tracker", "commander"),
    *("fitter", "recorder", "parent", "watchdog"),
)


class Kind(NamedTuple):
    inject: Callable
    """Takes the rig, the trial's folder and a random generator."""
    seconds: float = 0.25
    records: bool = False
    fakes_time: bool = False
    expires: bool = False
    """Whether it can be seen only once the last plan has expired."""
    cuts: bool = False
    """Whether no command can reach the motors."""
    keeps_motors: bool = False
    """Whether `hold` must go on holding, as Poise still reaches sound devices."""


def clock_environment(folder):
    """Return the variables under which the time of day follows a file in `folder`."""
    libraries = sorted(Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1"))
    if not libraries:
        raise Broken("the clock's jumps need libfaketime: apt install libfaketime")
    (folder / "clock").write_text("+0")
    # libfaketime 0.9.10 fails the call with which Python 3.11 sleeps.
    (folder / "sitecustomize.py").write_text(
        "import select, time\ntime.sleep = lambda s: select.select([], [], [], s) and None\n"
    )
    return {
        "PYTHONPATH": os.pathsep.join([str(folder), *filter(None, [os.getenv("PYTHONPATH")])]),
        "LD_PRELOAD": str(libraries[0]),
        "FAKETIME_TIMESTAMP_FILE": str(folder / "clock"),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "NO_FAKE_STAT": "1",
    }


@contextmanager
def _signalled(name, number, rig, folder, rng):
    pid = rig.pids[name]
    os.kill(pid, number)
    yield
    if number == signal.SIGSTOP:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


@contextmanager
def _group_signalled(number, rig, folder, rng):
    rig.signal_group(number)
    yield
    rig.signal_group(signal.SIGCONT)


@contextmanager
def _clock_set(seconds, rig, folder, rng):
    (folder / "next").write_text(f"{seconds:+d}")
    (folder / "next").replace(folder / "clock")
    yield


@contextmanager
def _disk_full(rig, folder, rng):
    """No file can grow, the recording and the programs' output among them."""

    def limit(size):
        for pid in rig.pids.values():
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, hard))

    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    limit(0)
    yield
    limit(soft)


def _emulated(draw, **more):
    @contextmanager
    def inject(rig, folder, rng):
        rig.emulator.inject(draw(rng, str(rng.choice(rig.task.robot.joint_names))))
        yield
        rig.emulator.inject()

    return Kind(inject, **more)


def _slip(rng, joint):
    return Faults(jump={joint: rng.choice([-1, 1]) * rng.uniform(0.05, 0.5)})


KINDS = {
    **{
        f"{number.name} {name}": Kind(
            partial(_signalled, name, number),
            records=name == "recorder",
            expires=name == "planner",
            keeps_motors=number == signal.SIGSTOP and name != "plant",
        )
        for name in PROCESSES
        for number in (signal.SIGKILL, signal.SIGSTOP)
    },
    "SIGKILL group": Kind(partial(_group_signalled, signal.SIGKILL)),
    "SIGSTOP group": Kind(partial(_group_signalled, signal.SIGSTOP)),
    "Ctrl-C": Kind(partial(_group_signalled, signal.SIGINT), records=True),
    "cut cable": _emulated(lambda rng, joint: Faults(cut=True), cuts=True),
    "some frames corrupt": _emulated(lambda rng, joint: Faults(corrupt=rng.uniform(0.02, 0.1))),
    "all frames corrupt": _emulated(lambda rng, joint: Faults(corrupt=1), cuts=True),
    "stamps stop": _emulated(lambda rng, joint: Faults(silent=True)),
    "values freeze": _emulated(lambda rng, joint: Faults(frozen=True)),
    "NaN": _emulated(lambda rng, joint: Faults(nan=True)),
    "encoder jump": _emulated(_slip),
    "device fault": _emulated(lambda rng, joint: Faults(device=joint)),
    "clock forward": Kind(partial(_clock_set, 3600), fakes_time=True),
    "clock back": Kind(partial(_clock_set, -3600), fakes_time=True),
    # Long enough for the recorder to write.
    "full disk": Kind(_disk_full, seconds=1.5, records=True),
}


def applies(driver, fault):
    return driver == "ros2_control" or not fault.endswith("watchdog")
