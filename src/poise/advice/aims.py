"""A task's goals, each with the joint positions that the planner would head for."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from poise.control.goals import Goals
from poise.core.arrays import Array
from poise.core.targets import Target
from poise.loop.criterion import Criterion
from poise.tasks.task import Task

_EPISODES = 20


@dataclass(frozen=True)
class Aim:
    name: str
    """How a sentence refers to it."""
    target: Target
    position: Array
    path: Array
    """Positions along the straight line from the start."""
    criterion: Criterion

    def miss(self, q: Array) -> str:
        """Return how `q` is out of the goal's tolerance, or "" if it is within."""
        return self.criterion.gap(self.target, q).miss


def aims_of(task: Task, seed: int) -> list[Aim]:
    """Return the goal as it is written and, if it has a spread, those of the next episodes."""
    robot, goals = task.robot, Goals(task.running_problem)
    criterion = Criterion(task, partial(robot.frame_pose, link=task.frame))
    targets = {"the goal": task.target}
    if task.settings.goal.spread:
        seeds = range(seed, seed + _EPISODES)
        targets |= {f"the goal of seed {each}": task.draw_goal(each) for each in seeds}

    def aim(name: str, target: Target) -> Aim:
        q = goals.positions(target, task.start)
        path = task.start + np.linspace(0, 1, 33)[:, None] * robot.difference(q, task.start)
        return Aim(name, target, q, path, criterion)

    return [aim(*pair) for pair in targets.items()]
