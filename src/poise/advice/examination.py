"""Everything that can be found wrong with a task without running it."""

import numpy as np

from poise.advice.aims import Aim, aims_of
from poise.advice.finding import Finding
from poise.advice.inertias import impossible_inertias
from poise.advice.limits import missing_limits
from poise.advice.modes import slow_loop, unseen_modes
from poise.advice.reachability import too_far, too_soon, unbalanced
from poise.advice.strength import too_weak_to_carry, too_weak_to_swing
from poise.model.robot import Robot
from poise.plants.variation import varied
from poise.tasks.task import Task


def examine(task: Task, seed: int) -> list[Finding]:
    """Return what is wrong with the robot, and with the goals of the episodes from `seed` on."""
    tree, loaded = task.robot.tree, _as_loaded(task, seed)
    findings = [*impossible_inertias(tree), *missing_limits(tree, task.settings.robot)]

    def obstacle(aim: Aim) -> Finding | None:
        # Each question means something only if those before it are answered.
        return (
            too_far(task, aim)
            or unbalanced(task, aim)
            or too_weak_to_carry(task, aim, loaded)
            or too_weak_to_swing(task, aim)
            or too_soon(task, aim)
        )

    aims = aims_of(task, seed)
    first = next(filter(None, map(obstacle, aims)), None)
    return findings + list(
        filter(None, [first, unseen_modes(task, aims[0]), slow_loop(task, aims[0])])
    )


def _as_loaded(task: Task, seed: int) -> Robot:
    """Return the robot with the masses and the payload that the task gives the simulator."""
    simulator = task.settings.simulator
    if not (simulator.payload or simulator.urdf or simulator.mass_scale != 1):
        return task.robot
    typical = simulator.model_copy(update={"mass_error": 0.0})
    return Robot(varied(task.simulated_tree, typical, task.frame, np.random.default_rng(seed)))
