"""`poise conform`: whether a driver does what Poise relies on."""

import json
from typing import Annotated

import typer

from poise.cli.options import JsonOption, SeedOption, SetOption, TaskArgument


def conform(
    task: TaskArgument,
    hardware: Annotated[
        bool,
        typer.Option("--hardware", help="Use the real devices, with zero effort, not an emulator."),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Switch real motors on unasked.")] = False,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Test the task's driver against its emulator. Exit 1 if it breaks a promise."""
    from poise.emulators import conformance
    from poise.ros.control.beside import watchdog_beside
    from poise.tasks.drivers import checked_driver
    from poise.tasks.task import load_task

    loaded = load_task(task, overrides or ())
    checked_driver(loaded)
    if hardware and not yes:
        question = "The motors will be switched on and off, and will carry no weight. Go on?"
        typer.confirm(question, abort=True, err=True)
    results = []
    for result in conformance.conform(loaded, seed, hardware, watchdog_beside):
        results.append(result)
        if not as_json:
            verdict = f"FAILED  {result.promise}: {result.failure}"
            print(verdict if result.failure else f"ok      {result.promise}", flush=True)
    success = not any(result.failure for result in results)
    untried = len(conformance.EMULATED_CHECKS) if hardware else 0
    if as_json:
        checks = [result._asdict() for result in results]
        print(json.dumps({"success": success, "checks": checks, "untried": untried}))
    elif untried:
        print(f"These go by the driver's own word. {untried} more checks need an emulator.")
    raise typer.Exit(not success)
