"""Joint positions that put a frame at a target."""

import casadi as ca
import numpy as np

from poise.compiler.graph import Graph, symbols
from poise.compiler.parameters import Parameters
from poise.core.angles import wrapped
from poise.core.arrays import Array
from poise.core.targets import PoseTarget
from poise.model.dynamics import solve
from poise.model.envelope import Envelope, random_positions
from poise.model.equations import rotation_error

_STARTS = 128
_ROUNDS, _STEPS_PER_ROUND = 12, 10
# Errors are in robot lengths. A radian counts as this many.
_RADIAN = 0.3
# A solution whose error is within this of the best is as good, so the nearest of them is taken.
_AS_GOOD = 1e-4
_LARGEST_STEP = 0.5
# Gravity may take this share of a motor's effort, and the rest is left for moving and braking.
_EASY_LOAD, _AS_EASY = 0.8, 0.02
_RETRIES, _ALONG = 3, np.linspace(0, 1, 9)[1:, None, None]


class InverseKinematics:
    """Damped least squares from many starts at once, inside [lower, upper].

    The first starts lie close to the robot, so a near solution is found if there is one.
    """

    def __init__(self, envelope: Envelope, frame: str, lower: Array, upper: Array) -> None:
        robot = envelope.robot
        self._robot, self._frame, self._unit = robot, frame, envelope.unit
        self._far = random_positions(robot, envelope.size, _STARTS)
        leaders = [joint.mimic.joint for joint in robot.tree.joints if joint.mimic]
        self._periodic = ~robot.prismatic & ~np.isin(robot.joint_names, leaders)
        self._spread = np.minimum(1.0, (2 * np.arange(_STARTS) / _STARTS) ** 2)[:, None]
        self._parameters = Parameters(
            xyz=np.zeros(3),
            rotation=np.eye(3),
            turns=0.0,
            size=envelope.size,
            unit=envelope.unit,
            lower=lower,
            upper=upper,
        )
        kernel = robot.kernel("inverse kinematics", frame, self._graph, wide=True)
        self._qs, self._errors = np.zeros((2, _STARTS, robot.n)), np.zeros(_STARTS)
        self._steps = [
            kernel.bind(source, self._parameters.values, result, self._errors, rows=_STARTS)
            for source, result in (self._qs, self._qs[::-1])
        ]

    def solve(self, target: PoseTarget, near: Array) -> Array:
        """Return the positions that reach `target` soonest from `near`, or else come closest.

        If gravity strains a motor there or on the way, a further solution that spares it wins.
        """
        p = self._parameters
        p["xyz"], p["turns"] = target.xyz, 0.0 if target.rotation is None else _RADIAN
        p["rotation"] = np.eye(3) if target.rotation is None else target.rotation
        best = self._nearest(self._solutions(near, near, hurried=True), near)
        (least,) = self._strain(best[None], near)
        for _ in range(_RETRIES):
            if not least > _AS_EASY:
                break
            qs = self._solutions(best, near, hurried=False)
            strain = self._strain(qs, near)
            if not strain.min() < least - _AS_EASY / 4:
                break
            least = strain.min()
            best = self._nearest(qs[strain <= least + _AS_EASY], near)
        return best

    def _solutions(self, middle: Array, near: Array, *, hurried: bool) -> Array:
        """Return the best that starts around `middle` lead to, in the turn nearest to `near`."""
        p, qs = self._parameters, self._qs[0]
        qs[:] = np.clip(middle + self._spread * (self._far - middle), p["lower"], p["upper"])
        for _ in range(_ROUNDS):
            for step in self._steps * (_STEPS_PER_ROUND // 2):
                step()
            if hurried and self._errors[0] < _AS_GOOD / 100:
                break
        # A joint with more than a turn of range gives the same pose a whole turn nearer.
        turned = near + wrapped(qs - near, 1.0, np.floor)
        qs = np.where(self._periodic & (p["lower"] <= turned) & (turned <= p["upper"]), turned, qs)
        errors = np.nan_to_num(self._errors, nan=np.inf)
        return qs[errors <= errors.min() + _AS_GOOD]

    def _nearest(self, qs: Array, near: Array) -> Array:
        return qs[np.argmin(np.linalg.norm((qs - near) / self._unit, axis=1))]

    def _strain(self, qs: Array, near: Array) -> Array:
        """Return the load beyond an easy one at each of `qs`, plus the worst on the way there."""
        robot, paths = self._robot, near + _ALONG * (qs - near)
        gravity = robot.statics(paths.reshape(-1, robot.n))[1].reshape(paths.shape)
        load = (np.abs(gravity[..., robot.driven]) / robot.effort_limit).max(axis=2)
        excess = np.maximum(load - _EASY_LOAD, 0.0)
        return excess[-1] + excess.max(axis=0)

    def _graph(self) -> Graph:
        q, (values, p) = symbols(self._robot.n), self._parameters.symbols()
        position, rotation = self._robot.equations.frame_pose(q, self._frame)
        error = ca.vertcat(
            (position - p["xyz"]) / p["size"], p["turns"] * rotation_error(rotation, p["rotation"])
        )
        slopes = ca.jacobian(error, q) @ ca.diag(p["unit"])
        downhill = -slopes.T @ error
        blocked = ca.logic_or(
            ca.logic_and(q <= p["lower"], downhill < 0), ca.logic_and(q >= p["upper"], downhill > 0)
        )
        slopes = slopes @ ca.diag(1 - blocked)
        # Damping that grows with the error settles on the closest pose to a target out of reach.
        distance = ca.norm_2(error)
        damping = 1e-9 + distance * ca.fmin(0.5, 0.02 + 5 * distance)
        move = -slopes.T @ solve(slopes @ slopes.T + damping * ca.SX.eye(6), error)
        move *= p["unit"] / ca.fmax(1, ca.norm_inf(move) / _LARGEST_STEP)
        moved = ca.fmin(ca.fmax(q + move, p["lower"]), p["upper"])
        return Graph([q], [moved, distance], [values])
