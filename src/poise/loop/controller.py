"""The whole controller behind one call, for programs that have their own loop."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from poise.core.arrays import Array, checked
from poise.core.errors import InputError
from poise.core.messages import (
    Adjustment,
    Command,
    ControllerKind,
    Estimate,
    Goal,
    Measurement,
    Message,
    Turn,
)
from poise.loop.commander import Commander
from poise.loop.estimator import observer_for
from poise.loop.guard import Guard
from poise.loop.pilot import Pilot
from poise.loop.planner import Planner, check_adjustment
from poise.loop.tracker import Tracker
from poise.loop.turns import Turns
from poise.tasks.learned import Learned
from poise.tasks.task import Task

_NOTHING = np.zeros(0)


class Controller:
    """Estimator, planner or policy, and guard. All machine code is loaded on creation.

    `learned` is a folder that `poise learn` wrote. Whether the drives add gravity, and the safe
    action, come from the task's `hardware` block if it has one, and otherwise from `simulator` and
    `guard`.
    """

    def __init__(
        self, task: Task, learned: str | Path | None = None, *, kind: ControllerKind | None = None
    ) -> None:
        if learned is not None:
            task = Task(task.settings, task.path, Learned.read(Path(learned)))
        self._task, self._kind, self._names = (
            task,
            kind or task.controller,
            tuple(task.robot.joint_names),
        )
        self.reset()

    def reset(self) -> None:
        """Start afresh towards the task's goal, and clear a tripped guard."""
        task, hardware = self._task, self._task.settings.hardware
        self._observer, self._commander = (
            observer_for(task, guards=True),
            Commander(task, task.target),
        )
        piloted = self._kind == "policy"
        self._turns, self._pilot = Turns(1 / task.rate, piloted), None
        if piloted or task.policy:
            self._pilot = Pilot(task, task.target, in_charge=piloted)
        self._planner = Planner(task, task.target, self._kind, late=False)
        self._tracker = Tracker(task)
        self.guard = (
            Guard(task, task.settings.simulator.adds_gravity)
            if hardware is None
            else Guard(task, hardware.adds_gravity, hardware.safe_action)
        )
        """Its `state` and `reason` say whether the safe action has latched, and why."""
        self._repeats = 0
        self.estimate: Estimate | None = None
        """The newest estimate."""

    @property
    def warning(self) -> str:
        """What has been amiss since this was last read, such as inputs that are new to a policy."""
        warnings = (part.health().warning for part in (self._pilot, self._tracker) if part)
        return "; ".join(filter(None, warnings))

    @property
    def kind(self) -> ControllerKind:
        """What controls the robot. Set it to switch from the next step on; a refusal raises."""
        return self._kind

    @kind.setter
    def kind(self, kind: ControllerKind) -> None:
        adjustment, t = Adjustment(kind, {}), self.estimate.stamp if self.estimate else 0.0
        check_adjustment(adjustment, ())
        self._tell_pilot(t, adjustment)
        self._planner.receive(t, adjustment)
        if self._kind == "policy" != kind:
            self._planner.restart()
        self._kind = kind

    def set_goal(self, goal: Goal) -> None:
        """Head for a joint, pose or trajectory goal. A refused one raises, and the last stays."""
        if not isinstance(goal, Goal):
            raise InputError(f"Give a JointGoal, PoseGoal or TrajectoryGoal, not {goal!r}.")
        self._commander.submit(goal)

    def step(self, t: float, position: ArrayLike, velocity: ArrayLike | None = None) -> Array:
        """Return the effort for each driven joint, to hold from `t` until the next call.

        Call it at the task's rate. NaN means "not measured". Until every joint's position has been
        measured once, the effort is zero.
        """
        if not math.isfinite(t):
            raise InputError(f"t must be a finite number of seconds, not {t}.")
        shape = (len(self._names),)
        q = checked("position", position, shape, finite=False)
        v = _NOTHING if velocity is None else checked("velocity", velocity, shape, finite=False)
        estimate = self._observer.observe(Measurement(t, self._names, q, v, _NOTHING))
        self.guard.distrust(self._observer.fault)
        self._repeats = 0 if estimate or self.estimate is None else self._repeats + 1
        if self._repeats > self._task.derived.timeout * self._task.rate:
            self.guard.distrust(f"the time t has not advanced in {self._repeats} calls")
        if estimate is not None:
            self.estimate = estimate = self._turns.marked(estimate)
            for aim in self._commander.receive(t, estimate):
                self._planner.receive(t, aim)
                self._tracker.receive(t, aim)
                self._tell_pilot(t, aim)
            self._tell_pilot(t, estimate)
            # It plans within the call, so it need not keep a plan ready while the policy acts.
            if estimate.in_charge == "planner":
                for message in (*self._planner.receive(t, estimate), estimate):
                    for command in self._tracker.receive(t, message):
                        self.guard.accept(t, command)
        if self.estimate is None:
            return np.zeros(self._task.robot.m)
        to_drive, applied = self.guard.act(t, self.estimate)
        self._observer.apply(applied)
        return to_drive

    def _tell_pilot(self, t: float, message: Message) -> None:
        for answer in self._pilot.receive(t, message) if self._pilot else ():
            if isinstance(answer, Command):
                self.guard.accept(t, answer)
            elif isinstance(answer, Turn):
                self._turns.grant(answer)
                self._planner.receive(t, answer)
