"""Finds a joint whose reading stays still where the robot could not: frozen, or blocked.

Coarse encoders and stiction also keep a reading the same. So it counts as frozen only once the
joint should have crossed several of the encoder's steps, whatever friction it could have. It should
if it was moving, if more effort acts on it than friction could take, or if its velocity says so.
"""

import casadi as ca
import numpy as np

from poise.compiler.graph import Graph, symbols
from poise.compiler.kernel import Kernel
from poise.compiler.routine import bind
from poise.core.arrays import Array
from poise.core.settings import SensorSettings
from poise.estimation.still_steps import BLOCKED, COARSEST, COASTED, Bounds, Now, Past, check
from poise.model.dynamics import solve
from poise.model.envelope import Envelope
from poise.model.robot import Robot

# Friction that the model lacks takes less than this share of an effort limit. Any joint is allowed
# what would stop it at this share of gravity's pull.
_STICTION, _LEAST_STICTION = 0.25, 0.15


class Stillness:
    def __init__(
        self, envelope: Envelope, sensors: SensorSettings, patience: float, cap: float | None
    ) -> None:
        """A joint is blocked if it pushes in vain with this `cap` of its limit; None for never."""
        robot, unit, n = envelope.robot, envelope.unit, envelope.robot.n
        self._robot, pull = robot, envelope.frequency**2 * unit
        rated = np.array([joint.effort_limit for joint in robot.tree.driven])
        friction = np.array([joint.friction for joint in robot.tree.moving])
        rest = np.clip(np.zeros(n), robot.lower, robot.upper)
        inertia = np.diag(robot.mass_matrix(rest))
        least = _LEAST_STICTION * pull + 2 * friction / inertia
        stiction, least[robot.driven] = least.copy(), (least * inertia)[robot.driven]
        stiction[robot.driven] = _STICTION * rated + 2 * friction[robot.driven]
        usable, limit = np.full((2, n), np.inf)
        if cap is not None:
            usable[robot.driven], limit[robot.driven] = cap * rated, robot.effort_limit
        noise, waits = np.full(n, sensors.position_noise), patience + np.array([0, sensors.delay])
        ends = robot.lower + COASTED * unit, robot.upper - COASTED * unit
        bounds = Bounds(
            unit, robot.circular, *ends, noise, stiction, least, pull, usable, limit, waits
        )
        self.grain = COARSEST * unit
        """The smallest step that each encoder has shown. It changes in place."""
        self._now = now = Now(*np.zeros((len(Now._fields), n)))
        self._past = np.zeros((len(Past._fields), n))
        self._state, self._before = np.zeros(2 * n + 2 * robot.m), np.zeros(n + 2)
        inputs = self._state, self._before, now.effort, robot.parameters.values
        self._weigh = _balance(robot).bind(*inputs, *now[4:])
        self._check = bind("the stillness check", check, now, Past(*self._past), bounds, self.grain)
        self.forget()

    def forget(self) -> None:
        self._past[0] = self._before[-2] = np.nan

    def fault(self, stamp: float, q: Array, v: Array, effort: Array, state: Array) -> str:
        """Return what is wrong, or "". `state` is the filter's, after these readings."""
        now, n, before = self._now, self._robot.n, self._before
        now.stamp[:], now.position[:], now.velocity[:] = stamp, q, v
        now.effort[self._robot.driven], self._state[: len(state)] = effort, state
        before[-1] = 1 / (stamp - before[-2]) if stamp > before[-2] else 0.0
        self._weigh()
        before[:n], before[-2] = state[n : 2 * n], stamp
        joint, kind = divmod(self._check(), 3)
        name = self._robot.joint_names[joint]
        if kind == BLOCKED:
            return f"'{name}' is blocked or overloaded: all the effort it may use does not move it"
        return (
            kind * f"the sensor of '{name}' cannot be trusted: it is frozen, or the joint is jammed"
        )


def _balance(robot: Robot) -> Kernel:
    """Return the kernel for the last four fields of `Now`."""

    def build() -> Graph:
        n, m, driven, model = robot.n, robot.m, robot.driven, robot.dynamics
        z, before, effort = symbols(2 * n + 2 * m), symbols(n + 2), symbols(n)
        q, v, d, s = ca.vertsplit(z, [0, n, 2 * n, 2 * n + m, 2 * n + 2 * m])
        a, u = (v - before[:n]) * before[n + 1], effort[driven]
        coasting, response = model.response(z[: 2 * n], v, ca.SX.zeros(n), 0.0)
        mass = solve(response, ca.SX.eye(m))
        needed = model.on_all_joints(mass @ (a[driven] - coasting))
        # Passive joints go by how the driven ones really move, which friction may hinder.
        unexplained = model.acceleration(q, v, needed) - a if m < n else ca.SX.zeros(n)
        inertia = ca.SX.ones(n)
        unexplained[driven], inertia[driven] = u - needed[driven], ca.diag(mass)
        outputs = [unexplained, unexplained + inertia * a, model.on_all_joints(-d - s * u), inertia]
        return Graph([z, before, effort], outputs, [model.parameters])

    return robot.kernel("balance", None, build)
