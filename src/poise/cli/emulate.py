"""`poise emulate`: stands in for the task's hardware, to rehearse with."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from poise.cli.options import OverwriteOption, SeedOption, SetOption, TaskArgument
from poise.core.errors import InputError, located

if TYPE_CHECKING:
    from poise.emulators.emulator import Emulator


def emulate(
    task: TaskArgument,
    faults: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Whenever this YAML file changes, inject its faults."),
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write what the motors really do, as lines of JSON."),
    ] = None,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Answer the task's driver as its devices would, with a simulated robot, until Ctrl-C."""
    from poise.emulators.log import Sample
    from poise.emulators.registry import emulator_for
    from poise.ros.signals import stop_requests
    from poise.tasks.task import load_task

    def write(sample: Sample) -> None:
        file.write(sample.line())

    loaded = load_task(task, overrides or ())
    if log and os.path.lexists(log) and not overwrite:
        raise InputError(f"--log: {log} exists already. Give a new file, or add --overwrite.")
    with stop_requests() as stop, ExitStack() as closing:
        emulator = closing.enter_context(emulator_for(loaded, seed, write if log else None))
        review = _follower(faults, emulator)
        try:
            if log:
                file = closing.enter_context(log.open("w", buffering=1, encoding="utf-8"))
            # A full collection of the libraries' objects would look like a cut cable.
            gc.freeze()
            print(f"Emulating {emulator.address}. Stop with Ctrl-C.", flush=True)
            emulator.serve(lambda: review() or bool(stop))
        except OSError as error:
            if not log:
                raise
            raise InputError(f"--log: {log}: {error.strerror}. Give another file.") from None


def _follower(path: Path | None, emulator: "Emulator") -> Callable[[], bool]:
    """Return a function that injects the file's faults if it has changed. No file means none."""
    from poise.emulators.faults import Faults
    from poise.tasks.reading import read_settings

    seen = None

    def review() -> bool:
        nonlocal seen
        try:
            status = path.stat() if path else None
        except OSError:
            status = None
        # A file is empty for a moment while it is rewritten.
        version = status and (status.st_ino, status.st_mtime_ns, status.st_size)
        if path and version != seen and (status is None or status.st_size):
            seen = version
            try:
                faults = read_settings(path, Faults) if status else Faults()
                with located(path):
                    emulator.inject(faults)
            except InputError as error:
                print(f"Ignored: {error}", file=sys.stderr)
        return False

    return review
