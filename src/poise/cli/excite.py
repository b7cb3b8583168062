"""`poise excite`: a motion that makes a good log for `poise fit`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from poise.cli.options import (
    DiscoveryOption,
    JsonOption,
    OverwriteOption,
    SeedOption,
    SetOption,
    TaskArgument,
    check_needs,
)
from poise.core.errors import InputError
from poise.core.folders import check_out_file
from poise.ros.environment import prepare, ros_prefix

if TYPE_CHECKING:
    from poise.excitation.conductor import Outcome
    from poise.fitting.log import Log
    from poise.tasks.task import Task

_SHORTEST, _LONGEST, _WIDEST = 2, 600, 3


def excite(
    task: TaskArgument,
    out: Annotated[Path, typer.Option(metavar="LOG.csv", help="A new file for the log.")],
    duration: Annotated[float, typer.Option(metavar="S", help="Seconds of motion.")] = 30.0,
    span: Annotated[
        float, typer.Option(metavar="RAD", help="How far a joint may turn from the start.")
    ] = 0.7,
    hardware: Annotated[
        bool, typer.Option("--hardware", help="Move the real robot, once it is armed.")
    ] = False,
    namespace: Annotated[str, typer.Option(help="Of the nodes, with --hardware.")] = "",
    discovery: DiscoveryOption = None,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Move the simulated or real robot inside its limits, and log that. Exit 1 on a trip."""
    if hardware:
        prepare()
        ros_prefix()
    from poise.excitation.conductor import simulate
    from poise.excitation.motion import excitation
    from poise.loop.lockstep import Lockstep
    from poise.ros.signals import stop_requests
    from poise.tasks.task import load_task

    if not _SHORTEST <= duration <= _LONGEST:
        raise InputError(f"--duration: give from {_SHORTEST} to {_LONGEST} seconds.")
    if not 0.01 <= span <= _WIDEST:
        raise InputError(f"--span: give from 0.01 to {_WIDEST} radians.")
    check_needs("--hardware", hardware, namespace=namespace, discovery=discovery)
    check_out_file(out, overwrite)
    loaded, faults = load_task(task, overrides or ()), []
    motion = excitation(loaded, duration, span, seed, hardware)

    def keep(outcome: "Outcome") -> None:
        faults.append(fault := outcome.fault)
        report = {"task": loaded.name, "seed": seed, "success": not fault, "reason": fault}
        fields, lines = _write(outcome.log, loaded, out, overwrite) if outcome.log else ({}, [])
        lines = [f"It failed: {fault}."] * bool(fault) + lines
        print(json.dumps(report | fields) if as_json else "\n".join(lines), flush=True)

    if hardware:
        from poise.ros.exciting import excite_rig
        from poise.ros.rigging import set_discovery

        set_discovery(discovery, hardware)
        stop = excite_rig(motion, namespace, keep)
    else:
        with Lockstep(motion.setup, motion.parts) as loop, stop_requests() as stop:
            keep(simulate(motion, loop, lambda: bool(stop)))
    raise typer.Exit(128 + stop[0] if stop else any(faults))


def _write(
    log: "Log", task: "Task", out: Path, overwrite: bool
) -> tuple[dict[str, Any], list[str]]:
    """Return the fields and the lines that report the file."""
    from poise.logs.writing import write_log

    check_out_file(out, overwrite)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_log(out, log, task.robot, task.settings.sensors)
    except OSError as error:
        raise InputError(f"--out: {out} cannot be written ({error}). Give another.") from None
    columns = zip(task.robot.joint_names, log.positions.T.tolist(), strict=True)
    ranges = {name: [min(column), max(column)] for name, column in columns}
    lines = [f"{name} went from {a:.3g} to {b:.3g}." for name, (a, b) in ranges.items()]
    lines.append(f"Wrote {log.duration:.1f} s of motion to {out}.")
    return {"out": str(out), "robot_seconds": log.duration, "positions": ranges}, lines
