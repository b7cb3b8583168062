"""Finds the emulator for a task's driver."""

from collections.abc import Callable
from pathlib import Path

from poise.core.errors import InputError, located
from poise.emulators.emulator import Emulator
from poise.emulators.log import Sample
from poise.hardware.registry import find_class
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
    """Return the emulator that the task's driver would find.

    A user's driver names its own as `emulator`: module:Class, or file.py:Class beside itself.
    """
    name = (task.settings.hardware and task.settings.hardware.driver) or ""
    reference = getattr(checked_driver(task).kind, "emulator", _BUNDLED.get(name))
    with located(task.path):
        with located("hardware.driver"):
            if not isinstance(reference, str):
                raise InputError(
                    f"'{name}' has no emulator. Name one in its class, as emulator = "
                    "'file.py:Class'. Without one, `poise conform` needs --hardware."
                )
            kind = find_class(reference, task.folder / Path(name.rpartition(":")[0]).parent)
        return kind(task, seed, log)
