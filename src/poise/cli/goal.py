"""`poise goal`: sends a goal to a running Poise and says how it ended."""

import json
import math
import signal
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from poise.cli.options import JsonOption
from poise.core.errors import InputError
from poise.ros.environment import prepare, ros_prefix

if TYPE_CHECKING:
    from poise.core.messages import JointGoal, PoseGoal

Triple: TypeAlias = tuple[float, float, float]


def goal(
    positions: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME=VALUE]...", help="Joint positions, in rad or m."),
    ] = None,
    xyz: Annotated[
        Triple | None, typer.Option(metavar="X Y Z", help="Where the goal frame should be, in m.")
    ] = None,
    rpy: Annotated[
        Triple | None,
        typer.Option(metavar="R P Y", help="Its orientation, in rad. By default it is free."),
    ] = None,
    frame: Annotated[
        str, typer.Option(help="The fixed link that the pose is given in. By default the root.")
    ] = "",
    namespace: Annotated[str, typer.Option(help="The robot's namespace.")] = "",
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for Poise to answer.")] = 10.0,
    as_json: JsonOption = False,
) -> None:
    """Move a running robot to a goal. Ctrl-C cancels it. Exit 1 unless it is reached."""
    prepare()
    if bool(positions) == (xyz is not None) or (positions and (rpy or frame)):
        raise InputError(
            "Give either joint positions, such as joint1=0.5, or --xyz X Y Z with any --rpy and "
            "--frame."
        )
    wanted = _pose_goal(xyz, rpy, frame) if xyz else _joint_goal(positions or [])
    ros_prefix()
    from rich.console import Console

    from poise.ros.interfaces import load_interfaces
    from poise.ros.signals import on_stop
    from poise.ros.status_line import StatusLine

    on_stop(signal.default_int_handler)
    with StatusLine(Console(stderr=as_json)) as display:
        load_interfaces()
        from poise.ros.goal_client import send_goal

        ending = send_goal(wanted, namespace, wait, display.moving)
    if as_json:
        fields = asdict(ending) | {"success": ending.outcome == "reached"}
        unknown = {name: None for name in ("distance", "angle") if math.isnan(fields[name])}
        print(json.dumps(fields | unknown))
    if ending.outcome == "refused":
        raise InputError(f"The goal was refused. {ending.reason}")
    if not as_json:
        gap = f"{1000 * ending.distance:.1f} mm and {ending.angle:.4f} rad from the goal"
        print(f"{ending.outcome.capitalize()}: {ending.reason or gap}.")
    raise typer.Exit(ending.outcome != "reached")


def _joint_goal(positions: list[str]) -> "JointGoal":
    import numpy as np

    from poise.core.messages import JointGoal

    names, values = [], []
    for position in positions:
        name, _, value = position.rpartition("=")
        try:
            values.append(float(value if name else ""))
        except ValueError:
            raise InputError(
                f"'{position}' is not a joint's position. Write NAME=VALUE, such as joint1=0.5."
            ) from None
        names.append(name)
    return JointGoal(tuple(names), np.array(values))


def _pose_goal(xyz: Triple, rpy: Triple | None, frame: str) -> "PoseGoal":
    import numpy as np

    from poise.core.arrays import checked
    from poise.core.messages import PoseGoal

    if rpy is None:
        return PoseGoal(np.array(xyz), None, frame)
    half = checked("--rpy", rpy, (3,)) / 2
    (sr, sp, sy), (cr, cp, cy) = np.sin(half), np.cos(half)
    quaternion = [
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    ]
    return PoseGoal(np.array(xyz), np.array(quaternion), frame)
