"""`poise export`: a learned policy as ONNX."""

import json
from pathlib import Path
from typing import Annotated

import typer

from poise.cli.options import JsonOption, OverwriteOption, SeedOption, SetOption, TaskArgument
from poise.core.errors import InputError, located, require


def export(
    learned: Annotated[Path, typer.Argument(metavar="DIR", help="What `poise learn` left.")],
    task: TaskArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new .onnx file.")],
    overrides: SetOption = None,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write a learned policy as ONNX: from position, velocity and goal to the effort."""
    require("onnx", "onnx")
    from poise.control.goals import Goals
    from poise.core.folders import check_out_file
    from poise.policies.checks import check_policy
    from poise.policies.export import about, to_onnx
    from poise.tasks.task import load_task

    if out.suffix.lower() != ".onnx":
        raise InputError(f"--out: {out} does not end in .onnx. Give a name that does.")
    check_out_file(out, overwrite)
    loaded = load_task(task, overrides or (), learned)
    if (policy := loaded.policy) is None:
        raise InputError(f"{learned} holds a model, and no policy. Learn one, such as with gps.")
    with located(f"{learned}: the policy"):
        check_policy(policy, loaded.robot, loaded.frame, 1 / loaded.rate)
    problem = loaded.running_problem
    goal = Goals(problem).positions(loaded.draw_goal(seed), loaded.start)
    metadata = about(policy, problem.robot, goal)
    content, draft = to_onnx(policy, problem.robot, metadata), out.with_name(f"{out.name}.draft")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(out)
    except OSError as error:
        raise InputError(f"--out: {out} cannot be written ({error.strerror}).") from None
    if as_json:
        print(json.dumps({"out": str(out), **metadata}))
        return
    print(f"Wrote {out}. Call it every {policy.dt:g} s, and clip its effort: it has no guard.")
    if policy.explores:
        print("In Poise this policy adds noise to search for its goal. The file gives the mean.")
