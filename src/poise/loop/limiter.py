"""The guard's arithmetic: the effort nearest to a command that keeps the robot inside its limits.

Each driven joint's acceleration has a band. Inside it, neither the joint's speed nor the point
where it could stop closes on a limit faster than with the time constant of the reaction time.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from poise.compiler.graph import Graph
from poise.compiler.parameters import Parameters
from poise.core.arrays import Array, Expression
from poise.core.messages import Estimate
from poise.model.costs import excess
from poise.model.dynamics import solve
from poise.model.envelope import Envelope, stopping_point
from poise.model.integrators import step

_GUARD_MARGINS = 1


class Efforts(NamedTuple):
    """Views that the next `limit` overwrites."""

    allowed: Array
    """The command, or the effort that holds the robot, inside all limits."""
    damping: Array
    """The effort that only resists motion."""
    gravity: Array
    added: Array
    """What drives that add gravity are taken to add: the description's, whatever was learned."""
    changed: Array
    """One number: the largest change to the command, as a share of the effort limit."""


class Limiter:
    def __init__(
        self, envelope: Envelope, period: float, ramp: float, bandwidth: float, leeway: Array
    ) -> None:
        """Efforts stay within `leeway` of the support against gravity."""
        self._robot = robot = envelope.robot
        lower, upper = envelope.bounds(_GUARD_MARGINS)
        self._parameters = p = Parameters(
            x=np.zeros(2 * robot.n),
            disturbance=np.zeros(robot.n),
            strength=np.ones(robot.m),
            command=np.zeros(robot.m),
            holding=0.0,
            hold_at=np.zeros(robot.n),
            previous=np.zeros(robot.m),
            elapsed=0.0,
            share=1.0,
            period=period,
            ramp=ramp,
            bandwidth=bandwidth,
            # Finite, so that no infinity meets a zero.
            lower=np.maximum(lower, -1e100),
            upper=np.minimum(upper, 1e100),
            limit=robot.effort_limit,
            leeway=np.minimum(leeway, 1e100),
            braking=envelope.braking,
            reaction=envelope.reaction,
            model=robot.parameters.values,
        )
        self._efforts = Efforts(*(np.zeros(size) for size in [robot.m] * 4 + [1]))
        self._run = robot.kernel("guard", None, self._graph).bind(p.values, *self._efforts)

    def limit(
        self,
        estimate: Estimate,
        command: Array | None,
        hold_at: Array,
        previous: Array,
        elapsed: float,
        share: float = 1.0,
    ) -> Efforts:
        """Return the efforts for `command`, or without one for holding the robot at `hold_at`.

        `previous` has been acting for `elapsed` seconds. Only this `share` of the acceleration
        that the command asks for is given.
        """
        p = self._parameters
        p["x"], p["disturbance"], p["strength"] = (
            estimate.x,
            estimate.disturbance,
            estimate.strength,
        )
        p["previous"], p["elapsed"], p["holding"] = previous, elapsed, command is None
        if command is None:
            p["hold_at"] = hold_at
        else:
            p["command"], p["share"] = command, share
        self._run()
        return self._efforts

    def _graph(self) -> Graph:
        robot, model = self._robot, self._robot.dynamics
        values, p = self._parameters.symbols(model=model.parameters)
        n, driven, strength = robot.n, robot.driven, p["strength"]
        # In here, efforts are as the joints feel them.
        limit, previous, command = (strength * p[name] for name in ("limit", "previous", "command"))
        q, v, w = p["x"][:n], p["x"][n:], p["bandwidth"]
        # Over the coming period, the driven joints accelerate at coasting + response·u. Taken at
        # its start, that would be far off where two axes almost line up.
        half, acting = p["period"] / 2, model.on_all_joints(previous) + p["disturbance"]
        middle = step(model, "semi_implicit_euler", p["x"], acting, half)[0]
        coasting, response = model.response(middle, v, p["disturbance"], p["period"])

        def effort_for(acceleration: Expression) -> Expression:
            return solve(response, acceleration - coasting)

        braking = p["braking"][driven]
        settle = (w**2 * robot.symbolic_difference(p["hold_at"], q) - 2 * w * v)[driven]
        hold = effort_for(settle / ca.fmax(1, ca.norm_inf(settle / braking)))
        weights = model.gravity(q)[driven], robot.equations.gravity(q)[driven]
        support, leeway = strength * weights[0], strength * p["leeway"]
        bounds = _clip(support - leeway, -limit, limit), _clip(support + leeway, -limit, limit)
        lowest, highest = (self._band(p, bound)[driven, :] for bound in (p["lower"], p["upper"]))
        lowest, highest = ca.fmax(lowest[:, 0], lowest[:, 1]), ca.fmin(highest[:, 0], highest[:, 1])
        gentlest = _clip(effort_for(_clip(0, lowest, highest)), *bounds)
        within = _clip(command, *bounds)
        eased = within + (1 - p["share"]) * (gentlest - within)
        wanted = ca.if_else(p["holding"], _clip(hold, *bounds), eased)

        def into_band(u: Expression) -> Expression:
            acceleration = coasting + response @ u
            u = u + solve(response, _clip(acceleration, lowest, highest) - acceleration)
            return _towards(gentlest, u, *bounds)

        # The rate limit is spent on staying inside the band first, and on the command after that.
        most = limit * p["elapsed"] / p["ramp"]
        reachable = previous - most, previous + most
        u = _towards(previous, into_band(previous), *reachable)
        u = _clip(_towards(u, into_band(wanted), *reachable), *bounds)
        damping = solve(response, -2 * w * v[driven])
        damping /= ca.fmax(1, ca.norm_inf(damping / ca.fmin(limit, leeway)))
        changed = ca.norm_inf((u - ca.if_else(p["holding"], hold, command)) / limit)
        return Graph([], [u / strength, damping / strength, *weights, changed], [values])

    def _band(self, p: dict[str, Expression], bound: Expression) -> Expression:
        """Return the accelerations that just respect a bound on position, and on velocity."""
        n, braking, reaction = self._robot.n, p["braking"], p["reaction"]
        q, v = p["x"][:n], p["x"][n:]
        room = bound[:n] - stopping_point(q, v, braking, reaction)
        position = (room / reaction - v) / (reaction + ca.fabs(v) / braking)
        return ca.horzcat(position, (bound[n:] - v) / reaction)


def _towards(
    start: Expression, end: Expression, lower: Expression, upper: Expression
) -> Expression:
    """Return the furthest point inside the bounds on the line from `start`, which is inside.

    Clipping each joint alone would turn the acceleration, perhaps out of its band.
    """
    over = ca.fabs(excess(end, lower, upper)) / (ca.fabs(end - start) + 1e-300)
    return end + (start - end) * ca.fmin(ca.mmax(over), 1)


def _clip(value: Expression, lower: Expression, upper: Expression) -> Expression:
    return ca.fmin(ca.fmax(value, lower), upper)
