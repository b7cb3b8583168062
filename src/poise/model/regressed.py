"""Motion as a function that was fitted to data, a = f(q, v, u). It knows nothing of bodies."""

from collections.abc import Callable

import casadi as ca

from poise.compiler.graph import symbols
from poise.compiler.parameters import Parameters
from poise.core.arrays import Expression
from poise.model.dynamics import Dynamics, solve
from poise.model.tree import Tree


class Regressed(Dynamics):
    """Mass and weight follow from how the driven joints answer a small effort.

    The parameter `least_response` is, for each driven joint, the least acceleration per unit of
    effort that is believed: far from its data, a fit may claim that a motor does nothing, or pulls
    backwards. The parameter `error` is `Dynamics.error`. Nothing shows a passive joint's mass, so
    it counts as 1.
    """

    def __init__(
        self,
        tree: Tree,
        numbers: Parameters,
        function: Callable[[dict[str, Expression], Expression, Expression, Expression], Expression],
    ) -> None:
        """`function` takes the parameters by name, then q, v and u."""
        parameters, p = numbers.symbols()
        super().__init__(tree, parameters)
        q, v, u = symbols(self.size), symbols(self.size), symbols(len(self._driven))
        a, self._least, self.error = function(p, q, v, u), p["least_response"], p["error"]
        self._value = ca.Function("value", [q, v, u, parameters], [a])
        slopes = ca.jacobian(a, ca.vertcat(q, v, u))
        self._slopes = ca.Function("slopes", [q, v, u, parameters], [slopes])

    def acceleration(self, q: Expression, v: Expression, effort: Expression) -> Expression:
        return self._value(q, v, effort[self._driven], self.parameters)

    def inverse_dynamics(self, q: Expression, v: Expression, a: Expression) -> Expression:
        coasting, response = self.response(ca.vertcat(q, v), v, ca.SX.zeros(self.size), 0.0)
        return self.on_all_joints(solve(response, a[self._driven] - coasting))

    def mass(self, q: Expression) -> Expression:
        rest, mass = ca.SX.zeros(self.size), ca.SX.eye(self.size)
        response = self.response(ca.vertcat(q, rest), rest, rest, 0.0)[1]
        mass[self._driven, self._driven] = solve(response, ca.SX.eye(len(self._driven)))
        return mass

    def stiffness(self, q: Expression) -> Expression:
        rest, holding = ca.SX.zeros(self.size), self.gravity(q)[self._driven]
        return -self.mass(q) @ self._slopes(q, rest, holding, self.parameters)[:, : self.size]

    def stage(
        self,
        q: Expression,
        v: Expression,
        slip: Expression,
        tau: Expression,
        drag: Expression,
        lead: Expression,
    ) -> Expression:
        u = tau[self._driven, :]
        point = q[:, 0], v[:, 0], u[:, 0], self.parameters
        if q.size2() == 1:
            return self._value(*point)
        return ca.horzcat(self._value(*point), self._slopes(*point) @ ca.vertcat(q, v, u)[:, 1:])

    def response(
        self, x: Expression, sliding: Expression, effort: Expression, duration: Expression
    ) -> tuple[Expression, Expression]:
        n, driven = self.size, self._driven
        point = x[:n], x[n:], effort[driven], self.parameters
        slopes = self._slopes(*point)[driven, 2 * n :]
        diagonal = ca.fmax(ca.diag(slopes), self._least)
        scale = ca.diag(ca.sqrt(diagonal))
        coupling = (slopes + slopes.T) / 2 - ca.diag(ca.diag(slopes))
        # Diagonal dominance makes it definite.
        spread = ca.sum2(ca.fabs(coupling) / (ca.diag(scale) @ ca.diag(scale).T))
        shrink = ca.fmax(1, ca.mmax(spread) / 0.95)
        return self._value(*point)[driven], ca.diag(diagonal) + coupling / shrink
