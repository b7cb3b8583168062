"""Whether a servo can do what its joint needs."""

import math
import struct

from poise.core.errors import InputError
from poise.hardware.driver import Axis
from poise.hardware.dynamixel.table import MODELS, Model


def model_of(name: str, ping: bytes, driven: bool) -> Model:
    """Return the model that gave this answer to a ping, or raise `InputError` if it won't serve."""
    number, firmware = struct.unpack("<HB", ping)
    model = MODELS.get(number)
    if model is None or (driven and model.amperes is None):
        able = dict.fromkeys(each.name[:5] for each in MODELS.values() if each.amperes)
        problem = (
            f"is an {model.name}, which has no current mode"
            if model
            else f"has model number {number}, for which Poise knows no current mode"
        )
        raise InputError(f"{name} {problem}. Use one of: {', '.join(able)}.")
    if driven and firmware < model.firmware:
        raise InputError(
            f"{name} has firmware {firmware}, which has no bus watchdog. Update it to "
            f"{model.firmware} or later with DYNAMIXEL Wizard."
        )
    return model


def check_current_limit(name: str, axis: Axis, allowed: int, amperes: float) -> int:
    """Return the greatest goal to send. A servo that cannot give the joint's limit is refused.

    The planner would count on efforts that never came, and so would the check of the pose.
    """
    needed = axis.effort_limit / amperes
    if math.isfinite(needed) and needed > allowed + 1:
        raise InputError(
            f"{name} gives at most {allowed * amperes:.3g} A, and the joint's effort limit takes "
            f"{axis.effort_limit:.3g} A. Lower robot.effort_limit to "
            f"{math.floor(100 * allowed / needed)}% of what it is, or raise the servo's limit."
        )
    return math.floor(min(needed, allowed))
