"""`poise up`: the loop as ROS 2 nodes, in real time."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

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
from poise.ros.environment import prepare, ros_prefix

if TYPE_CHECKING:
    from poise.core.messages import Status


def up(
    task: TaskArgument,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    controller: ControllerOption = ControllerChoice.mpc,
    gui: GuiOption = False,
    namespace: Annotated[str, typer.Option(help="The namespace of every node and topic.")] = "",
    episode: Annotated[
        bool, typer.Option("--episode", help="End at the verdict. Exit 1 unless it is a success.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run the loop as ROS 2 nodes around a simulated robot, until interrupted."""
    prepare()
    ros_prefix()
    from rich.console import Console

    from poise.cli.verdicts import as_fields, as_sentence
    from poise.loop.wiring import Setup
    from poise.ros.processes import LoopBroken
    from poise.ros.status_line import StatusLine
    from poise.ros.supervisor import supervise
    from poise.tasks.task import load_task

    setup = Setup(load_task(task, overrides or ()), seed, controller.value, gui)
    status: Status | None = None
    reason, broken = "stopped before the verdict", False
    try:
        with StatusLine(Console(stderr=as_json)) as display:
            status = supervise(setup, namespace, episode, display)
    except LoopBroken as error:
        print(f"Error: {error}", file=sys.stderr)
        reason, broken = str(error), True

    fields: dict[str, object] = {"task": setup.task.name, "seed": seed}
    if status is not None:
        fields |= as_fields(status) | {"first_command_at": status.stamp - status.elapsed}
    if status is None or status.verdict == "running":
        fields |= {"success": False, "reason": reason}
    elif episode and not as_json:
        print(as_sentence(status))
    if as_json:
        print(json.dumps(fields))
    raise typer.Exit(broken or (episode and not fields["success"]))
