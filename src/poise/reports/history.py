"""One pass through a recording, which keeps what a report draws and judges."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from poise.core.errors import InputError
from poise.core.messages import (
    Aim,
    Applied,
    Command,
    Estimate,
    Measurement,
    Message,
    Model,
    Plan,
    Status,
)
from poise.core.targets import PoseTarget, TrajectoryTarget
from poise.loop.estimator import Estimator
from poise.loop.guard import SHUT_DOWN
from poise.loop.wiring import Setup
from poise.recording.arrival import in_order_of_arrival
from poise.recording.reader import Recording
from poise.reports.tracks import Spells, Track

_KINDS = (Measurement, Estimate, Plan, Command, Applied, Aim, Status, Model)
_AT_LIMIT = 0.98
# Seconds over which the disturbance is smoothed, as the filter's follows the sensors' noise.
_SMOOTHING = 0.2
_MOST_UNANSWERED = 1000
# An unexplained effort counts above these shares of the joint's effort, of the greatest effort on
# any joint, and of what would swing the joint as gravity does. Less may be noise.
_OF_OWN, _OF_GREATEST, _OF_NATURAL = 0.06, 0.02, 0.005
# Seconds for which a blow on a joint's stop upsets the filter and the planner.
_REBOUND = 1.0


class History:
    """Times are seconds of arrival in the recording, from its first message on."""

    def __init__(self, recording: Recording, setup: Setup) -> None:
        self.task, self.runner, robot = setup.task, recording.manifest.runner, setup.task.robot
        self.period = period = 1 / self.task.rate
        self.plan_due = max(self.task.derived.dt, period)
        """The age by which a plan should have been replaced."""
        self.effort_limit = self.task.derived.envelope.robot.effort_limit
        """After `guard.cap`."""
        self.states, self.goals = Track(2 * robot.n, period), Track(robot.n, period)
        self.frame = Track(6, period)
        """The goal frame's place and its goal, while that is a pose."""
        self.gaps = Track(2, period)
        self.efforts, self.commands, self.unexplained = (Track(robot.m, period) for _ in range(3))
        self.innovation, self.latency, self.plan_age, self.silence = (
            Track(1, period) for _ in range(4)
        )
        self.saturated, self.mismatched = Spells(robot.m), Spells(robot.m)
        self.outside = Spells(robot.n)
        self.late_plans, self.late_commands, self.surprised = Spells(), Spells(), Spells()
        self.limiting, self.trips = Spells(), Spells()
        self.first_trip, self._shut_down = "", False
        self.status: Status | None = None
        self.verdict: Status | None = None
        """The first status that has one."""
        self.released: float | None = None
        self.end, self.models = 0.0, 0
        self._target, self._offset = setup.target, 0.0
        self._measured: dict[float, float] = {}
        self._plan_stamp: float | None = None
        self._measured_at: float | None = None
        self._effort, self._disturbance = np.zeros((2, robot.m))
        self._held_at = self._calm_from = -math.inf
        envelope = self.task.derived.envelope
        inertia = np.diag(robot.mass_matrix(self.task.start))
        natural = (inertia * envelope.unit * envelope.frequency**2)[robot.driven]
        self._noise = _OF_NATURAL * np.minimum(natural, robot.effort_limit)
        self._slack = 1e-3 * envelope.unit + 4 * self.task.settings.sensors.position_noise
        self._refilter(self._noted(recording))

    def since_release(self, t: float) -> float:
        """Return a time as the verdict counts it, from the first applied effort."""
        return t - (self.released or 0.0)

    def effort_unit(self, j: int) -> str:
        return "N" if self.task.robot.tree.driven[j].kind == "prismatic" else "N·m"

    def _refilter(self, messages: Iterator[Message]) -> None:
        """Run the filter again, as a recording does not hold its innovations."""
        estimator = Estimator(self.task)
        for message in in_order_of_arrival(messages) if self.runner == "ros" else messages:
            if isinstance(message, Measurement | Applied | Model):
                with suppress(InputError):
                    estimator.receive(message.stamp, message)
            if isinstance(message, Measurement):
                t, health = min(message.stamp + self._offset, self.end), estimator.health()
                if surprise := float(health.values["normalised innovation"]):
                    self.innovation.add(t, surprise)
                    self.surprised.add(t, bool(health.warning) and t > self._calm_from)

    def _noted(self, recording: Recording) -> Iterator[Message]:
        origin = None
        for arrival, message in recording.arrivals(_KINDS):
            if isinstance(message, Status) and message.reason.endswith(SHUT_DOWN):
                self._shut_down = True
            # The nodes end in any order, and their silence is no fault.
            if self._shut_down:
                continue
            origin = arrival if origin is None else origin
            t = self.end = max(arrival - origin, self.end)
            match message:
                case Measurement(stamp):
                    self._measured[stamp] = t
                    if len(self._measured) > _MOST_UNANSWERED:
                        del self._measured[next(iter(self._measured))]
                case Estimate():
                    self._note_state(t, message)
                    if message.held:
                        self._held_at, self._measured_at = message.stamp, None
                    else:
                        self._note_running(t, message)
                case Plan(stamp):
                    self._plan_stamp = stamp
                case Command():
                    self._note_command(t, message)
                case Applied(_, effort) if len(effort):
                    self.released = t if self.released is None else self.released
                    self._effort = effort
                    self.efforts.add(t, effort)
                    self.saturated.add(t, np.abs(effort) >= _AT_LIMIT * self.effort_limit)
                case Aim(_, target):
                    self._target = target
                case Status():
                    self._note_status(t, message)
                case Model():
                    self.models += 1
            yield message

    def _note_state(self, t: float, estimate: Estimate) -> None:
        robot, target, self._offset = self.task.robot, self._target, t - estimate.stamp
        self.states.add(t, estimate.x)
        q, goal, frame = estimate.x[: robot.n], np.full(robot.n, np.nan), np.full(6, np.nan)
        if isinstance(target, TrajectoryTarget):
            goal = target.sample(np.array([estimate.stamp]))[0][0]
        elif not isinstance(target, PoseTarget):
            goal = target.position
        elif np.isfinite(q).all():
            frame[:3] = robot.frame_pose(q, self.task.frame)[:3, 3]
            frame[3:] = target.xyz
        self.goals.add(t, q - robot.difference(q, goal))
        self.frame.add(t, frame)

    def _note_running(self, t: float, estimate: Estimate) -> None:
        robot, efforts = self.task.robot, np.abs(self._effort)
        q, disturbance = estimate.x[: robot.n], estimate.disturbance[robot.driven]
        self.outside.add(t, outside := np.maximum(robot.lower - q, q - robot.upper) > self._slack)
        self._calm_from = t + _REBOUND if outside.any() else self._calm_from
        self._disturbance += (disturbance - self._disturbance) / (1 + _SMOOTHING / self.period)
        self.unexplained.add(t, error := self._disturbance + (estimate.strength - 1) * self._effort)
        least = np.maximum(np.maximum(_OF_OWN * efforts, _OF_GREATEST * efforts.max()), self._noise)
        self.mismatched.add(t, (np.abs(error) > least) & (t > self._calm_from))
        if self._measured_at is not None:
            self.silence.add(t, max(estimate.stamp - self._measured_at, 0.0))
        self._measured_at = estimate.measured_at
        if self._plan_stamp is not None and estimate.in_charge == "planner":
            # A plan begins one period after the estimate that it was made from.
            age = max(estimate.stamp - max(self._plan_stamp - self.period, self._held_at), 0.0)
            self.plan_age.add(t, age)
            self.late_plans.add(t, age > self.plan_due + self.period / 2 and t > self._calm_from)

    def _note_command(self, t: float, command: Command) -> None:
        self.commands.add(t, command.effort)
        if self.released is not None and command.stamp in self._measured:
            latency = max(t - self._measured.pop(command.stamp), 0.0)
            self.latency.add(t, latency)
            self.late_commands.add(t, latency > self.period)

    def _note_status(self, t: float, status: Status) -> None:
        tripped = status.guard == "tripped"
        self.trips.add(t, tripped and not (self.status and self.status.guard == "tripped"))
        self.first_trip = self.first_trip or tripped * status.reason
        if status.guard in ("active", "limiting"):
            self.limiting.add(t, status.guard == "limiting")
        self.gaps.add(t, (status.distance, status.angle))
        self.status = status
        if self.verdict is None and status.verdict != "running":
            self.verdict = status
