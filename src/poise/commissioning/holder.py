"""Keeps the driven joints in place while their map may be wrong.

Each joint has a spring and a damper, in its measured position. Unlike the loop's controllers
and its guard, that stays stable under a wrong sign or offset, as it uses no coupling between
joints. Under a wrong gear it may shake, and then it softens.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from poise.commissioning.session import Halt, Session
from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.model.envelope import random_positions
from poise.tasks.on_hardware import BEARING

RUNAWAY = 0.25
"""Units from its place at which a joint has the motors switched off."""
# The same for a robot that its drives carry. One that would be dropped is given up later still.
_FLOATING_RUNAWAY, _CARRIED_RUNAWAY = 0.4, 0.8
# A robot without weight: the units for which a joint is left alone, and its most units a second.
_FREE, _FASTEST = 0.1, 3.0
# The rate of damping in 1/s: at most this, and this share of the loop's own.
_DAMPING, _DAMPING_SHARE = 50.0, 0.3
# Feedback may give this many units/s², and this many times the weight: a wrong sign takes twice it.
_ACCELERATION, _WEIGHTS = 10.0, 2.5
# A joint shakes if it turns round at this many units a second, twice in so many time constants.
_SHAKING, _WITHIN, _SOFTER = 0.3, 2.0, 0.8


def bears_weight(session: Session, effort: Array) -> bool:
    return bool((np.abs(effort) > BEARING * session.robot.effort_limit).any())


class Holder:
    """Arrays follow the driven joints. `support` is the effort that should hold the robot."""

    def __init__(self, session: Session, pose: Array, support: Array) -> None:
        robot, derived, self._session = session.robot, session.task.derived, session
        self._driven = driven = robot.driven
        self._unit, self._limit = session.unit[driven], robot.effort_limit
        mass, lag = (
            robot.mass_matrix(pose),
            session.motors.beat + session.task.settings.sensors.delay,
        )
        self.inertia = 1 / np.diag(np.linalg.inv(mass))[driven]
        """Of each joint while the others are free."""
        self._damping = min(_DAMPING, _DAMPING_SHARE / lag)
        self.settling = 12 / self._damping
        """Seconds in which a small error dies away."""
        self._support, self._carries = support, bears_weight(session, support)
        self.has_weight = self._carries or (
            not isinstance(derived.strategy, Swing) and bears_weight(session, robot.gravity(pose))
        )
        weights = robot.statics(random_positions(robot, derived.envelope.size, 64))[1]
        self.leeway = _ACCELERATION * self._unit * np.diag(mass)[driven]
        self.leeway += _WEIGHTS * np.abs(weights).max(axis=0)[driven] * self.has_weight
        self.engaged = np.full(robot.m, self.has_weight)
        self.place, self.speed = session.q[driven], np.zeros(robot.m)
        """Where the joints should be, and how fast that place moves."""
        self.steady = self.effort = support
        """The effort that holds the robot, on average, and the one that was last written."""
        self.pulse: Array | None = None
        """If set, it is added to the steady effort, in place of feedback."""
        self._deaf, self._way, self._turned_at = False, np.zeros(robot.m), np.full(robot.m, -np.inf)

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Have the motors on for the block, and after it until a carried robot is supported."""
        session, motors = self._session, self._session.motors
        motors.acknowledge()
        motors.enable(session.pace.now(), self._support)
        motors.excuse(session.pace.now())
        session.each_beat = self._act
        try:
            session.watch(np.inf, lambda: motors.ready)
            yield
        finally:
            try:
                self.pulse, self.speed = None, np.zeros_like(self.speed)
                if motors.on:
                    self._let_go()
            finally:
                self._switch_off()

    def settle(self, speed: Array) -> None:
        """Wait until each joint has stayed below its `speed` for a while, or for long enough."""
        session, calm_from = self._session, self._session.t

        def settled() -> bool:
            nonlocal calm_from
            if (np.abs(session.v) > speed + session.jitter[1])[self._driven].any():
                calm_from = session.t
            return bool(session.t - calm_from >= 1.5 * self.settling * self.engaged.any() + 1e-3)

        session.watch(15 * self.settling, settled)

    @property
    def _would_fall(self) -> bool:
        return self._carries or (self.has_weight and bears_weight(self._session, self.steady / 3))

    def _let_go(self) -> None:
        session = self._session
        end = session.t + self.settling
        while self.engaged.any() and session.t < end:
            session.beat()
        if self._would_fall:
            session.user.await_support(session.beat)

    def _switch_off(self, *, holds: bool = True) -> None:
        motors = self._session.motors
        if motors.on:
            # A link that repeats its last effort is left with one that does no harm.
            motors.write(self._session.t, self.steady * (holds and self._would_fall))
            if motors.reading.enabled:
                self._session.before_off()
        self._session.each_beat = lambda: None
        motors.disable()

    def _act(self) -> None:
        session, motors, driven = self._session, self._session.motors, self._driven
        error, v = self.place - session.q[driven], session.v[driven]
        if trouble := motors.lost(session.t) or self._runaway(error, v):
            self._switch_off(holds=False)
            raise Halt(trouble)
        stale = session.t - float(session.stamps.min()) > session.task.derived.timeout
        if stale or not motors.ready:
            effort = self.steady * self.has_weight
        elif self.pulse is not None:
            effort = self.steady + self.pulse
        else:
            effort = self._feedback(error, self.speed - v)
        self.effort = np.clip(effort, -self._limit, self._limit)
        motors.write(session.t, self.effort)
        trouble = (motors.fault if motors.ready else "") or "the measurements stopped" * stale
        if trouble and not self._deaf:
            self._deaf = True
            raise Halt(trouble)

    def _feedback(self, error: Array, lag: Array) -> Array:
        t, jitter = self._session.t, self._session.jitter[:, self._driven]
        self.engaged |= np.abs(error) > _FREE * self._unit + jitter[0]
        turns = (np.abs(lag) > _SHAKING * self._unit + jitter[1]) & (lag * self._way <= 0)
        self.inertia[turns & (t - self._turned_at < _WITHIN / self._damping)] *= _SOFTER
        self._way[turns], self._turned_at[turns] = lag[turns], t
        damping = self.engaged * self.inertia * self._damping
        spring = 0.4 * self._damping * damping * error
        # Averaged, as a pulse goes on from it for long enough to show the least imbalance.
        holding = self._support + np.clip(spring, -self.leeway, self.leeway)
        share = 2 * self._session.motors.beat / self.settling
        self.steady = self.steady + share * (holding - self.steady)
        return self._support + np.clip(spring + damping * lag, -self.leeway, self.leeway)

    def _runaway(self, error: Array, v: Array) -> str:
        robot, jitter = self._session.robot, self._session.jitter[:, self._driven]
        furthest, fastest = (
            RUNAWAY,
            np.minimum(robot.velocity_limit[self._driven], _FASTEST * self._unit),
        )
        if self.has_weight:
            furthest, fastest = (
                _CARRIED_RUNAWAY if self._carries else _FLOATING_RUNAWAY,
                np.inf * fastest,
            )
        far, fast = np.abs([error, v]) - jitter > [furthest * self._unit, fastest]
        if not (far | fast).any():
            return ""
        i = int((far | fast).argmax())
        how = "fast" if fast[i] else "far"
        return f"'{robot.driven_names[i]}' went too {how}, so the motors went off"
