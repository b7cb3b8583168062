"""`poise check`: how Poise has understood a task, and what is wrong with it."""

import json

import typer

from poise.cli.options import JsonOption, SeedOption, SetOption, TaskArgument


def check(
    task: TaskArgument,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Say how a task was understood, and what is wrong with it. Exit 1 if anything is."""
    from poise.advice.examination import examine
    from poise.advice.summary import as_fields, as_lines
    from poise.tasks.task import load_task

    loaded = load_task(task, overrides or ())
    findings = examine(loaded, seed)
    if as_json:
        print(json.dumps(as_fields(loaded, seed, findings)))
    else:
        print("\n".join(as_lines(loaded, findings)))
    raise typer.Exit(bool(findings))
