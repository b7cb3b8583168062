"""`poise learn`: a model or a policy from a bounded amount of robot time."""

import json
import os
import shlex
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from poise.cli.interrupts import interruptible
from poise.cli.options import (
    BackendOption,
    ColumnOption,
    DiscoveryOption,
    JobsOption,
    JsonOption,
    OutOption,
    OverwriteOption,
    SeedOption,
    SetOption,
    TaskArgument,
    check_needs,
    columns_of,
)
from poise.cli.view import ViewAtOption, ViewOption, viewing_lessons
from poise.core.errors import InputError

if TYPE_CHECKING:
    from poise.learning.checkpoint import Checkpoint

_METHODS = "mpc, mpc-no-model, local-lqr, gps, gps-importance, reinforce or pegasus."


def learn(
    task: TaskArgument,
    method: Annotated[str, typer.Option(metavar="M", help=_METHODS)],
    out: OutOption,
    budget: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="The most robot time to use. A model takes none."),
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
    policy: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="gaussian (the default), logistic or softmax."),
    ] = None,
    plain: Annotated[
        bool, typer.Option("--plain", help="REINFORCE without a baseline and the reward to go.")
    ] = False,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    seeds: Annotated[
        int | None,
        typer.Option(min=1, max=1000, help="Run this many seeds from --seed on, in subfolders."),
    ] = None,
    jobs: JobsOption = None,
    backend: BackendOption = None,
    device: Annotated[str | None, typer.Option(help="Where torch trains, such as cuda.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last round in --out.")
    ] = False,
    ros: Annotated[
        bool, typer.Option("--ros", help="Start the loop as ROS 2 nodes, and learn in real time.")
    ] = False,
    attach: Annotated[
        bool, typer.Option("--attach", help="Learn on the nodes of `poise up --learning`.")
    ] = False,
    hardware: Annotated[
        bool,
        typer.Option("--hardware", help="Learn on the real robot once it is armed, or for it."),
    ] = False,
    namespace: Annotated[str, typer.Option(help="Of the nodes, if there are any.")] = "",
    discovery: DiscoveryOption = None,
    view: ViewOption = False,
    view_at: ViewAtOption = None,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Learn by acting on the simulated or real robot. Run the result with --learned."""
    # As in each worker: the number of threads decides the order of a sum.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    given: dict[str, Any] = {
        "teacher": teacher,
        "learned": learned,
        "demos": tuple(demos) if demos else None,
        "columns": columns_of(column) if column else None,
        "device": device,
        "policy": policy,
        "plain": plain or None,
    }
    given = {name: value for name, value in given.items() if value is not None}
    with interruptible() as stops, ExitStack() as stack:
        from poise.cli.progress import follow
        from poise.cli.remote import capped, check_method, conclude, remote_robot, summary
        from poise.learning.folder import RunFolder
        from poise.learning.learner import Options
        from poise.learning.methods import check_budget, chosen
        from poise.learning.runs import Runs
        from poise.learning.workers import Workers

        began, options = time.monotonic(), Options(**given)
        parallel = (jobs or 1) > 1 or backend is not None
        moves = hardware and not chosen(method, options, ["arena"]).on_model
        ros, arena = ros or attach or moves, None
        if ros and (parallel or seeds):
            raise InputError("Over ROS 2 there is one robot. Leave out --seeds, --jobs, --backend.")
        check_needs("--ros, --attach or --hardware", ros, namespace=namespace, discovery=discovery)
        changes = capped(task, overrides or ()) if hardware else overrides or ()
        implied = ["arena"] * ros + ["workers"] * (parallel and not seeds)
        used = chosen(method, options, [*given, *implied])
        if ros:
            check_method(method, used)
        if budget is None and not used.on_model:
            raise InputError("--budget: give the most robot time to use, in seconds.")
        check_budget(budget := budget or 0.0)
        if learned is not None and os.path.realpath(learned) == os.path.realpath(out):
            raise InputError("--out is the folder of --learned, whose model would be lost.")
        folder = RunFolder(out, several=bool(seeds), overwrite=overwrite, resume=resume)
        shown = task, overrides or (), seed, folder.place(seed), namespace if ros else None
        stack.enter_context(viewing_lessons(view, view_at, *shown))
        workers = None
        if parallel or seeds:
            workers = stack.enter_context(Workers(jobs, backend == "ray", most=seeds))
        options = options if seeds else replace(options, workers=workers)
        if ros:
            robot = remote_robot(
                task,
                changes,
                learned,
                seed,
                namespace,
                stops,
                attach=attach,
                hardware=hardware,
                discovery=discovery,
            )
            options = replace(options, arena=(arena := stack.enter_context(robot)))
        numbers = range(seed, seed + (seeds or 1))
        runs = Runs(method, task, changes, options, budget, numbers, folder)
        follow(runs, workers if seeds else None, stops)
        extra = conclude(arena, runs.latest[seed].result) if arena else {}
    reports = [_report(run, folder.place(run.seed)) for run in runs.latest.values()]
    found = all(report["learned"] for report in reports)
    if as_json:
        spent = sum(report["robot_seconds"] for report in reports)
        totals = {"learned": found, "robot_seconds": spent, "runs": reports}
        first = {"method": method, "computing_seconds": time.monotonic() - began}
        print(json.dumps(first | (totals if seeds else reports[0]) | extra))
    else:
        trial = ["poise", *(["up", task, "--hardware"] if hardware else ["eval", task])]
        trial += [word for override in overrides or () for word in ("--set", override)]
        print("\n".join([*summary(extra), *(_sentence(each, extra, trial) for each in reports)]))
    raise typer.Exit(not found or bool(extra.get("stopped")))


def _report(run: "Checkpoint", place: Path) -> dict[str, Any]:
    totals = {"learned": run.result is not None, "robot_seconds": run.robot_seconds}
    return {"seed": run.seed, "out": str(place), **totals, "rounds": run.curve()}


def _sentence(report: dict[str, Any], extra: dict[str, Any], trial: list[str]) -> str:
    out, spent = shlex.quote(report["out"]), f"{report['robot_seconds']:g} s of robot time"
    if report["learned"]:
        return f"Learned from {spent}. Try it: {shlex.join(trial)} --learned {out}"
    mend = "" if extra.get("stopped") else " Raise --budget."
    return f"Nothing was learned from {spent}, so {out} holds no result.{mend}"
