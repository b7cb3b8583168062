"""The guard, through which every effort passes."""

import math
from typing import NamedTuple

import numpy as np

from poise.control.reach import Reach
from poise.core.arrays import Array, is_finite
from poise.core.errors import InputError
from poise.core.messages import Applied, Command, Estimate, GuardState
from poise.hardware.settings import SafeAction
from poise.loop.expectation import lag_of
from poise.loop.limiter import Limiter
from poise.loop.tracking import Tracking
from poise.model.lumped import Lumped
from poise.tasks.task import Task

EASING = 0.2
"""Seconds in which commands take full effect on a robot that has just been armed."""

SHUT_DOWN = "the plant was shut down"
"""The one reason for a trip that is no fault."""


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
        if isinstance(task.robot.form, Lumped) and not adds_gravity:
            raise InputError(
                "The learned model is of a robot whose drives carry its weight, and this one would "
                "fall. Set adds_gravity under simulator or hardware if they do; otherwise learn "
                "again without it."
            )
        derived, settings, self._robot = task.derived, task.settings.guard, task.robot
        self._period, self._adds_gravity = 1 / task.rate, adds_gravity
        self._timeout = derived.timeout
        all_driven = self._robot.m == self._robot.n
        self._safe_action = (
            safe_action or settings.safe_action or ("hold" if all_driven else "damp")
        )
        # A swing's cap is in its effort limits already.
        cap = settings.cap if isinstance(derived.strategy, Reach) and settings.cap != 1 else None
        leeway = (cap or math.inf) * self._robot.effort_limit
        self._limiter = Limiter(
            derived.envelope, self._period, derived.ramp, derived.bandwidth, leeway
        )
        self._tracking = Tracking(task)
        self._lag, self._eased_at, self._blind = lag_of(task), -math.inf, False
        self._braking, self._settling = derived.envelope.braking, 2 / derived.bandwidth
        self.state: GuardState = "waiting"
        self.reason = ""
        """Why it tripped."""
        self._command: Command | None = None
        self._last: Applied | None = None
        self._hold_at = np.zeros(self._robot.n)
        self._brake_until: float | None = None
        self._distrusts, self._weights = False, np.zeros((2, self._robot.m))

    @property
    def weight(self) -> Array:
        """What to send without sound measurements: for "hold", the weight that it last knew."""
        gravity, added = self._weights
        limit = self._robot.effort_limit
        return np.clip(gravity - added, -limit, limit) * (self._safe_action == "hold")

    @property
    def has_nothing_to_send(self) -> bool:
        """Whether the safe action comes to no more than motors that are off."""
        unsound = self._distrusts or self._blind
        return self._safe_action == "zero" or (self._safe_action == "damp" and unsound)

    def accept(self, t: float, command: Command) -> None:
        """Take the command that arrived at `t`."""
        effort = command.effort
        if effort.shape != (self._robot.m,) or not math.isfinite(
            sum(effort.tolist(), command.stamp)
        ):
            self.trip("a command was not finite, or not for these joints")
        else:
            self._command = Command(min(command.stamp, t), effort, command.expected)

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
        if self._distrusts:
            self._distrusts, self._brake_until = False, None

    def ease_in(self, t: float) -> None:
        """Give only support against gravity until `t`, and the rest over the `EASING` after it."""
        self._eased_at = t

    def stand_by(self) -> None:
        """Take the safe action until the next command, without a latch."""
        self._command = None
        if self.state != "tripped":
            self.state = "waiting"

    def release(self) -> None:
        """Forget the last effort, as the motors are off."""
        self.stand_by()
        self._last = self._brake_until = None

    def watch(self, t: float, estimate: Estimate) -> None:
        """Trip if measurements or commands are stale, or if the robot has left its plan."""
        command, self._blind = self._command, t - estimate.measured_at > self._timeout
        if self._blind:
            self.trip(f"no measurement of every joint came for {t - estimate.measured_at:.3f} s")
        self.distrust(self._tracking.runaway(estimate))
        if command is None:
            return
        if t - command.stamp > self._timeout:
            self.trip(f"no fresh command came for {t - command.stamp:.3f} s")
        eased = command.stamp > self._eased_at + EASING + self._lag
        if eased and (strayed := self._tracking.strayed(command, estimate)):
            self.trip(strayed)

    def is_due(self, t: float) -> bool:
        """Return whether the robot is moving, and no command has come for the last period."""
        return self._last is not None and (
            self.state == "tripped" or t - self._last.stamp > 1.5 * self._period
        )

    def act(self, t: float, estimate: Estimate) -> Output:
        """Return the effort to apply from `t` on. Before any command, that is the safe action."""
        self.watch(t, estimate)
        gravity, added = self._weights
        if self._distrusts:
            effort = gravity if self._safe_action == "hold" else added
        else:
            effort = self._effort(t, estimate)
        if not (is_finite(effort) and is_finite(self._weights)):
            self.trip("the estimate of the state was not finite")
            effort = gravity[:] = added[:] = np.zeros(self._robot.m)
        limit = self._robot.effort_limit
        to_drive = np.minimum(np.maximum(effort - added, -limit), limit)
        self._last = Applied(t, np.minimum(np.maximum(to_drive + added, -limit), limit))
        return Output(to_drive, self._last)

    def _effort(self, t: float, estimate: Estimate) -> Array:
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
        share = min(max((t - self._eased_at) / EASING, 0.0), 1.0)
        efforts = self._limiter.limit(estimate, command, self._hold_at, previous, elapsed, share)
        gravity, added = self._weights
        gravity[:], added[:] = efforts.gravity, efforts.added if self._adds_gravity else 0.0
        if command is not None:
            self.state = "limiting" if efforts.changed[0] > 1e-3 else "active"
        if command is not None or self._safe_action == "hold":
            return efforts.allowed
        return added + efforts.damping if self._safe_action == "damp" and not self._blind else added

    def _choose_hold(self, t: float, x: Array) -> None:
        """Let the position to hold follow the robot until it has had the time to stop."""
        q, v = np.split(x, 2)
        # Where a prediction has held it, the robot may turn out not to be.
        if self._brake_until is None or self._blind:
            self._brake_until = t + float(np.abs(v / self._braking).max()) + self._settling
        if t <= self._brake_until:
            self._hold_at = q
