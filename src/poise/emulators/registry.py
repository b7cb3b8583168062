"""Finds the emulator for a task's driver."""

import pkgutil
from collections.abc import Callable

from poise.core.errors import InputError, located
from poise.emulators.emulator import Emulator
from poise.emulators.log import Sample
from poise.tasks.drivers import checked_driver
from poise.tasks.task import Task

# By name, so that only the one in use loads its library.
_BUNDLED = {
    "ros2_control": "poise.ros.control.emulator:Ros2ControlEmulator",
    "dynamixel": "poise.emulators.dynamixel:DynamixelEmulator",
    "odrive": "poise.emulators.odrive:ODriveEmulator",
}


def emulator_for(
    task: Task, seed: int = 0, log: Callable[[Sample], object] | None = None
) -> Emulator:
    """Return the emulator that the task's driver would find. A user's names it as `Emulator`."""
    name = (task.settings.hardware and task.settings.hardware.driver) or ""
    own = getattr(checked_driver(task).kind, "Emulator", None)
    with located(task.path):
        if own is None and name not in _BUNDLED:
            raise InputError(
                f"hardware.driver: '{name}' has no emulator. Give its class an Emulator, or "
                f"choose from: {', '.join(_BUNDLED)}."
            )
        return (own or pkgutil.resolve_name(_BUNDLED[name]))(task, seed, log)
