"""Finds the driver that a task names, and connects it."""

import pkgutil

from poise.core.errors import InputError, unknown_name
from poise.hardware.actuators import ActuatorMap
from poise.hardware.driver import Driver
from poise.hardware.settings import HardwareSettings
from poise.model.tree import Tree

# By name, so that only the driver in use loads its library.
_BUNDLED: dict[str, str] = {}


def driver_class(settings: HardwareSettings) -> type[Driver]:
    name = settings.driver or ""
    if ":" not in name and name not in _BUNDLED:
        raise InputError(f"hardware.driver: {unknown_name('driver', name, _BUNDLED)}")
    return pkgutil.resolve_name(_BUNDLED.get(name, name))


def connect(tree: Tree, settings: HardwareSettings, period: float) -> tuple[Driver, ActuatorMap]:
    """Return the driver, with every motor off, and the map to its shafts."""
    kind = driver_class(settings)
    actuators = ActuatorMap(tree, settings, kind.effort_unit == "current")
    options = kind.Options.model_validate(settings.model_extra)
    return kind(options, actuators.axes, period), actuators
