"""How the examination names amounts and directions, and writes a joint's line for the task."""

import math

import numpy as np

from poise.core.arrays import Array
from poise.hardware.settings import ActuatorSettings
from poise.model.tree import Joint
from poise.tasks.task import Task


def users_unit(joint: Joint) -> tuple[str, float]:
    """Return the unit that a person measures the joint in, and its size."""
    return ("metres", 1.0) if joint.kind == "prismatic" else ("degrees", math.pi / 180)


def amount(joint: Joint, value: float) -> str:
    if joint.kind == "prismatic":
        return f"{round(value, 3) + 0.0:g} m"
    return f"{round(math.degrees(value), 1) + 0.0:g}°"


def positive_way(task: Task, j: int, pose: Array) -> str:
    joint = task.robot.tree.moving[j]
    axis = task.robot.frame_pose(pose, joint.child)[:3, :3] @ joint.axis
    i = int(np.abs(axis).argmax())
    way = f"{'+' if axis[i] > 0 else '-'}{'xyz'[i]} of '{task.robot.tree.root}'"
    return f"towards {way}" if joint.kind == "prismatic" else f"anticlockwise, seen from {way}"


def actuator_of(task: Task, j: int) -> ActuatorSettings:
    actuators = task.settings.hardware.actuators if task.settings.hardware else {}
    return actuators.get(task.robot.joint_names[j], ActuatorSettings())


def line(task: Task, j: int, factor: float = 1.0, shift: float = 0.0, force: float = 1.0) -> str:
    """Return the joint's entry in `hardware.actuators`, mended.

    The joint goes `factor` times as far as it reads, `shift` is added to its offset, and its motor
    is `force` times as strong as declared.
    """
    told = actuator_of(task, j)
    keys = told.model_dump(exclude_unset=True, exclude_none=True)
    if factor < 0:
        keys["sign"] = -told.sign
    if abs(factor) != 1 and told.radius and told.gear == 1:
        keys["radius"] = float(f"{told.radius * abs(factor):.3g}")
    elif abs(factor) != 1:
        keys["gear"] = float(f"{told.gear / abs(factor):.3g}")
    if shift:
        key = "offset" if told.home is None else "home"
        keys[key] = round(getattr(told, key) + shift, 3) + 0.0
    if force != 1:
        keys["torque_constant"] = float(f"{(told.torque_constant or 1.0) * force:.3g}")
    entry = ", ".join(f"{key}: {value}" for key, value in keys.items())
    return f"{task.robot.joint_names[j]}: {{{entry}}}"
