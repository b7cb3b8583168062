"""`poise check`: how Poise has understood a task, and what is wrong with it or its rig."""

import gc
import json
import os
import signal
from typing import TYPE_CHECKING, Annotated

import typer

from poise.cli.options import (
    DiscoveryOption,
    JsonOption,
    SeedOption,
    SetOption,
    TaskArgument,
    check_needs,
)

if TYPE_CHECKING:
    from poise.commissioning.examination import Report
    from poise.tasks.task import Task


def check(
    task: TaskArgument,
    hardware: Annotated[
        bool,
        typer.Option("--hardware", help="Examine the real robot too. It asks before each motion."),
    ] = False,
    namespace: Annotated[str, typer.Option(help="Of a robot that is reached over ROS 2.")] = "",
    discovery: DiscoveryOption = None,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Say how a task was understood, and what is wrong with it. Exit 1 if anything is."""
    from poise.advice.examination import examine
    from poise.advice.summary import as_fields, as_lines
    from poise.tasks.task import load_task

    check_needs("--hardware", hardware, namespace=namespace, discovery=discovery)
    loaded = load_task(task, overrides or ())
    findings, fields, lines, stops = examine(loaded, seed), {}, [], list[int]()
    if hardware:
        from poise.commissioning import summary

        report, stops = _examine_rig(loaded, namespace, discovery)
        findings += report.findings
        fields, lines = {"hardware": summary.as_fields(report)}, list(summary.as_lines(report))
    if as_json:
        print(json.dumps(as_fields(loaded, seed, findings) | fields))
    else:
        print("\n".join([*as_lines(loaded, findings), *lines]))
    raise typer.Exit(128 + stops[0] if stops else bool(findings))


def _examine_rig(task: "Task", namespace: str, discovery: str | None) -> tuple["Report", list[int]]:
    """Return the report, and the signals that cut it short."""
    from poise.cli.prompts import Prompts, WallPace
    from poise.commissioning.examination import examine_rig
    from poise.ros.control.beside import watchdog_beside
    from poise.ros.environment import prepare
    from poise.ros.rigging import set_discovery
    from poise.ros.signals import stop_requests
    from poise.tasks.on_hardware import on_hardware

    task = on_hardware(task)
    prepare()
    set_discovery(discovery, hardware=True)
    # A full collection of the libraries' objects would take longer than a watchdog waits.
    gc.freeze()
    with watchdog_beside(task, namespace) as watchdog, stop_requests() as stops:

        def dismiss() -> None:
            # Its safe action goes by the map, which may be wrong. The check's last effort does not.
            if watchdog is not None:
                os.kill(watchdog, signal.SIGKILL)

        return examine_rig(task, WallPace(), Prompts(stops), dismiss), stops
