"""The arguments and options that several commands share."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from poise.core.errors import InputError


class ControllerChoice(str, Enum):
    mpc = "mpc"
    lqr = "lqr"
    policy = "policy"


class BackendChoice(str, Enum):
    local = "local"
    ray = "ray"


TaskArgument = Annotated[
    str, typer.Argument(metavar="TASK", help="A bundled task's name, or a task file's path.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY.PATH=VALUE", help="Change a key of the task. Repeatable."),
]
SeedOption = Annotated[int, typer.Option(min=0, help="Draws the start, the goal and the noise.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
ChosenControllerOption = Annotated[
    ControllerChoice | None,
    typer.Option(help="By default a learned policy if there is one, and otherwise iLQR."),
]
LearnedOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Control with what `poise learn` left here.")
]
FitterOption = Annotated[bool, typer.Option(help="Correct the model while the robot runs.")]
GuiOption = Annotated[bool, typer.Option("--gui", help="Show the robot in PyBullet's window.")]
DiscoveryOption = Annotated[
    str | None,
    typer.Option(metavar="RANGE", help="localhost or subnet: who can see and command the robot."),
]
OutOption = Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the results.")]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace the results that are in --out already.")
]
JobsOption = Annotated[
    int | None, typer.Option(min=1, max=1024, help="Work in this many processes at once.")
]
BackendOption = Annotated[
    BackendChoice | None,
    typer.Option(help="Where jobs run: here, or on the Ray cluster at RAY_ADDRESS."),
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=NAME",
        help="Where to find time, or JOINT/position, /velocity or /effort. Repeatable.",
    ),
]


def check_needs(flag: str, given: bool, **options: object) -> None:
    """Refuse any of the `options` that is set, unless `flag` is `given`."""
    for name, value in options.items():
        if value and not given:
            raise InputError(f"--{name} is of no use without {flag}.")


def columns_of(pairs: list[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        key, _, name = (part.strip() for part in pair.partition("="))
        if not (key and name):
            raise InputError(f"--column {pair}: write KEY=NAME, such as elbow/position=q2.")
        if columns.setdefault(key, name) != name:
            raise InputError(f"--column: {key} is given twice. Keep one.")
    return columns
