"""Finds the driver that a task names."""

import sys
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from poise.core.errors import InputError, unknown_name
from poise.core.settings import Settings
from poise.hardware.driver import Driver

GROUP = "poise.drivers"
# These modules are light, so that every task that names one can have its keys checked.
BUNDLED = {
    "ros2_control": "poise.ros.control.driver:Ros2Control",
    "dynamixel": "poise.hardware.dynamixel.driver:Dynamixel",
    "odrive": "poise.hardware.odrive.driver:ODrive",
}
_METHODS = ("read", "enable", "write", "disable", "close")


def find_driver(name: str, folder: Path) -> type[Driver]:
    """Return the class for a bundled or installed name, module:Class or file.py:Class."""
    reference = name if ":" in name else BUNDLED.get(name) or _installed(name)
    kind = find_class(reference, folder)
    if missing := _missing(kind):
        raise InputError(f"{reference} is not a driver. Give it {', '.join(missing)}.")
    return kind


def find_class(reference: str, folder: Path) -> Any:
    """Return the class at module:Class, or at file.py:Class from `folder`."""
    source, _, attribute = reference.rpartition(":")
    if source.endswith(".py") and not (folder / source).is_file():
        raise InputError(f"'{reference}' names no file in {folder}. Write file.py:Class.")
    try:
        module = _run(folder / source) if source.endswith(".py") else import_module(source)
    except Exception as error:
        raise InputError(f"{source} failed: {type(error).__name__}: {error}") from None
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    if attribute not in classes:
        raise InputError(f"{source}: {unknown_name('class', attribute, classes)}")
    return classes[attribute]


def _run(path: Path) -> ModuleType:
    # It must stay in sys.modules, where pydantic looks for the names in its annotations.
    name = f"{GROUP} at {path.resolve()}"
    sys.modules[name] = module = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _installed(name: str) -> str:
    installed = {point.name: point for point in entry_points(group=GROUP)}
    if name not in installed:
        known = unknown_name("driver", name, [*BUNDLED, *installed])
        raise InputError(f"{known} Or write module:Class, or file.py:Class.")
    return f"{installed[name].module}:{installed[name].attr}"


def _missing(kind: Any) -> list[str]:
    missing = [f"{method}()" for method in _METHODS if not callable(getattr(kind, method, None))]
    options = getattr(kind, "Options", None)
    if not (isinstance(options, type) and issubclass(options, Settings)):
        missing.append("Options (a subclass of poise.hardware.Settings)")
    if getattr(kind, "effort_unit", None) not in ("torque", "current"):
        missing.append("effort_unit ('torque' or 'current')")
    return missing
