"""The commander: goals in, aims out, and the truth about how each goal ends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.core.component import Component, Health
from poise.core.errors import InputError
from poise.core.messages import Aim, Estimate, Goal, Message, Status, TrajectoryGoal
from poise.core.targets import JointTarget, Target, TrajectoryTarget
from poise.loop.criterion import Criterion, Gap
from poise.model.target import target_of
from poise.tasks.task import Task

Outcome: TypeAlias = Literal["moving", "reached", "failed", "pre-empted", "cancelled"]

# Seconds for which a reach must stay within tolerance; a swing must for the task's `hold`.
_SETTLING = 0.25
# A reach that moves less than this share of a unit in this many of its time constants is stuck.
_STUCK_DISTANCE, _STUCK_TIME = 0.005, 25.0


@dataclass(frozen=True)
class Tolerances:
    """For each moving joint. Zero means the task's tolerance at the end, and none on the way."""

    goal: Array
    path: Array
    time: float = 0.0
    """Seconds after a trajectory's end by which it must be within `goal`."""


@dataclass
class Move:
    """The course of one goal, judged on the estimates."""

    target: Target
    tolerances: Tolerances | None = None
    outcome: Outcome = "moving"
    reason: str = ""
    left_path: bool = False
    gap: Gap = field(default_factory=lambda: Gap(math.nan, math.nan, "it has not begun"))


class Commander(Component):
    """Checks goals, and passes on the newest at most once for each plan, however many come.

    A cancelled goal, a guard trip or a disarming leaves a reaching robot aimed at where it stops,
    so that it does not set off again. A swing goes back to the goal before. During a tryout the
    aim also follows a reaching robot, so the planner takes over by braking, and goes nowhere.
    """

    def __init__(self, task: Task, target: Target) -> None:
        self._task, self._robot, derived = task, task.robot, task.derived
        self._swings = isinstance(derived.strategy, Swing)
        self._criterion = Criterion(task, lambda q: task.robot.frame_pose(q, task.frame))
        task.robot.frame_pose(task.start, task.frame)  # So that no later goal compiles it.
        self._interval = derived.dt - min(1 / task.rate, derived.dt) / 2
        noise = 3 * task.settings.sensors.position_noise
        self._stir = _STUCK_DISTANCE * derived.envelope.unit + noise
        self._settling = task.settings.success.hold if self._swings else _SETTLING
        self.move = Move(target)
        """The newest goal's."""
        self.target = self._before = target
        self.estimate: Estimate | None = None
        self._trip, self._unsent, self._looked_at = "", False, -math.inf
        self._tryout, self._follows = math.nan, False
        self._halted: bool | None = None
        self._adrift = False
        self._restart_clocks(None)

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, Goal):
            self.submit(message)
        elif isinstance(message, Status):
            self._hear(message)
        elif isinstance(message, Estimate):
            self.estimate = message
            if not 0 <= message.stamp - self._looked_at < self._interval:
                self._looked_at = message.stamp
                return self._look(message)
        return ()

    def submit(self, goal: Goal, tolerances: Tolerances | None = None) -> Move:
        """Return the move to `goal`, which pre-empts the last. A refused goal changes nothing."""
        if self._trip:
            raise InputError(f"The guard has tripped ({self._trip}). Reset it first.")
        if isinstance(goal, TrajectoryGoal) and self._swings:
            raise InputError("Only a robot whose motors can carry it follows trajectories.")
        if isinstance(goal, TrajectoryGoal) and self._halted:
            raise InputError("The robot is not armed. Arm it, and send the trajectory again.")
        if isinstance(goal, TrajectoryGoal) and self.estimate is None:
            raise InputError("The robot has not been measured yet. Send the trajectory again.")
        here, now = self._task.start, 0.0
        if self.estimate is not None:
            here, now = self.estimate.x[: self._robot.n], self.estimate.stamp
        target = target_of(goal, self._robot, self.target, here, now)
        self._close("pre-empted", "a newer goal took its place")
        self._before, self.move = self.target, Move(target, tolerances)
        self._aim(target)
        self._follows = self._adrift = False
        self._restart_clocks(None)
        return self.move

    def end(self, outcome: Outcome, reason: str) -> None:
        """Give up the move, if it is still going."""
        if self._close(outcome, reason):
            if self._swings:
                self._aim(self._before)
            self._stay()

    def health(self) -> Health:
        move = self.move
        values = {"distance (m)": move.gap.distance, "angle (rad)": move.gap.angle}
        warning = f"The goal failed: {move.reason}" if move.outcome == "failed" else ""
        return Health({"goal": move.outcome, **values}, warning)

    def _hear(self, status: Status) -> None:
        self._trip = status.reason if status.guard == "tripped" else ""
        if self._trip or (status.halted and self._halted is False):
            self.end(
                "failed", f"the guard tripped: {self._trip}" if self._trip else "it was disarmed"
            )
            self._adrift = True
        self._halted, self._adrift = status.halted, self._adrift and status.halted
        if self._adrift:
            self._stay()

    def _close(self, outcome: Outcome, reason: str) -> bool:
        going = self.move.outcome == "moving"
        if going:
            self.move.outcome, self.move.reason = outcome, reason
        return going

    def _aim(self, target: Target) -> None:
        self.target, self._unsent = target, True

    def _stay(self) -> None:
        if self._swings or self.estimate is None:
            return
        (q, v), strategy = np.split(self.estimate.x, 2), self._task.derived.strategy
        assert not isinstance(strategy, Swing)
        stop = q + strategy.stopping_distance(v)
        self._aim(JointTarget(np.clip(stop, self._robot.lower, self._robot.upper)))

    def _restart_clocks(self, estimate: Estimate | None) -> None:
        """Until an estimate shows the robot let go, a move has not begun."""
        self._began = self._outside_at = self._moved_at = estimate.stamp if estimate else math.inf
        self._anchor = estimate.x[: self._robot.n] if estimate else self._task.start

    def _look(self, estimate: Estimate) -> Sequence[Message]:
        if estimate.held or self._halted or estimate.stamp < self._began:
            self._restart_clocks(estimate)
        if estimate.in_charge == "tryout" and estimate.turn_began != self._tryout:
            self._tryout, self._follows = estimate.turn_began, True
            self._close("pre-empted", "a tryout of the policy took its place")
        if self._follows:
            self._stay()
            self._follows = estimate.in_charge == "tryout"
        move, q = self.move, estimate.x[: self._robot.n]
        if move.outcome == "moving":
            tolerance = move.tolerances.goal if move.tolerances else None
            move.gap = self._criterion.gap(move.target, q, tolerance)
            self._judge(move, estimate.stamp, q)
        unsent, self._unsent = self._unsent, False
        return (Aim(estimate.stamp, self.target),) if unsent else ()

    def _judge(self, move: Move, now: float, q: Array) -> None:
        derived, target, limits, due = self._task.derived, move.target, move.tolerances, self._began
        if isinstance(target, TrajectoryTarget):
            due = max(due, target.end)
            if limits is not None and limits.path.any():
                on_path = JointTarget(target.sample(np.array([now]))[0][0])
                allowed = np.where(limits.path > 0, limits.path, np.inf)
                if now < due and (miss := self._criterion.gap(on_path, q, allowed).miss):
                    move.left_path = True
                    self.end("failed", f"it left the path: {miss}")
        if move.gap.miss:
            self._outside_at = now
        if now < due or np.count_nonzero(np.abs(q - self._anchor) > self._stir):
            self._anchor, self._moved_at = q, now
        stuck = not self._swings and now - self._moved_at > _STUCK_TIME / derived.bandwidth
        patience = limits.time if limits and limits.time else 2 * derived.longest_move
        if now >= due and now - self._outside_at >= self._settling and not move.gap.miss:
            self._close("reached", "")
        elif move.gap.miss and (stuck or now > due + patience):
            # The robot stays as near as it came.
            self._close("failed", f"it stopped short: {move.gap.miss}")
