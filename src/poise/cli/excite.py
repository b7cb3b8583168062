"""`poise excite`: a simulated motion that makes a good log for `poise fit`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from poise.cli.options import JsonOption, OverwriteOption, SeedOption, SetOption, TaskArgument
from poise.core.errors import InputError

_SHORTEST, _LONGEST, _WIDEST = 2, 600, 3


def excite(
    task: TaskArgument,
    out: Annotated[Path, typer.Option(metavar="LOG.csv", help="A new file for the log.")],
    duration: Annotated[float, typer.Option(metavar="S", help="Seconds of motion.")] = 30.0,
    span: Annotated[
        float, typer.Option(metavar="RAD", help="How far a joint may turn from the start.")
    ] = 0.7,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Move the simulated robot inside its limits, and log that. Exit 1 if the guard trips."""
    import numpy as np

    from poise.core.folders import check_out_file
    from poise.excitation.motion import excitation
    from poise.excitation.simulated import simulate
    from poise.logs.writing import write_log
    from poise.loop.lockstep import Lockstep
    from poise.ros.signals import stop_requests
    from poise.tasks.task import load_task

    if not _SHORTEST <= duration <= _LONGEST:
        raise InputError(f"--duration: give from {_SHORTEST} to {_LONGEST} seconds.")
    if not 0.01 <= span <= _WIDEST:
        raise InputError(f"--span: give from 0.01 to {_WIDEST} radians.")
    check_out_file(out, overwrite)
    loaded = load_task(task, overrides or ())
    motion, robot = excitation(loaded, duration, span, seed), loaded.robot
    with Lockstep(motion.setup, motion.parts) as loop, stop_requests() as stop:
        log, fault = simulate(motion, loop, lambda: bool(stop))
    report = {"task": loaded.name, "seed": seed, "success": not fault, "reason": fault}
    lines = [f"It failed: {fault}."] if fault else []
    if log is not None:
        check_out_file(out, overwrite)
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            write_log(out, log, robot, loaded.settings.sensors)
        except OSError as error:
            raise InputError(f"--out: {out} cannot be written ({error}). Give another.") from None
        ends = np.c_[log.positions.min(axis=0), log.positions.max(axis=0)].tolist()
        ranges = dict(zip(robot.joint_names, ends, strict=True))
        report |= {"out": str(out), "robot_seconds": log.duration, "positions": ranges}
        lines += [f"{name} went from {a:.3g} to {b:.3g}." for name, (a, b) in ranges.items()]
        lines.append(f"Wrote {log.duration:.1f} s of motion to {out}.")
    print(json.dumps(report) if as_json else "\n".join(lines))
    raise typer.Exit(128 + stop[0] if stop else bool(fault))
