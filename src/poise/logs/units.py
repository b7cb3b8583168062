"""The unit that a column's name may end with, as in `time [ms]` or `elbow/position (deg)`."""

import math
import re

from poise.core.errors import InputError
from poise.core.settings import SensorSettings
from poise.model.robot import Robot

_SUFFIX = re.compile(r"(.*?)\s*(?:\[([^\[\]]*)\]|\(([^()]*)\))", re.DOTALL)
SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
_DEGREE, _TURN = math.pi / 180, 2 * math.pi
_ANGLES = {"rad": 1.0, "radians": 1.0, "deg": _DEGREE, "degrees": _DEGREE, "°": _DEGREE}
_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}
_AMPERES = {"A": 1.0, "mA": 1e-3}


def split_unit(name: str) -> tuple[str, str]:
    """Return a column's name without its unit, and the unit, which may be empty."""
    match = _SUFFIX.fullmatch(name)
    return (match[1], (match[2] or match[3] or "").strip()) if match else (name, "")


def to_si(key: str, name: str, robot: Robot, sensors: SensorSettings) -> float:
    """Return the factor that turns the column `name`, which holds `key`, into SI units."""
    joint, _, quantity = key.rpartition("/")
    prismatic = joint and robot.prismatic[robot.joint_names.index(joint)]
    unit, effort_scale = split_unit(name)[1], sensors.effort_scale
    if not unit or unit.isdigit():
        return (effort_scale or 1.0) if quantity == "effort" else 1.0
    distances = _LENGTHS if prismatic else {**_ANGLES, "rev": _TURN}
    speeds = {f"{distance}/s": factor for distance, factor in distances.items()}
    currents = {current: factor * (effort_scale or 0.0) for current, factor in _AMPERES.items()}
    factors = {
        "time": SECONDS,
        "position": distances,
        "velocity": speeds if prismatic else {**speeds, "rpm": _TURN / 60},
        "effort": {**({"N": 1.0} if prismatic else {"Nm": 1.0, "mNm": 1e-3}), **currents},
    }[quantity]
    spelt = re.sub(r"[\s·⋅*.-]", "", unit).casefold()
    factor = next((factors[known] for known in factors if known.casefold() == spelt), None)
    if factor is None:
        raise InputError(
            f"the column '{name}' is in '{unit}', which is not a unit of this {quantity}. "
            f"Choose from: {', '.join(factors)}."
        )
    if not factor:
        raise InputError(
            f"the column '{name}' is a current. Give the effort for each ampere with "
            "--set sensors.effort_scale=NUMBER."
        )
    return factor
