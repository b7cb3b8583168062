"""Finds motors that are too weak for a goal."""

import numpy as np

from poise.advice.aims import Aim
from poise.advice.finding import Finding, effort_unit, listed, rounded_up
from poise.control.swing import Swing
from poise.model.robot import Robot
from poise.tasks.task import Task

# Beyond holding its load, a motor must move and brake it.
_RESERVE = 1.25


def too_weak_to_carry(task: Task, aim: Aim, loaded: Robot) -> Finding | None:
    """Compare each limit with gravity and friction. `loaded` is the robot with its payload."""
    robot, path = task.robot, aim.path
    gravity = loaded.statics(path[[0, -1]])[1][:, robot.driven]
    friction = np.array([joint.friction for joint in loaded.tree.driven])
    travel = (path[-1] - path[0])[robot.driven] / task.derived.envelope.unit[robot.driven]
    heading = np.where(np.abs(travel) > 0.01, np.sign(travel), 0.0)
    needs = {f"hold {aim.name}": np.abs(gravity[-1]) - friction}
    if isinstance(task.derived.strategy, Swing):
        needs["overcome its friction"] = friction
    else:
        needs["hold the start"] = np.abs(gravity[0]) - friction
        # A heavy pose half way is no obstacle, as the planner often finds a way round it.
        needs["overcome its friction"] = heading * gravity[-1] + np.abs(heading) * friction
    for job, need in needs.items():
        worst = int(np.argmax(need / robot.effort_limit))
        if need[worst] > (joint := robot.tree.driven[worst]).effort_limit:
            enough = rounded_up(_RESERVE * max(each[worst] for each in needs.values()))
            return Finding(
                "weak",
                f"the motor of '{joint.name}' is too weak to {job}: that takes {need[worst]:.3g} "
                f"{effort_unit(joint)}, and its effort limit is {joint.effort_limit:g}.",
                f"If the motor can give it, raise its robot.effort_limit to {enough:g}. Otherwise "
                "lighten the load, or choose a start and a goal that strain it less.",
            )
    return None


def too_weak_to_swing(task: Task, aim: Aim) -> Finding | None:
    """Compare the duration with the least time in which the motors could lift a hanging robot.

    A joint's speed is at most √(2·E·M⁻¹), so √E grows by at most u·√(M⁻¹/2) a second.
    """
    robot, hold = task.robot, task.settings.success.hold
    mass, gravity, stiffness = robot.statics(aim.path)
    lift = float((gravity[1:] + gravity[:-1]).sum(axis=0) @ (aim.path[1] - aim.path[0]) / 2)
    curvatures = np.linalg.eigvalsh(stiffness[0])
    scale = np.abs(curvatures).max()
    hangs = curvatures[0] >= -1e-6 * scale and np.abs(gravity[0]).max() < 0.1 * scale
    if not isinstance(task.derived.strategy, Swing) or not hangs or lift <= 0:
        return None
    mobility = np.diagonal(np.linalg.inv(mass), axis1=1, axis2=2).max(axis=0)[robot.driven]
    least = np.sqrt(2 * lift) / (robot.effort_limit @ np.sqrt(mobility))
    if least <= task.duration - hold or not aim.miss(task.start):
        return None
    return Finding(
        "weak",
        f"the motor of {listed(robot.driven_names)} is too weak to swing up in time: {aim.name} "
        f"lies {lift:.3g} J higher, which takes at least {least:.2g} s, and must be held for the "
        f"last {hold:g} of {task.duration:g} s.",
        f"Raise robot.effort_limit if the motor can give more, or duration to "
        f"{rounded_up(3 * least + hold):g}.",
    )
