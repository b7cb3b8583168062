"""A real robot's place in the loop: its driver, the guard beside it, and arming."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from poise.core.component import Health
from poise.core.errors import InputError
from poise.core.messages import Arm, Command, Estimate, GuardState, Message, Reset, Stop
from poise.core.targets import Target
from poise.loop.guard import EASING
from poise.loop.readout import Readout, motors_off
from poise.tasks.task import Task

LONGEST_STOP = 1.0
"""Seconds for which the safe action may brake a robot before its motors are switched off."""
# A joint has stopped below this share of a typical speed, beyond noise.
_STOPPED, _DEVIATIONS = 0.01, 3.0


class Rig(Readout):
    """Starts with the motors off, and obeys commands only from `Arm` to a trip or a disarming.

    After a trip the safe action goes on through a reset, so that a held arm stays up. The motors
    are switched off when it has nothing to send, when they no longer obey, and on disarming.
    """

    def __init__(self, task: Task, target: Target) -> None:
        envelope, self._driven = task.derived.envelope, task.robot.driven
        slow = _STOPPED * envelope.frequency * envelope.unit
        self._slow = slow[self._driven] + _DEVIATIONS * task.velocity_noise
        self._armed, self._begun, self._off_by = False, False, math.inf
        self._enabled_at, self._just_enabled = -math.inf, False
        self._answered = self._pending = False
        super().__init__(task, target)

    @property
    def state(self) -> GuardState:
        if self._guard.state == "tripped" or (self._armed and self._motors.ready):
            return self._guard.state
        return "holding" if self._motors.on else "disarmed"

    @property
    def busy(self) -> bool:
        return self._motors.on and (not self._motors.ready or self._off_by < math.inf)

    def tick(self, t: float) -> Sequence[Message]:
        motors, guard = self._motors, self._guard
        messages = self._measure(t)
        if self._just_enabled and self._armed and (offer := self._preflight.command):
            # No measurement went out meanwhile, so no command could have been made.
            motors.excuse(t)
            guard.accept(t, Command(t, offer.effort))
        self._just_enabled = False
        if motors.fault:
            guard.trip(motors.fault)
        motors.doubts_home |= bool(self._observer.fault)
        if self._armed and motors.ready and not self._begun:
            self._begin(t)
        # Acting just before the answer to a measurement would leave that none of the rate limit.
        awaits, self._answered = self._answered and bool(messages), self._answered and not messages
        if motors.on and self._estimate is not None:
            guard.watch(t, self._estimate)
            due = self._pending or guard.state == "tripped" or (guard.is_due(t) and not awaits)
            if due or not self._armed or motors.lost(t):
                messages += self._act(t)
            else:
                motors.keep_alive(t)
        return [*messages, *self._report(t)]

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, Command):
            self._preflight.hear(t, message)
            self._latency.add(t - message.stamp)
            if not self._armed or self._just_enabled or message.stamp <= self._enabled_at:
                return ()
            self._guard.accept(t, message)
            self._answered = True
            # Between `sense` and `tick`, the estimate lacks the newest reading.
            self._pending = self._sensed
            return () if self._sensed else self._act(t)
        if isinstance(message, Arm) and message.on:
            return [*self._arm(t), *self._report(t)]
        if isinstance(message, Arm):
            self._disarm(t)
        elif isinstance(message, Stop):
            self._guard.trip(message.reason)
        elif isinstance(message, Reset):
            self._reset(t)
        else:
            return super().receive(t, message)
        return [*self._act(t), *self._report(t)]

    def health(self) -> Health:
        health = super().health()
        return health if self._armed or health.error else replace(health, warning="Not armed")

    def _arm(self, t: float) -> Sequence[Message]:
        guard, motors = self._guard, self._motors
        if guard.state == "tripped":
            raise InputError(
                f"The guard has tripped: {guard.reason}. Mend that, and call poise/reset "
                "(`poise reset`) first."
            )
        if self._armed:
            return ()
        if self.busy:
            raise InputError("The robot is being disarmed. Try again in a second.")
        measured_at = self._observer.readings.measured_at
        estimate, offer = self._preflight.check_arming(t, measured_at, self._estimate)
        guard.ease_in(math.inf)
        self._begun = False
        guard.accept(t, offer)
        if motors.on:
            self._begin(t)
        else:
            self._switch_on(t, estimate)
        self._armed = True
        return self._act(t)

    def _switch_on(self, t: float, estimate: Estimate) -> None:
        try:
            support = self._guard.act(t, estimate).to_drive
            if self._guard.reason:
                raise InputError(f"The guard has tripped: {self._guard.reason}.")
            self._motors.enable(t, support)
        except InputError:
            self._guard.release()
            raise
        self._enabled_at, self._just_enabled = t, True

    def _begin(self, t: float) -> None:
        self._guard.ease_in(t)
        self._begun = True
        if self._started is None:
            self._started = t + EASING

    def _disarm(self, t: float) -> None:
        if self._motors.on:
            self._judge.look(self._guard.reason or "the robot was disarmed")
            self._armed, self._off_by = False, min(self._off_by, t + LONGEST_STOP)
            self._guard.stand_by()

    def _reset(self, t: float) -> None:
        if self._guard.state != "tripped":
            return
        if self._motors.on and (fault := self._motors.fault or self._observer.fault):
            raise InputError(f"The fault is still there: {fault}. Disarm, mend it, and reset.")
        self._armed = False
        self._motors.acknowledge()
        self._guard.stand_by()
        self._guard.reset(t)

    def _act(self, t: float) -> Sequence[Message]:
        guard, motors, estimate = self._guard, self._motors, self._estimate
        if not motors.on or estimate is None:
            return ()
        if lost := motors.lost(t):
            guard.trip(lost)
            return self._switch_off(t)
        to_drive, applied = guard.act(t, estimate)
        self._pending = False
        self._armed &= guard.state != "tripped"
        if not self._armed and (guard.has_nothing_to_send or self._has_stopped(t, estimate)):
            # A link that repeats its last effort is left with one that does no harm.
            motors.write(t, guard.weight)
            return self._switch_off(t)
        motors.write(t, to_drive)
        self._observer.apply(applied)
        return (applied,)

    def _has_stopped(self, t: float, estimate: Estimate) -> bool:
        speed = np.abs(np.split(estimate.x, 2)[1][self._driven])
        return t >= self._off_by or (self._off_by < math.inf and bool((speed < self._slow).all()))

    def _switch_off(self, t: float) -> Sequence[Message]:
        self._motors.disable()
        self._armed, self._off_by = False, math.inf
        self._guard.release()
        self._observer.apply(off := motors_off(t))
        return (off,)
