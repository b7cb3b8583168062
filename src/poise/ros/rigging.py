"""What a real robot changes for the nodes: further processes, other names, and fewer ways to fail.

A driver's class may have `companions`, a process for each name that outlives the plant, as
"module:function", and `remappings`, for topics whose usual name belongs to the robot.
"""

import logging
import os
import pkgutil
import signal
import stat
from collections.abc import Callable, Mapping

from poise.core.errors import InputError
from poise.loop.wiring import Setup
from poise.tasks.drivers import checked_driver

DISCOVERY = ("localhost", "subnet")
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"

_log = logging.getLogger(__name__)


def companions(setup: Setup) -> Mapping[str, str]:
    return {} if setup.shadow else _of_driver(setup, "companions")


def remappings(setup: Setup) -> Mapping[str, str]:
    return _of_driver(setup, "remappings")


def remaps(setup: Setup) -> list[str]:
    """Return the ROS 2 arguments, without --ros-args, that let a node find the loop's topics."""
    return [word for pair in remappings(setup).items() for word in ("--remap", ":=".join(pair))]


def accompany(
    name: str, setup: Setup, namespace: str, parent: int, on_built: Callable[[], object]
) -> None:
    """Run the driver's companion in this process."""
    pkgutil.resolve_name(companions(setup)[name])(setup.task, namespace, parent, on_built)


def never_block(keeps_robot: bool) -> None:
    """Keep this process running when nobody reads its output, and if need be through Ctrl-Z."""
    if keeps_robot:
        signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    for output in (1, 2):
        if stat.S_ISFIFO(os.fstat(output).st_mode):
            os.set_blocking(output, False)


def set_discovery(named: str | None, hardware: bool) -> str:
    """Set and return the range that the user has `named`. Else a real robot stays on this computer.

    The environment cannot name it: the setup script of an installed ROS 2 sets SUBNET unasked.
    """
    if named is not None:
        if named.lower() not in DISCOVERY:
            raise InputError(f"--discovery: give {' or '.join(DISCOVERY)}, not '{named}'.")
        os.environ[_RANGE] = named.upper()
    elif hardware and (found := os.environ.get(_RANGE)) not in ("LOCALHOST", "OFF"):
        os.environ[_RANGE] = "LOCALHOST"
        _log.warning(
            f"Discovery stays on this computer, although {_RANGE} is {found}. To let other "
            "computers see and arm the robot, give --discovery subnet."
        )
    return os.environ[_RANGE]


def _of_driver(setup: Setup, name: str) -> Mapping[str, str]:
    return getattr(checked_driver(setup.task).kind, name, {}) if setup.hardware else {}
