"""`poise workspace`: builds the ROS 2 packages."""

import shlex
import signal
from pathlib import Path
from typing import Annotated

import typer


def workspace(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where build/, install/ and log/ go.")
    ],
) -> None:
    """Build the colcon workspace. Afterwards, source DIR/install/setup.bash."""
    from rich.console import Console

    from poise.ros.signals import on_stop
    from poise.ros.workspace import build_workspace

    on_stop(signal.default_int_handler)
    with Console(stderr=True).status("Building poise_interfaces and poise_bringup"):
        install = build_workspace(folder)
    print(f"Built. To use it: source {shlex.quote(str(install / 'setup.bash'))}")
