"""A task as it runs on its real robot."""

import numpy as np

from poise.control.swing import Swing
from poise.core.errors import located
from poise.model.envelope import random_positions
from poise.model.settings import per_joint
from poise.tasks.drivers import checked_driver
from poise.tasks.task import Task

FIRST_CAP = 0.6
"""`guard.cap` on hardware, until the task sets it."""
BEARING = 0.03
"""The share of its limit from which a joint bears weight."""
_POSES = 64
# With a beat of the plant, this keeps the safe action within 0.1 s of the last sound message.
_TIMEOUT = 0.08
_LIFETIME = 0.4
# In units of a large move. A swing's next plan may take quite another way.
_REACH_ERROR, _SWING_ERROR, _DEVIATIONS = 0.2, 0.35, 6.0


def on_hardware(task: Task) -> Task:
    """Return `task` with the stricter defaults for hardware, and with its `hardware` block's word
    on gravity and the safe action in `simulator` and `guard`. Doing so twice changes nothing.
    """
    settings, hardware, guard = task.settings, task.settings.hardware, task.settings.guard
    checked_driver(task)
    assert hardware is not None
    derived, period, names = task.derived, 1 / task.rate, task.robot.joint_names
    share = _SWING_ERROR if isinstance(derived.strategy, Swing) else _REACH_ERROR
    error = share * derived.envelope.unit + _DEVIATIONS * settings.sensors.position_noise
    if guard.tracking_error is not None:
        with located(f"{task.path}: guard.tracking_error"):
            error = per_joint(guard.tracking_error, names, error)
    lifetime = min(derived.lifetime, max(_LIFETIME, 2 * derived.dt, 2 * period))
    changes = {
        "simulator": {"adds_gravity": hardware.adds_gravity},
        "planner": {"lifetime": settings.planner.lifetime or lifetime},
        "guard": {
            "safe_action": hardware.safe_action,
            "cap": guard.cap or FIRST_CAP,
            "timeout": guard.timeout or float(np.clip(1.6 * period, _TIMEOUT, period + _TIMEOUT)),
            "tracking_error": dict(zip(names, error.tolist(), strict=True)),
        },
    }
    blocks = {key: getattr(settings, key).model_copy(update=new) for key, new in changes.items()}
    task = task.with_robot(task.robot)
    task.settings = settings.model_copy(update=blocks)
    return task


def would_fall(task: Task) -> bool:
    """Return whether the real robot may need its motors to stay near its start."""
    robot, hardware, derived = task.robot, task.settings.hardware, task.derived
    poses = task.start[None]
    if not isinstance(derived.strategy, Swing):
        poses = random_positions(robot, derived.envelope.size, _POSES)
    weight = np.abs(robot.statics(poses)[1][:, robot.driven])
    return bool(
        hardware and not hardware.adds_gravity and (weight > BEARING * robot.effort_limit).any()
    )
