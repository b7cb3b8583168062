"""A task: a robot, where it starts, where it should go, and the settings to get it there."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from poise.control.problem import Problem
from poise.core.arrays import Array
from poise.core.errors import InputError, located
from poise.core.messages import ControllerKind, Policy
from poise.core.targets import Target
from poise.model.robot import Robot
from poise.model.settings import load_tree
from poise.tasks.catalog import BUNDLED, find_task
from poise.tasks.defaults import Derived, derive
from poise.tasks.draws import Draws
from poise.tasks.drivers import check_hardware
from poise.tasks.ends import check_success, frame_of, start_of, target_from
from poise.tasks.learned import Learned
from poise.tasks.reading import read_settings
from poise.tasks.schema import TaskSettings
from poise.tasks.simulated import checked_scene, simulated_tree
from poise.tasks.terms import build_terms


def load_task(
    source: str | Path,
    overrides: Sequence[str] = (),
    learned: str | Path | None = None,
    *,
    weighed: bool = True,
) -> "Task":
    """Return the task with this bundled name or path, changed by "key.path=value" overrides.

    Its robot moves as the model in the folder `learned` says, if there is one. Unless it is
    `weighed`, the robot has only the URDF's geometry and limits, and needs a model before it runs.
    Raises `InputError`, naming the file and the key, if anything in it is wrong.
    """
    path = find_task(source)
    settings = read_settings(path, TaskSettings, overrides)
    model = None if learned is None else Learned.read(Path(learned))
    with located(source):
        return Task(settings, path, model, weighed=weighed)


class Task:
    """A checked task. Its derived defaults are computed on first use."""

    def __init__(
        self,
        settings: TaskSettings,
        path: Path,
        learned: Learned | None = None,
        *,
        weighed: bool = True,
    ) -> None:
        self.settings, self.path, self.name = settings, path, path.stem
        # A bundled task names no file of its own, so any path comes from the user's overrides.
        self.folder = Path.cwd() if path.parent == BUNDLED else path.parent
        self.policy = learned.policy if learned else None
        weighed = learned.about.weighed if learned else weighed
        tree = load_tree(settings.robot, self.folder, weighed=weighed)
        with located("the learned model"):
            self.robot = robot = learned.robot_on(tree) if learned else Robot(tree)
        self.start = start_of(settings.start, robot)
        self._draws = Draws(settings, robot)
        self.frame = frame_of(settings.goal, robot.tree)
        """The link that pose goals are for, and that carries a payload."""
        self.target = target_from(settings.goal, robot, self.start)
        self._terms = build_terms(settings, robot, self.frame, self.folder)
        check_success(settings.success, robot, self.target)
        self.simulated_tree = simulated_tree(
            settings, robot.tree, self.frame, self.folder, weighed=weighed
        )
        self.scene = checked_scene(settings, self.folder)
        check_hardware(settings, robot.tree, self.folder)

    def with_robot(self, robot: Robot) -> "Task":
        """Return this task under a fitted model of its robot. The simulated robot stays."""
        if (robot.joint_names, robot.driven) != (self.robot.joint_names, self.robot.driven):
            raise InputError(f"The model is for the joints {robot.joint_names}, not this task's.")
        task = copy(self)
        task.robot = robot
        for name in ("derived", "problem", "running_problem"):
            vars(task).pop(name, None)
        return task

    def with_one_goal(self) -> "Task":
        """Return this task with the same goal in every episode."""
        task = copy(self)
        goal = self.settings.goal.model_copy(update={"spread": 0.0})
        task.settings = self.settings.model_copy(update={"goal": goal})
        task._draws = Draws(task.settings, self.robot)
        return task

    @property
    def controller(self) -> ControllerKind:
        """What controls the robot unless something else is chosen."""
        return "mpc" if self.policy is None else "policy"

    def with_policy(self, policy: Policy) -> "Task":
        """Return this task with `policy` in the planner's place."""
        task = copy(self)
        task.policy = policy
        return task

    @property
    def learned(self) -> Learned | None:
        """The robot's model and policy, unless it has only the URDF."""
        return Learned.of(self.robot, self.policy) if self.robot.form or self.policy else None

    @cached_property
    def derived(self) -> Derived:
        with located(self.path):
            return derive(self.settings, self.robot, self.start, self.target)

    @property
    def rate(self) -> float:
        """Control steps a second."""
        return self.derived.rate

    @property
    def velocity_noise(self) -> float:
        """A velocity that is not measured is only as steady as the positions that it comes from."""
        sensors = self.settings.sensors
        return (
            sensors.velocity_noise if sensors.velocity else sensors.position_noise / self.derived.dt
        )

    @property
    def duration(self) -> float:
        """An episode's length in seconds."""
        return self.derived.duration

    @cached_property
    def problem(self) -> Problem:
        """The optimal-control problem, for the model as it is written."""
        running = self.running_problem
        return replace(running, envelope=replace(running.envelope, robot=self.robot))

    @cached_property
    def running_problem(self) -> Problem:
        """The same for the closed loop, where friction sets in more gently."""
        derived, planner = self.derived, self.settings.planner
        return Problem(
            envelope=derived.envelope,
            horizon=derived.horizon,
            dt=derived.dt,
            integrator=planner.integrator,
            limits=planner.limits,
            strategy=derived.strategy,
            terms=self._terms,
            start=self.start,
            target=self.target,
            frame=self.frame,
        )

    def draw_start(self, seed: int) -> Array:
        """Return this episode's start positions."""
        return self._draws.start(self.start, seed)

    def resting_start(self, seed: int) -> Array:
        """Return that start as far as motors can hold it: the other joints have no spread."""
        driven = np.isin(np.arange(self.robot.n), self.robot.driven)
        return np.where(driven, self.draw_start(seed), self.start)

    def draw_goal(self, seed: int) -> Target:
        """Return this episode's goal, as controllers are given it."""
        return self._draws.goal(self.target, seed)

    def draw_true_goal(self, seed: int) -> Target:
        """Return where this episode's goal really is. Only the simulator and the judge may ask."""
        return self._draws.true_goal(self.draw_goal(seed), seed)
