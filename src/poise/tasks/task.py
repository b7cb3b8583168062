"""A task: a robot, where it starts, where it should go, and the settings to get it there."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from poise.control.problem import Problem
from poise.core.arrays import Array
from poise.core.errors import InputError, located, unknown_name
from poise.core.messages import ControllerKind, Policy
from poise.core.targets import JointTarget, PoseTarget, Target
from poise.model.bodies import ROOT, lump
from poise.model.poses import pose_from
from poise.model.robot import Robot
from poise.model.settings import check_names, load_tree, per_joint
from poise.model.target import with_positions
from poise.model.tree import Joint, Tree
from poise.plants.settings import check_simulator, read_scene
from poise.tasks.defaults import Derived, derive
from poise.tasks.learned import Learned
from poise.tasks.reading import read_settings
from poise.tasks.schema import TaskSettings
from poise.tasks.terms import build_terms

_BUNDLED = Path(__file__).parent / "bundled"
# Each use of a seed has a stream of its own, so that a change in one leaves the others alone.
_START_STREAM, _GOAL_STREAM, NOISE_STREAM, _ERROR_STREAM, POLICY_STREAM = range(5)


def bundled_tasks() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.yaml"))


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
    path = _BUNDLED / f"{source}.yaml" if source in bundled_tasks() else Path(source)
    if path.name == str(source) and not path.suffix and not path.exists():
        raise InputError(f"{unknown_name('task', source, bundled_tasks())} Or give a file's path.")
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
        self.folder = Path.cwd() if path.parent == _BUNDLED else path.parent
        self.policy = learned.policy if learned else None
        self._weighed = learned.about.weighed if learned else weighed
        tree = load_tree(settings.robot, self.folder, weighed=self._weighed)
        with located("the learned model"):
            self.robot = robot = learned.robot_on(tree) if learned else Robot(tree)
        with located("start.position"):
            neutral = np.array([_neutral(joint) for joint in robot.tree.moving])
            self.start = with_positions(robot, settings.start.position, neutral)
        with located("start.spread"):
            self._start_spread = per_joint(settings.start.spread, robot.joint_names, 0.0)
        with located("goal.spread"):
            spread = settings.goal.spread
            if isinstance(spread, tuple) or settings.goal.xyz is not None:
                self._goal_spread = np.array(spread, dtype=np.float64)
            else:
                self._goal_spread = per_joint(spread, robot.joint_names, 0.0)
        with located("goal.frame"):
            self.frame = settings.goal.frame or _last_link(robot.tree)
            """The link that pose goals are for, and that carries a payload."""
            check_names("link", [self.frame], robot.tree.links)
            if lump(robot.tree)[1][self.frame][0] == ROOT:
                raise InputError(f"no joint moves '{self.frame}'. Name a link such as the tool.")
        self.target = self._target()
        self._terms = build_terms(settings, robot, self.frame, self.folder)
        self._check_success()
        self.simulated_tree = self._simulated_tree()
        self.scene = self.folder / settings.simulator.scene if settings.simulator.scene else None
        if self.scene:
            with located("simulator.scene"):
                read_scene(self.scene)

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
        task._goal_spread = 0 * self._goal_spread
        goal = self.settings.goal.model_copy(update={"spread": 0.0})
        task.settings = self.settings.model_copy(update={"goal": goal})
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
        return self._scatter(self.start, self._start_spread, [seed, _START_STREAM])

    def resting_start(self, seed: int) -> Array:
        """Return that start as far as motors can hold it: the other joints have no spread."""
        driven = np.isin(np.arange(self.robot.n), self.robot.driven)
        return np.where(driven, self.draw_start(seed), self.start)

    def draw_goal(self, seed: int) -> Target:
        """Return this episode's goal, as controllers are given it."""
        target, stream = self.target, [seed, _GOAL_STREAM]
        if isinstance(target, PoseTarget):
            shift = self._goal_spread * np.random.default_rng(stream).uniform(-1, 1, 3)
            return replace(target, xyz=target.xyz + shift)
        return JointTarget(self._scatter(target.position, self._goal_spread, stream))

    def draw_true_goal(self, seed: int) -> Target:
        """Return where this episode's goal really is. Only the simulator and the judge may ask."""
        given, error = self.draw_goal(seed), self.settings.goal.error
        if not error or not isinstance(given, PoseTarget):
            return given
        area, turn = np.random.default_rng([seed, _ERROR_STREAM]).random(2)
        direction = np.array([math.cos(math.tau * turn), math.sin(math.tau * turn), 0.0])
        return replace(given, xyz=given.xyz + error * math.sqrt(area) * direction)

    def _scatter(self, q: Array, spread: Array, stream: list[int]) -> Array:
        low, high = (
            np.maximum(q - spread, self.robot.lower),
            np.minimum(q + spread, self.robot.upper),
        )
        return np.random.default_rng(stream).uniform(low, high)

    def _target(self) -> Target:
        goal = self.settings.goal
        if goal.xyz is None:
            with located("goal.position"):
                return JointTarget(with_positions(self.robot, goal.position or {}, self.start))
        rotation = None if goal.rpy is None else pose_from(goal.xyz, goal.rpy)[:3, :3]
        return PoseTarget(np.array(goal.xyz), rotation)

    def _check_success(self) -> None:
        success = self.settings.success
        with located("success.tolerance"):
            if isinstance(success.tolerance, dict):
                if isinstance(self.target, PoseTarget):
                    raise InputError("the tolerance of a frame's goal is one number, in metres.")
                check_names("joint", success.tolerance, self.robot.joint_names)

    def _simulated_tree(self) -> Tree:
        settings, tree = self.settings, self.robot.tree
        if settings.simulator.urdf is not None or not self._weighed:
            with located("simulator.urdf"):
                urdf = settings.simulator.urdf or settings.robot.urdf
                other = settings.robot.model_copy(update={"urdf": urdf})
                tree = load_tree(other, self.folder)
                check_names("link", [self.frame], tree.links)
                joints = [(j.name, j.role) for j in tree.moving]
                if joints != (wanted := [(j.name, j.role) for j in self.robot.tree.moving]):
                    raise InputError(f"its joints are {joints}, and must be the robot's: {wanted}.")
        if settings.simulator.hole and not isinstance(self.target, PoseTarget):
            raise InputError("simulator.hole: it lies at the goal. Give goal.frame and goal.xyz.")
        try:
            check_simulator(tree, settings.simulator)
        except InputError as error:
            raise InputError(f"simulator.{error}") from None
        return tree


def _neutral(joint: Joint) -> float:
    """Return 0, or else the middle of the joint's range, or its one end."""
    ends = [end for end in (joint.lower, joint.upper) if math.isfinite(end)]
    return 0.0 if joint.lower <= 0 <= joint.upper else sum(ends) / len(ends)


def _last_link(tree: Tree) -> str:
    """Return the link at the end of the chain with the most joints that move."""
    depths = {tree.root: (0, 0)}
    for joint in tree.joints:
        moving, every = depths[joint.parent]
        depths[joint.child] = moving + (joint.role in ("driven", "passive")), every + 1
    return max(depths, key=depths.__getitem__)
