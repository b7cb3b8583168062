"""`poise fit`: a robot's masses, friction and delay from its logs."""

import json
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from poise.cli.options import (
    ColumnOption,
    JsonOption,
    OutOption,
    OverwriteOption,
    SetOption,
    TaskArgument,
    columns_of,
)


class EffortsChoice(str, Enum):
    whole = "whole"
    without_gravity = "without-gravity"


def fit(
    task: TaskArgument,
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="CSV files or bags.")],
    out: OutOption,
    column: ColumnOption = None,
    holdout: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="The end of each log that is judged on and not fitted: 0.3, or 0 with --judge-on.",
        ),
    ] = None,
    judge_on: Annotated[
        list[Path] | None, typer.Option(metavar="LOG", help="A log only to judge on. Repeatable.")
    ] = None,
    efforts: Annotated[
        EffortsChoice | None,
        typer.Option(help="Whether logged efforts include what the drives add against gravity."),
    ] = None,
    anyway: Annotated[
        bool, typer.Option("--anyway", help="Fit a log that seems to be wrong.")
    ] = False,
    overwrite: OverwriteOption = False,
    overrides: SetOption = None,
    seed: Annotated[int, typer.Option(min=0, help="Has no effect: a fit draws nothing.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Identify the robot from logs, and write a mended URDF and a task that uses it."""
    from poise.calibration import fit as fitting
    from poise.calibration import folder, report
    from poise.tasks.task import load_task

    loaded = load_task(task, overrides or ())
    folder.check_folder(loaded, out, overwrite)
    result = fitting.fit(
        loaded,
        logs,
        holdout=holdout,
        judge_on=judge_on or (),
        columns=columns_of(column or []),
        efforts=efforts and efforts.value,  # type: ignore[arg-type]
        anyway=anyway,
    ).adopted()
    notes = folder.write_fit(result, out, overwrite)
    files = [str(out / name) for name in folder.FILES]
    if as_json:
        fields = report.as_fields(result)
        print(json.dumps({**fields, "notes": [*result.notes, *notes], "files": files}))
    else:
        print(report.as_text(result), *(f"Note: {note}" for note in notes), sep="\n")
        print(f"Wrote {', '.join(files)}.")
    raise typer.Exit(0 if result.unseen.success else 1)
