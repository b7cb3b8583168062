"""Finds goals that no motor, however strong, could reach and hold."""

import numpy as np

from poise.advice.aims import Aim
from poise.advice.balance import balanced, passive_of
from poise.advice.finding import Finding, listed, rounded_up
from poise.core.targets import PoseTarget
from poise.tasks.task import Task


def too_far(task: Task, aim: Aim) -> Finding | None:
    if not (miss := aim.miss(aim.position)):
        return None
    mend = "Move goal.position away from the joint's limit, or widen success.tolerance."
    if isinstance(aim.target, PoseTarget):
        nearest = task.robot.frame_pose(aim.position, task.frame)[:3, 3].round(3) + 0.0
        mend = f"Move goal.xyz, in metres from '{task.robot.tree.root}', to {nearest.tolist()}"
        mend += " or nearer." if aim.target.rotation is None else ", or change or drop goal.rpy."
    return Finding("unreachable", f"{aim.name} is unreachable: at the closest, {miss}.", mend)


def unbalanced(task: Task, aim: Aim) -> Finding | None:
    robot, passive = task.robot, passive_of(task.robot)
    rest, pull = balanced(robot, aim.position[None]), np.abs(robot.gravity(aim.position))
    falling = [i for i in passive if pull[i] > robot.tree.moving[i].friction]
    if not falling or not task.settings.success.hold or (len(rest) and not aim.miss(rest[0])):
        return None
    names = [robot.joint_names[i] for i in falling]
    mend = "Put it in robot.driven, with an effort limit, or in robot.locked."
    if len(rest):
        balance = listed(names) + " at " + ", ".join(f"{rest[0, i] + 0:.4f}" for i in falling)
        mend = f"Choose a goal that balances, such as {balance}. Or: {mend}"
    return Finding(
        "unreachable",
        f"{aim.name} is unreachable at rest: gravity pulls {listed(names)} away from it, and no "
        "motor drives that.",
        mend,
    )


def too_soon(task: Task, aim: Aim) -> Finding | None:
    robot, hold = task.robot, task.settings.success.hold
    times = np.abs(aim.path[-1] - task.start) / robot.velocity_limit
    if (least := times.max()) <= max(task.duration - hold, 0.0) or not aim.miss(task.start):
        return None
    return Finding(
        "unreachable",
        f"{aim.name} is unreachable in time: at its velocity limit "
        f"'{robot.joint_names[times.argmax()]}' takes {least:.2g} s, and the goal must be held for "
        f"the last {hold:g} of {task.duration:g} s.",
        f"Raise duration to {rounded_up(1.5 * least + 1 + hold):g}.",
    )
