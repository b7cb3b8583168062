"""`poise replay`: a recording through the components again."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from poise.cli.options import ControllerChoice, JsonOption, SetOption
from poise.cli.view import ViewAtOption, ViewOption

if TYPE_CHECKING:
    from poise.core.messages import Message
    from poise.loop.wiring import Setup
    from poise.recording.differences import Differences


def replay(
    recording: Annotated[
        Path, typer.Argument(metavar="RECORDING", help="A folder that --record made.")
    ],
    overrides: SetOption = None,
    controller: Annotated[
        ControllerChoice | None, typer.Option(help="Use this one, and not the recorded one.")
    ] = None,
    run_python: Annotated[
        bool, typer.Option("--run-python", help="Run the Python cost terms in the recording.")
    ] = False,
    view: ViewOption = False,
    view_at: ViewAtOption = None,
    as_json: JsonOption = False,
) -> None:
    """Feed a recording through estimator, planner and policy, and report the differences."""
    from poise.recording import replay as replaying

    def show(setup: "Setup") -> Callable[["Message"], None]:
        from poise.viewer.piped import spectating

        return stack.enter_context(spectating(setup, view_at, "look")).see

    with ExitStack() as stack:
        report = replaying.replay(
            recording,
            overrides or (),
            controller.value if controller else None,
            run_python,
            show if view or view_at else None,
        )
    if as_json:
        print(json.dumps({"identical": report.identical, **asdict(report)}))
        return
    print(f"Replayed {report.seconds:.2f} s of {report.task} ({report.runner}).")
    for name in ("estimates", "plans", "commands"):
        print(f"{name.capitalize()}: {_as_sentence(getattr(report, name), report.start)}")
    for note in report.notes:
        print(note)


def _as_sentence(found: "Differences", start: float) -> str:
    if found.none:
        return f"all {found.recorded} are identical."
    text = f"{found.identical} of {found.compared} are identical."
    if found.first_difference is not None:
        sizes = ", ".join(f"{size:.3g} in {name}" for name, size in found.largest.items())
        text += f" They differ from {found.first_difference - start:.3f} s on, by up to {sizes}."
    lost, new = found.recorded - found.compared, found.replayed - found.compared
    if lost or new:
        text += f" Without a partner: {lost} recorded, {new} replayed."
    return text
