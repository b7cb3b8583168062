"""`poise init`: a first task for a robot."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from poise.cli.options import JsonOption, SetOption


def init(
    robot: Annotated[
        str, typer.Argument(metavar="ROBOT", help="A URDF or xacro file, or a package:// address.")
    ],
    out: Annotated[Path, typer.Option(metavar="TASK", help="The new task file.")],
    overrides: SetOption = None,
    seed: Annotated[int, typer.Option(min=0, help="Draws the goal.")] = 0,
    fixed_base: Annotated[
        bool, typer.Option("--fixed-base", help="Bolt down a robot that has legs or wheels.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write a task that runs as it stands, and say what was assumed."""
    from poise.advice.starter import first_task
    from poise.advice.writing import check_new_task, write_task

    check_new_task(out)
    draft = first_task(robot, out, overrides or (), seed, fixed_base=fixed_base)
    write_task(draft, out)
    if as_json:
        assumed = [{"key": key, "assumption": text} for key, text in draft.assumptions]
        print(json.dumps({"task": str(out), "assumptions": assumed, "settings": draft.data}))
        return
    print(f"Wrote {out}, and assumed:")
    for key, text in draft.assumptions:
        print(f"  {key}: {text}")
    task = shlex.quote(str(out))
    print(f"Next: poise check {task} && poise run {task}")
