"""`poise learn`: a model or a policy from a bounded amount of robot time."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from poise.cli.options import (
    ColumnOption,
    JsonOption,
    OutOption,
    OverwriteOption,
    SeedOption,
    SetOption,
    TaskArgument,
    columns_of,
)


def learn(
    task: TaskArgument,
    method: Annotated[str, typer.Option(metavar="M", help="mpc, mpc-no-model, local-lqr or gps.")],
    out: OutOption,
    budget: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="The most robot time to use. A teacher needs none."),
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(metavar="planner", help="Let gps learn from the model's plans.")
    ] = None,
    learned: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A fitted model to use for the URDF's.")
    ] = None,
    demos: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="A recording or CSV file to imitate. Repeatable."),
    ] = None,
    column: ColumnOption = None,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    device: Annotated[str, typer.Option(help="Where torch trains, such as cuda.")] = "cpu",
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Learn by acting on the simulated robot. Run the result with --learned."""
    from rich.console import Console
    from rich.progress import Progress

    from poise.core.errors import InputError
    from poise.core.folders import check_out_folder
    from poise.learning.learner import Options
    from poise.learning.methods import learner_for, rounds

    check_out_folder(out, overwrite)
    if budget is None and teacher is None:
        raise InputError("--budget: give the most robot time to use, in seconds.")
    budget = 1.0 if budget is None else budget
    columns, shown = columns_of(column or []), tuple(demos or ())
    options = Options(device, teacher=teacher, learned=learned, demos=shown, columns=columns)
    began, console = time.monotonic(), Console(stderr=True, markup=False, highlight=False)
    learner, spent, curve = learner_for(method, task, overrides or (), options), 0.0, []
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Learning", total=budget)
        for done in rounds(learner, budget, seed):
            spent = min(round(spent + done.seconds, 9), budget)
            curve.append({"robot_seconds": spent, **asdict(done)})
            if (result := learner.result()) is not None:
                out.mkdir(parents=True, exist_ok=True)
                result.write(out)
            gap = f"{done.distance:.3f} m and {done.angle:.3f} rad from the goal"
            line = f"{spent:7.2f} s: ended {gap}{done.note and '; '}{done.note}"
            console.print(line, soft_wrap=True)
            progress.update(bar, completed=spent if done.done is None else done.done * budget)
    if not curve:
        raise InputError(f"--budget: {budget:g} s is too short for one round of {method}.")
    found = learner.result() is not None
    if as_json:
        totals = {"method": method, "seed": seed, "learned": found, "robot_seconds": spent}
        print(json.dumps(totals | {"computing_seconds": time.monotonic() - began, "rounds": curve}))
    elif found:
        print(f"Learned from {spent:g} s of robot time. Try it: poise eval TASK --learned {out}")
    else:
        print("Nothing was learned: no episode lasted long enough to fit.")
    raise typer.Exit(not found)
