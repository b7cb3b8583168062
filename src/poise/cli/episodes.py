"""`poise run` and `poise eval`: episodes in one process, without ROS."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from poise.cli.options import (
    ChosenControllerOption,
    FitterOption,
    GuiOption,
    JobsOption,
    JsonOption,
    LearnedOption,
    SeedOption,
    SetOption,
    TaskArgument,
)
from poise.cli.view import ViewAtOption, ViewOption

if TYPE_CHECKING:
    from poise.core.messages import ControllerKind, Message, Status
    from poise.loop.wiring import Setup
    from poise.tasks.task import Task

_Outcome: TypeAlias = tuple["Status", str]
"""An episode's last status, and its last warning."""


def run(
    task: TaskArgument,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    controller: ChosenControllerOption = None,
    learned: LearnedOption = None,
    fitter: FitterOption = False,
    gui: GuiOption = False,
    view: ViewOption = False,
    view_at: ViewAtOption = None,
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Record every message into this new folder.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run one simulated episode. Exit 0 if it succeeds, and 1 if not."""
    from poise.cli.verdicts import as_fields, as_sentence
    from poise.loop.lockstep import run_episode
    from poise.loop.wiring import Setup, parts_for
    from poise.tasks.task import load_task

    loaded = load_task(task, overrides or (), learned)
    setup = Setup(loaded, seed, controller.value if controller else loaded.controller, gui)
    warnings: list[str] = []
    watchers: list[Callable[[Message], None]] = []

    def watch(message: "Message") -> None:
        for watcher in watchers:
            watcher(message)

    with ExitStack() as stack:
        between = None
        if record is not None:
            watchers.append(stack.enter_context(_recording(setup, record)))
        if view or view_at:
            from poise.viewer.piped import spectating

            spectator = stack.enter_context(spectating(setup, view_at, "simulated"))
            # First, so that the wait for a browser can be interrupted and leaves no recording.
            watchers.insert(0, spectator.see)
            between = spectator.pass_on
        elif gui:
            from poise.viewer.watcher import Pace

            watchers.append(Pace().keep)
        status = run_episode(setup, watch, parts_for(setup, fitter), warnings.append, between)
    fields = {"task": loaded.name, "seed": seed, **as_fields(status), "warning": "".join(warnings)}
    for warning in warnings:
        print(f"Warning: {warning}.", file=sys.stderr)
    print(json.dumps(fields) if as_json else as_sentence(status))
    raise typer.Exit(status.verdict != "success")


def evaluate(
    task: TaskArgument,
    episodes: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to run.")] = 20,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    controller: ChosenControllerOption = None,
    learned: LearnedOption = None,
    fitter: FitterOption = False,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run episodes with the seeds from --seed on, and count successes. Exit 1 if any fails."""
    from rich.console import Console
    from rich.progress import track

    from poise.cli.verdicts import as_fields
    from poise.tasks.task import load_task

    loaded, console = load_task(task, overrides or (), learned), Console(stderr=True)
    seeds = range(seed, seed + episodes)
    episode = partial(_episode, controller.value if controller else loaded.controller, fitter)
    statuses = _each(episode, loaded, seeds, jobs or 1)
    quiet = not console.is_terminal
    shown = track(statuses, "Episodes", episodes, console=console, transient=True, disable=quiet)
    outcomes = dict(zip(seeds, shown, strict=True))
    results = {each: status for each, (status, _) in outcomes.items()}
    if warnings := {each: warning for each, (_, warning) in outcomes.items() if warning}:
        first, share = min(warnings), f"{len(warnings)} of {episodes} episodes"
        print(f"Warning, in {share}, first seed {first}: {warnings[first]}.", file=sys.stderr)
    failed = {each: status for each, status in results.items() if status.verdict != "success"}
    successes = episodes - len(failed)
    if as_json:
        each_one = [
            {"seed": each, **as_fields(status), "warning": warnings.get(each, "")}
            for each, status in results.items()
        ]
        totals = {"task": loaded.name, "episodes": episodes, "successes": successes}
        print(json.dumps(totals | {"results": each_one}))
    else:
        for each, status in failed.items():
            print(f"Seed {each} failed: {status.reason}.")
        print(f"{successes} of {episodes} episodes succeeded.")
    raise typer.Exit(bool(failed))


def _episode(controller: "ControllerKind", fitter: bool, task: "Task", seed: int) -> _Outcome:
    from poise.loop.lockstep import run_episode
    from poise.loop.wiring import Setup, parts_for

    setup, warnings = Setup(task, seed, controller), [""]
    return run_episode(setup, None, parts_for(setup, fitter), warnings.append), warnings[-1]


def _each(
    episode: Callable[["Task", int], _Outcome], task: "Task", seeds: range, jobs: int
) -> Iterator[_Outcome]:
    if jobs == 1:
        yield from (episode(task, seed) for seed in seeds)
        return
    from poise.learning.parcel import Parcel
    from poise.learning.workers import Workers

    # In batches, so that the bar moves.
    parcel, size = Parcel.of(task), 8 * jobs
    with Workers(jobs, most=len(seeds)) as workers:
        for first in range(0, len(seeds), size):
            yield from workers.map(episode, parcel, seeds[first : first + size])


@contextmanager
def _recording(setup: "Setup", folder: Path) -> Iterator[Callable[["Message"], None]]:
    """Yield what records a message. SIGINT and SIGTERM close the bag between two periods."""
    from poise.core.folders import check_new_folder
    from poise.core.messages import Measurement
    from poise.recording.writer import LockstepRecorder
    from poise.ros.signals import stop_requests

    check_new_folder(folder, "--record")
    with ExitStack() as stack:
        # Not before the first message: a refused task leaves no folder, and compiling can be ended.
        @cache
        def begin() -> tuple[list[int], LockstepRecorder]:
            stop = stack.enter_context(stop_requests())
            return stop, stack.enter_context(closing(LockstepRecorder(setup, folder)))

        def write(message: "Message") -> None:
            stop, recorder = begin()
            if stop and isinstance(message, Measurement):
                raise typer.Exit(128 + stop[0])
            recorder.write(message)

        yield write
