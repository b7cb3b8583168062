"""`poise run` and `poise eval`: episodes in one process, without ROS."""

import json
import time
from typing import Annotated

import typer

from poise.cli.options import (
    ControllerChoice,
    ControllerOption,
    GuiOption,
    JsonOption,
    SeedOption,
    SetOption,
    TaskArgument,
)


def run(
    task: TaskArgument,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    controller: ControllerOption = ControllerChoice.mpc,
    gui: GuiOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run one simulated episode. Exit 0 if it succeeds, and 1 if not."""
    from poise.cli.verdicts import as_fields, as_sentence
    from poise.core.messages import Applied, Message
    from poise.loop.lockstep import run_episode
    from poise.loop.wiring import Setup
    from poise.tasks.task import load_task

    loaded, clock_offsets = load_task(task, overrides or ()), list[float]()

    def keep_real_time(message: Message) -> None:
        if isinstance(message, Applied):
            if not clock_offsets:
                clock_offsets.append(time.monotonic() - message.stamp)
            time.sleep(max(clock_offsets[0] + message.stamp - time.monotonic(), 0.0))

    status = run_episode(
        Setup(loaded, seed, controller.value, gui), keep_real_time if gui else None
    )
    fields = {"task": loaded.name, "seed": seed, **as_fields(status)}
    print(json.dumps(fields) if as_json else as_sentence(status))
    raise typer.Exit(status.verdict != "success")


def evaluate(
    task: TaskArgument,
    episodes: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to run.")] = 20,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    controller: ControllerOption = ControllerChoice.mpc,
    as_json: JsonOption = False,
) -> None:
    """Run episodes with the seeds from --seed on, and count successes. Exit 1 if any fails."""
    from rich.console import Console
    from rich.progress import track

    from poise.cli.verdicts import as_fields
    from poise.loop.lockstep import run_episode
    from poise.loop.wiring import Setup
    from poise.tasks.task import load_task

    loaded, console = load_task(task, overrides or ()), Console(stderr=True)
    seeds = range(seed, seed + episodes)
    shown = track(
        seeds, "Episodes", console=console, transient=True, disable=not console.is_terminal
    )
    results = {each: run_episode(Setup(loaded, each, controller.value)) for each in shown}
    failed = {each: status for each, status in results.items() if status.verdict != "success"}
    successes = episodes - len(failed)
    if as_json:
        each_one = [{"seed": each, **as_fields(status)} for each, status in results.items()]
        totals = {"task": loaded.name, "episodes": episodes, "successes": successes}
        print(json.dumps(totals | {"results": each_one}))
    else:
        for each, status in failed.items():
            print(f"Seed {each} failed: {status.reason}.")
        print(f"{successes} of {episodes} episodes succeeded.")
    raise typer.Exit(bool(failed))
