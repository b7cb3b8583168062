"""`poise arm`, `disarm`, `stop`, `reset` and `home`: the services of a running plant."""

import json
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from poise.cli.options import JsonOption
from poise.ros.environment import prepare, ros_prefix


def _command(service: str, data: bool | None, summary: str) -> Callable[..., None]:
    def command(
        namespace: Annotated[str, typer.Option(help="The robot's namespace.")] = "",
        wait: Annotated[
            float, typer.Option(min=0, help="Seconds to wait for Poise to appear.")
        ] = 10.0,
        as_json: JsonOption = False,
    ) -> None:
        prepare()
        ros_prefix()
        from poise.ros.service_client import call

        success, message = call(service, data, namespace, wait)
        if as_json:
            print(json.dumps({"success": success, "message": message}))
        else:
            print(message, file=sys.stdout if success else sys.stderr)
        raise typer.Exit(not success)

    command.__doc__ = f"{summary} Exit 1 if that is refused."
    return command


SERVICES = {
    "arm": _command("arm", True, "Let a real robot move, once it has passed the checks."),
    "disarm": _command("arm", False, "Bring a real robot to rest, and switch its motors off."),
    "stop": _command("stop", None, "Latch a running robot's safe action."),
    "reset": _command("reset", None, "Release the guard's latch."),
    "home": _command("home", None, "Say that the joints with incremental encoders are at home."),
}
