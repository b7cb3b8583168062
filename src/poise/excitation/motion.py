"""The loop's parts and the goal that together excite a robot, for any runner."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from poise.control.reach import Reach
from poise.control.swing import Swing
from poise.core.component import Component
from poise.core.messages import TrajectoryGoal
from poise.core.targets import JointTarget
from poise.excitation.shaker import Shaker, resting_pose
from poise.excitation.sweep import sweep
from poise.loop.commander import Commander
from poise.loop.planner import Planner
from poise.loop.wiring import PARTS, Part, Setup
from poise.tasks.defaults import why_it_swings
from poise.tasks.task import Task


@dataclass(frozen=True)
class Excitation:
    setup: Setup
    parts: tuple[Part, ...]
    goals: tuple[TrajectoryGoal, ...]
    """To send once the robot rests at its start."""
    duration: float


def excitation(
    task: Task, duration: float, span: float, seed: int, hardware: bool = False
) -> Excitation:
    """Return a motion of `duration` seconds, within about `span` large moves of the start."""
    # Cost terms of the user's own could lead anywhere.
    if task.settings.cost:
        task = Task(task.settings.model_copy(update={"cost": None}), task.path, task.learned)
    # Whatever its goal, a pendulum with a weak motor goes far only by swinging.
    over = JointTarget(task.start + math.pi * task.robot.circular[: task.robot.n])
    if why_it_swings(task.robot, task.start, over) and isinstance(task.derived.strategy, Reach):
        task = task.with_robot(task.robot)
        task.target = over
    setup = Setup(task, seed, hardware=hardware)
    task = setup.task
    swings = isinstance(task.derived.strategy, Swing)
    home = JointTarget(resting_pose(task) if swings else task.start)
    builds: dict[str, Callable[[Setup], Component]] = {
        "planner": lambda _: Planner(task, home),
        "commander": lambda _: Commander(task, home),
    }
    if swings:
        builds["tracker"] = lambda _: Shaker(task, home.position, duration, span, seed)
    parts = tuple(replace(part, build=builds.get(part.name, part.build)) for part in PARTS)
    goals = () if swings else (sweep(task, duration, span, seed),)
    return Excitation(setup, parts, goals, duration)
