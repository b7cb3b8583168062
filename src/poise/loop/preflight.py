"""What must be so before a real robot is armed or homed. Each refusal names cause and mend."""

import math
from collections.abc import Iterable
from itertools import compress

import numpy as np

from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.messages import Command, Estimate
from poise.loop.motors import Motors
from poise.tasks.task import Task

# A robot rests once it has stayed within this share of a unit, beyond noise, for so many seconds.
_STILL, _RESTED, _DEVIATIONS = 0.02, 0.2, 6.0
# A plan may begin this share of a unit away, and where the robot was this many seconds ago.
_NEAR, _AGO = 0.05, 0.15
_MOST_LOAD = 0.95
# Seconds for which commands must have come in time: nodes that are still starting hold up the rest.
_STEADY = 0.2


class Preflight:
    def __init__(self, task: Task, motors: Motors) -> None:
        derived, sensors = task.derived, task.settings.sensors
        self._robot, self._motors, self._timeout = derived.envelope.robot, motors, derived.timeout
        self._unit, self._noise = derived.envelope.unit, _DEVIATIONS * sensors.position_noise
        self._may_move = isinstance(derived.strategy, Swing) and sensors.velocity
        self._anchor, self._moved_at = task.start, np.full(task.robot.n, math.inf)
        self.command: Command | None = None
        """The newest."""
        self._steady_since = math.inf
        self._robot.gravity(task.start)  # So that arming compiles nothing.

    def watch(self, estimate: Estimate) -> None:
        """Note which joints move."""
        q = estimate.x[: self._robot.n]
        moved = np.abs(self._robot.difference(q, self._anchor)) > _STILL * self._unit + self._noise
        moved |= self._moved_at > estimate.stamp
        self._anchor = np.where(moved, q, self._anchor)
        self._moved_at[moved] = estimate.stamp

    def hear(self, t: float, command: Command) -> None:
        if self.command is None or not t - self.command.stamp <= self._timeout:
            self._steady_since = t
        self.command = command

    def check_homing(self, t: float, measured_at: Array) -> None:
        """`measured_at` has the stamp of each joint's last position."""
        if self._motors.on:
            raise InputError("The motors are on. Disarm first, and put the joints at their homes.")
        self._check_measured(t, measured_at)
        self._check_rest(t)

    def check_arming(
        self, t: float, measured_at: Array, estimate: Estimate | None
    ) -> tuple[Estimate, Command]:
        """Return the estimate and the command to begin with, or raise `InputError`."""
        self._check_measured(t, measured_at)
        assert estimate is not None
        if unhomed := self._motors.unhomed:
            raise InputError(
                f"The encoder of {_listed(unhomed)} is not homed. Put each such joint at its "
                "`home`, and call poise/home (`poise home`)."
            )
        q, v = np.split(estimate.x, 2)
        self._check_pose(q)
        knows_speed = self._motors.on or np.isfinite(self._motors.reading.velocity).all()
        if not (self._may_move and knows_speed) or (np.abs(v) > self._robot.velocity_limit).any():
            self._check_rest(t)
        if (command := self.command) is None or not t - command.stamp <= self._timeout:
            raise InputError(
                "No fresh command is coming, so there is no plan yet. Try again in a moment. If "
                "that fails, see that the estimator, the planner and the tracker are active."
            )
        if t - self._steady_since < _STEADY:
            raise InputError(
                "Commands have only just begun to come in time. Try again in a moment. If that "
                "fails, the computer is too busy: end other programs, or lower the rate."
            )
        if not self._motors.on and command.expected is not None:
            away = np.abs(self._robot.difference(command.expected, q))
            if names := self._where(~(away <= _NEAR * self._unit + self._noise + _AGO * np.abs(v))):
                raise InputError(
                    f"The plan does not start where {names} is. Let the robot rest for a moment, "
                    "and see that the planner runs."
                )
        return estimate, command

    def _check_measured(self, t: float, measured_at: Array) -> None:
        if names := self._where(t - measured_at > self._timeout):
            fault = self._motors.fault or self._motors.reading.fault
            raise InputError(
                f"There is no fresh measurement of {names}{fault and f' ({fault})'}. Check the "
                "power, the cable, and each joint's name and id."
            )

    def _check_pose(self, q: Array) -> None:
        robot, slack = self._robot, self._noise + 1e-3 * self._unit
        for i, name in enumerate(robot.joint_names):
            if not robot.lower[i] - slack[i] <= q[i] <= robot.upper[i] + slack[i]:
                raise InputError(
                    f"'{name}' is at {q[i]:.4g}, outside its limits of {robot.lower[i]:.4g} to "
                    f"{robot.upper[i]:.4g}. Move it inside, or mend its offset, sign and gear in "
                    "hardware.actuators."
                )
        weights = np.abs(robot.gravity(q)[robot.driven])
        for name, weight, limit in zip(
            robot.driven_names, weights, robot.effort_limit, strict=True
        ):
            if not weight <= _MOST_LOAD * limit:
                raise InputError(
                    f"The limits cannot hold this pose: gravity takes {weight:.3g} at '{name}', "
                    f"which may use {limit:.3g}. Move the robot to a lighter pose, or raise "
                    "robot.effort_limit or guard.cap if the motor allows it."
                )

    def _check_rest(self, t: float) -> None:
        if names := self._where(t - self._moved_at < _RESTED):
            raise InputError(f"The robot is not at rest: {names} moves. Let it settle first.")

    def _where(self, wrong: Iterable[object]) -> str:
        return _listed(list(compress(self._robot.joint_names, wrong)))


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
