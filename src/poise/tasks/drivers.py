"""Checks a task's `hardware` block against its driver, and connects that."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import ValidationError, create_model

from poise.core.errors import InputError, located
from poise.core.settings import Settings
from poise.hardware.actuators import ActuatorMap
from poise.hardware.driver import Devices, Driver
from poise.hardware.registry import BUNDLED, find_driver
from poise.hardware.settings import HardwareSettings
from poise.model.settings import check_names
from poise.model.tree import Tree
from poise.tasks.faults import explain, refuse_booleans_as_numbers
from poise.tasks.schema import TaskSettings

if TYPE_CHECKING:
    from poise.tasks.task import Task


class CheckedDriver(NamedTuple):
    kind: type[Driver]
    options: Any
    actuators: ActuatorMap


def check_hardware(settings: TaskSettings, tree: Tree, folder: Path) -> None:
    """Raise `InputError` for whatever can be found wrong without running a user's driver."""
    if settings.emulator:
        with located("emulator.actuators"):
            check_names("joint", settings.emulator.actuators, [j.name for j in tree.moving])
    if (hardware := settings.hardware) is None:
        return
    if hardware.driver in BUNDLED:
        _checked(hardware, tree, folder)
        return
    if hardware.driver is None:
        _options(Settings, hardware, folder)
    ActuatorMap(tree, hardware, in_amperes=False)


def checked_driver(task: "Task") -> CheckedDriver:
    """Return the task's driver, its options and the actuator map. Nothing is opened."""
    with located(task.path):
        hardware = task.settings.hardware
        if hardware is None or hardware.driver is None:
            raise InputError(
                f"hardware.driver: is required. Give one of {', '.join(BUNDLED)} or your own, "
                "with hardware.adds_gravity and hardware.safe_action."
            )
        return _checked(hardware, task.robot.tree, task.folder)


def connect(task: "Task", period: float, **more: Any) -> tuple[Driver, ActuatorMap]:
    """Return the driver, with every motor off, and the map to its shafts.

    `period` is the time between reads. `more` goes to the driver, such as a `clock`.
    """
    kind, options, actuators = checked_driver(task)
    with located(task.path):
        try:
            driver = kind(options, actuators.axes, period, **more)
        except OSError as error:
            raise InputError(f"hardware: the driver cannot connect: {error}") from None
    if hasattr(driver, "share"):
        driver.share(actuators)
    return driver, actuators


def anchored_keys(task: "Task") -> dict[str, Any]:
    """Return the keys of `hardware` that are paths from the task's folder, as absolute ones."""
    hardware, folder = task.settings.hardware, task.folder.resolve()
    if hardware is None or hardware.driver is None:
        return {}
    keys = {"driver": str(folder / hardware.driver)} if ".py:" in hardware.driver else {}
    # A driver may be installed only on the robot's computer.
    with suppress(InputError):
        model = find_driver(hardware.driver, folder).Options
        here, elsewhere = (
            _options(model, hardware, start).model_dump(mode="json")
            for start in (folder, folder / "elsewhere")
        )
        keys |= {key: value for key, value in here.items() if value != elsewhere[key]}
    return keys


def anchored(task: "Task") -> dict[str, Any]:
    """Return the `hardware` keys that start from the task's folder, as they hold from anywhere."""
    hardware, folder = task.settings.hardware, task.folder.resolve()
    if hardware is None or hardware.driver is None:
        return {}
    source = hardware.driver.rpartition(":")[0]
    keys = {"driver": str(folder / hardware.driver)} if source.endswith(".py") else {}
    # A log can be fitted on a computer that lacks the driver.
    with suppress(InputError):
        model = find_driver(hardware.driver, folder).Options
        here, there = (
            _options(model, hardware, start).model_dump(mode="json", by_alias=True)
            for start in (folder, folder / "elsewhere")
        )
        keys |= {key: value for key, value in here.items() if value != there[key]}
    return keys


def _checked(hardware: HardwareSettings, tree: Tree, folder: Path) -> CheckedDriver:
    with located("hardware.driver"):
        kind = find_driver(hardware.driver or "", folder)
    options = _options(kind.Options, hardware, folder)
    devices = getattr(kind, "devices", Devices())
    return CheckedDriver(
        kind, options, ActuatorMap(tree, hardware, kind.effort_unit == "current", devices)
    )


def _options(model: type[Settings], hardware: HardwareSettings, folder: Path) -> Settings:
    written = hardware.model_extra or {}
    try:
        options = model.model_validate(written, context={"folder": folder})
    except ValidationError as error:
        # A misspelt key may be one of the block's own.
        own: dict[str, Any] = dict.fromkeys(HardwareSettings.model_fields, (Any, None))
        message = explain(error, create_model("Block", __base__=model, **own))
        keyed = any(found["loc"] for found in error.errors())
        raise InputError(f"hardware{'.' if keyed else ': '}{message}") from None
    refuse_booleans_as_numbers(written, options, ("hardware",))
    return options
