"""`poise up`: the loop as ROS 2 nodes, in real time."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from poise.cli.options import (
    ChosenControllerOption,
    DiscoveryOption,
    FitterOption,
    GuiOption,
    JsonOption,
    LearnedOption,
    SeedOption,
    SetOption,
    TaskArgument,
)
from poise.cli.view import ViewAtOption, ViewOption, viewing_nodes
from poise.core.errors import InputError
from poise.ros.environment import prepare, ros_prefix

if TYPE_CHECKING:
    from poise.ros.supervisor import Progress


def up(
    task: TaskArgument,
    hardware: Annotated[
        bool, typer.Option("--hardware", help="Run the task's real robot. It starts disarmed.")
    ] = False,
    shadow: Annotated[
        bool,
        typer.Option("--shadow", help="Only measure the real robot, and test the model on it."),
    ] = False,
    discovery: DiscoveryOption = None,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    controller: ChosenControllerOption = None,
    learned: LearnedOption = None,
    fitter: FitterOption = True,
    learning: Annotated[
        bool, typer.Option("--learning", help="Stay at the start, for `poise learn --attach`.")
    ] = False,
    gui: GuiOption = False,
    view: ViewOption = False,
    view_at: ViewAtOption = None,
    namespace: Annotated[str, typer.Option(help="The namespace of every node and topic.")] = "",
    parts: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Run only these parts here, such as planner."),
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Record every message into this new folder.")
    ] = None,
    params_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A ROS 2 parameter file for the nodes.")
    ] = None,
    sim_time: Annotated[
        bool, typer.Option("--sim-time", help="Follow /clock, which the simulator publishes.")
    ] = False,
    robot_from_topic: Annotated[
        bool,
        typer.Option("--robot-from-topic", help="Take the task's URDF from robot_description."),
    ] = False,
    episode: Annotated[
        bool, typer.Option("--episode", help="End at the verdict. Exit 1 unless it is a success.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run the loop as ROS 2 nodes around a simulated or real robot, until interrupted."""
    prepare()
    ros_prefix()
    from rich.console import Console

    from poise.cli.verdicts import as_sentence
    from poise.loop import prediction
    from poise.loop.wiring import Setup
    from poise.ros.deployment import Deployment, parts_named
    from poise.ros.description import override_from_topic
    from poise.ros.processes import LoopBroken
    from poise.ros.rigging import set_discovery
    from poise.ros.status_line import StatusLine
    from poise.ros.supervisor import Progress, supervise
    from poise.tasks.task import load_task

    if episode and (learning or shadow):
        loop = "waits for a learner" if learning else "only watches the robot"
        raise InputError(f"--episode: a loop that {loop} gets no verdict. Leave it out.")
    set_discovery(discovery, hardware or shadow)
    robot = [override_from_topic(namespace)] if robot_from_topic else []
    loaded = load_task(task, [*(overrides or ()), *robot], learned)
    kind = controller.value if controller else "mpc" if learning else loaded.controller
    setup = Setup(loaded, seed, kind, gui, learning=learning, hardware=hardware, shadow=shadow)
    here = parts_named(parts, setup, fitter)
    deployment = Deployment(namespace, here, record, params_file, sim_time)
    progress, reason, broken = Progress(), "stopped before the verdict", False
    try:
        with (
            viewing_nodes(view, view_at, setup, namespace, here),
            StatusLine(Console(stderr=as_json)) as display,
        ):
            progress = supervise(setup, deployment, episode, display)
    except LoopBroken as error:
        print(f"Error: {error}", file=sys.stderr)
        reason, broken = str(error), True

    if progress.losses:
        reason, broken = f"{'. '.join(progress.losses)}.", True
    status = progress.status
    fields: dict[str, object] = {"task": setup.task.name, "seed": seed}
    if shadow:
        fields |= {"success": not broken, "shadow": prediction.as_fields(progress.plant)}
        final = f"Shadow: {prediction.as_sentence(progress.plant)}."
        print(final, file=sys.stderr if as_json else sys.stdout)
    else:
        fields |= _outcome(progress, reason)
    if episode and not as_json and status is not None and status.verdict != "running":
        print(as_sentence(status))
    if as_json:
        print(json.dumps(fields))
    raise typer.Exit(broken or (episode and not fields["success"]))


def _outcome(progress: "Progress", unfinished: str) -> dict[str, object]:
    """`unfinished` is the reason to give if there is no verdict."""
    from poise.cli.verdicts import as_fields

    fields: dict[str, object] = {}
    if (status := progress.status) is not None:
        fields = as_fields(status) | {"first_command_at": progress.first_command_at}
        fields["warning"] = progress.last_warning
    if status is None or status.verdict == "running":
        fields |= {"success": False, "reason": unfinished}
    return fields
