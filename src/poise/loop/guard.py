"""The guard, through which every effort passes."""

import math
from typing import NamedTuple

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.messages import Applied, Command, Estimate, GuardState
from poise.hardware.settings import SafeAction
from poise.loop.limiter import Limiter
from poise.tasks.task import Task


class Output(NamedTuple):
    to_drive: Array
    """What to send: the whole effort, less gravity if the drive adds that itself."""
    applied: Applied


class Guard:
    """Limits commands, and latches the safe action on a fault.

    "hold" brakes and then keeps the position, "damp" only resists motion, and "zero" sends
    nothing. While measurements are stale, "hold" goes on from the model's prediction, and "damp"
    sends nothing. Once they cannot be trusted, "hold" only carries the weight that it last knew.
    """

    def __init__(
        self, task: Task, adds_gravity: bool, safe_action: SafeAction | None = None
    ) -> None:
        derived, settings, self._robot = task.derived, task.settings.guard, task.robot
        self._period, self._adds_gravity = 1 / task.rate, adds_gravity
        self._timeout = derived.timeout
        all_driven = self._robot.m == self._robot.n
        self._safe_action = (
            safe_action or settings.safe_action or ("hold" if all_driven else "damp")
        )
        self._limiter = Limiter(derived.envelope, self._period, derived.ramp, derived.bandwidth)
        self._braking, self._settling = derived.envelope.braking, 2 / derived.bandwidth
        self.state: GuardState = "waiting"
        self.reason = ""
        """Why it tripped."""
        self._command: Command | None = None
        self._last: Applied | None = None
        self._hold_at = np.zeros(self._robot.n)
        self._brake_until: float | None = None
        self._distrusts, self._weights = False, np.zeros((2, self._robot.m))

    def accept(self, t: float, command: Command) -> None:
        """Take the command that arrived at `t`."""
        effort = command.effort
        if effort.shape != (self._robot.m,) or not math.isfinite(effort.sum() + command.stamp):
            self.trip("a command was not finite, or not for these joints")
        else:
            self._command = Command(min(command.stamp, t), effort)

    def trip(self, reason: str) -> None:
        """Latch the safe action. The first reason is kept."""
        if self.state != "tripped":
            self.state, self.reason = "tripped", reason

    def distrust(self, reason: str) -> None:
        """If there is a `reason`, trip, and act without the estimate until reset."""
        if reason:
            self.trip(reason)
            self._distrusts = True

    def reset(self, t: float) -> None:
        """Release the latch, or refuse while no fresh command could take over."""
        if self.state != "tripped":
            return
        if self._command is not None and t - self._command.stamp > self._timeout:
            raise InputError(f"No fresh command has come for {t - self._command.stamp:.3f} s.")
        self.state, self.reason = "waiting" if self._command is None else "active", ""
        self._distrusts = False

    def is_due(self, t: float) -> bool:
        """Return whether the robot is moving, and no command has come for the last period."""
        return self._last is not None and (
            self.state == "tripped" or t - self._last.stamp > 1.5 * self._period
        )

    def act(self, t: float, estimate: Estimate) -> Output:
        """Return the effort to apply from `t` on. Before any command, that is the safe action."""
        blind = t - estimate.measured_at > self._timeout
        if blind:
            self.trip(f"no measurement of every joint came for {t - estimate.measured_at:.3f} s")
        if self._command is not None and t - self._command.stamp > self._timeout:
            self.trip(f"no fresh command came for {t - self._command.stamp:.3f} s")
        gravity, added = self._weights
        if self._distrusts:
            effort = gravity if self._safe_action == "hold" else added
        else:
            effort = self._effort(t, estimate, blind)
        if not math.isfinite(effort.sum() + self._weights.sum()):
            self.trip("the estimate of the state was not finite")
            effort = gravity[:] = added[:] = np.zeros(self._robot.m)
        limit = self._robot.effort_limit
        to_drive = np.minimum(np.maximum(effort - added, -limit), limit)
        self._last = Applied(t, np.minimum(np.maximum(to_drive + added, -limit), limit))
        return Output(to_drive, self._last)

    def _effort(self, t: float, estimate: Estimate, blind: bool) -> Array:
        """Return the whole effort, and note the robot's weight and what the drives add of it."""
        robot, last = self._robot, self._last
        command = None if self.state == "tripped" or self._command is None else self._command.effort
        if command is None:
            self._choose_hold(t, estimate.x)
        else:
            self._brake_until = None
        if last is None or t < last.stamp:
            # Support against gravity applies at once; only the rest ramps in.
            weight = self._limiter.limit(estimate, command, self._hold_at, np.zeros(robot.m), 0.0)
            previous, elapsed = weight.gravity.copy(), self._period
        else:
            previous, elapsed = last.effort, min(t - last.stamp, 2 * self._period)
        efforts = self._limiter.limit(estimate, command, self._hold_at, previous, elapsed)
        gravity, added = self._weights
        gravity[:], added[:] = efforts.gravity, efforts.added if self._adds_gravity else 0.0
        if command is not None:
            self.state = "limiting" if efforts.changed[0] > 1e-3 else "active"
        if command is not None or self._safe_action == "hold":
            return efforts.allowed
        return added + efforts.damping if self._safe_action == "damp" and not blind else added

    def _choose_hold(self, t: float, x: Array) -> None:
        """Let the position to hold follow the robot until it has had the time to stop."""
        q, v = np.split(x, 2)
        if self._brake_until is None:
            self._brake_until = t + float(np.abs(v / self._braking).max()) + self._settling
        if t <= self._brake_until:
            self._hold_at = q
