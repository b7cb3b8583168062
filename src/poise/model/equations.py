"""The rigid-body equations as CasADi expressions. They are written here and nowhere else.

    M(q)·a + b(q, v) + C(v)·v = τ

M is the mass matrix with the armature, b holds gravity, the velocity products and any fitted
residual, and C is the diagonal that makes C(v)·v the friction effort. `recursions` gives M·a + b
and M, and CasADi differentiates the first.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import casadi as ca

from poise.compiler.graph import symbols
from poise.compiler.parameters import Parameters
from poise.core.arrays import Expression
from poise.model.bodies import ROOT, lump
from poise.model.dynamics import Dynamics, solve
from poise.model.inertials import inertials_of
from poise.model.recursions import composite_mass, newton_euler, placement
from poise.model.tree import Joint, Tree


@dataclass(frozen=True)
class RigidBody:
    """The form whose parameters are those of `inertials`."""

    def blank(self, tree: Tree) -> Parameters:
        return inertials_of(tree)

    def dynamics(self, tree: Tree, parameters: Parameters) -> "Equations":
        return Equations(tree, parameters)


class Equations(Dynamics):
    """One robot's equations. Without `inertials`, the description's are folded in as constants."""

    def __init__(self, tree: Tree, inertials: Parameters | None = None) -> None:
        if inertials is None:
            parameters, self._p = symbols(0), inertials_of(tree).constants()
        else:
            parameters, self._p = inertials.symbols()
        super().__init__(tree, parameters)
        self._bodies, self._frames = lump(tree)
        self._moving = tree.moving

    def rigid_effort(self, q: Expression, v: Expression, a: Expression) -> Expression:
        """Return M(q)·a + b(q, v)."""
        return self._functions[0](q, v, a, self.parameters)

    def rigid_slopes(self, q: Expression, v: Expression, a: Expression) -> Expression:
        """Return the Jacobian of `rigid_effort` in [q, v]."""
        return self._functions[1](q, v, a, self.parameters)

    def mass(self, q: Expression) -> Expression:
        return self._functions[2](q, self.parameters)

    def felt_mass(self, q: Expression, duration: Expression) -> Expression:
        mass = ca.SX(self.mass(q))
        for i, body in enumerate(self._bodies):
            j = body.coordinate
            mass[j, j] += duration * body.multiplier**2 * self._p["damping"][i]
        return mass

    def stiffness(self, q: Expression) -> Expression:
        rest = ca.SX.zeros(self.size)
        return self.rigid_slopes(q, rest, rest)[:, : self.size]

    def drag(self, v: Expression) -> Expression:
        """Return the diagonal of C(v)."""
        drag, p = ca.SX.zeros(self.size), self._p
        for i, body in enumerate(self._bodies):
            # The offset only avoids 0/0: it changes tanh(s)/s by less than rounding does.
            s = ca.sqrt((body.multiplier * v[body.coordinate] / p["onset"][i]) ** 2 + 1e-16)
            slope = p["damping"][i] + p["friction"][i] / p["onset"][i] * ca.tanh(s) / s
            drag[body.coordinate] += body.multiplier**2 * slope
        return drag

    def inverse_dynamics(self, q: Expression, v: Expression, a: Expression) -> Expression:
        return self.rigid_effort(q, v, a) + self.drag(v) * v

    def acceleration(self, q: Expression, v: Expression, effort: Expression) -> Expression:
        return solve(self.mass(q), effort - self.inverse_dynamics(q, v, ca.SX.zeros(self.size)))

    def stage(
        self,
        q: Expression,
        v: Expression,
        slip: Expression,
        tau: Expression,
        drag: Expression,
        lead: Expression,
    ) -> Expression:
        """Return the dual of the `a` that solves M(q)·a + b(q, v) + C·(slip + lead·a) = τ.

        Its derivatives come from those of the left side, which cost far less than differentiating
        through the solve.
        """
        c = drag[:, 0]
        matrix = self.mass(q[:, 0]) + ca.diag(lead * c)
        bias = self.rigid_effort(q[:, 0], v[:, 0], ca.SX.zeros(self.size))
        a = solve(matrix, tau[:, 0] - bias - c * slip[:, 0])
        if q.size2() == 1:
            return a
        rigid = self.rigid_slopes(q[:, 0], v[:, 0], a) @ ca.vertcat(q, v)[:, 1:]
        friction = ca.diag(c) @ slip[:, 1:] + ca.diag(slip[:, 0] + lead * a) @ drag[:, 1:]
        return ca.horzcat(a, solve(matrix, tau[:, 1:] - rigid - friction))

    def response(
        self, x: Expression, sliding: Expression, effort: Expression, duration: Expression
    ) -> tuple[Expression, Expression]:
        n, driven = self.size, self._driven
        bias = self.rigid_effort(x[:n], x[n:], ca.SX.zeros(n)) + self.drag(sliding) * sliding
        right = ca.horzcat(effort - bias, ca.SX.eye(n)[:, driven])
        both = solve(self.felt_mass(x[:n], duration), right)[driven, :]
        return both[:, 0], both[:, 1:]

    def frame_pose(self, q: Expression, link: str) -> tuple[Expression, Expression]:
        """Return the position and the rotation matrix of `link` in the root link's frame."""
        index, pose = self._frames[link]
        position, rotation = ca.SX(pose[:3, 3]), ca.SX(pose[:3, :3])
        while index != ROOT:
            body = self._bodies[index]
            shift, turn = placement(body, q)
            position, rotation, index = shift + turn @ position, turn @ rotation, body.parent
        return position, rotation

    @cached_property
    def _functions(self) -> tuple[ca.Function, ca.Function, ca.Function]:
        n, p = self.size, self.parameters
        q, v, a = symbols(n), symbols(n), symbols(n)
        effort = newton_euler(self._bodies, self._p, q, v, a)
        for i, joint in enumerate(self._moving):
            effort[i] += self._p["residual"][i, :] @ residual_terms(joint, q[i], v[i])
        # Reverse mode takes a sixth fewer operations, which CasADi's own choice does not see.
        slopes = ca.jacobian(effort, ca.vertcat(q, v), {"allow_forward": False})
        return (
            ca.Function("effort", [q, v, a, p], [effort]),
            ca.Function("slopes", [q, v, a, p], [slopes]),
            ca.Function("mass", [q, p], [composite_mass(self._bodies, self._p, q)]),
        )


def residual_terms(joint: Joint, q: Expression, v: Expression) -> Expression:
    """Return efforts that no rigid body explains: an offset, a cable or a spring, and air."""
    spring = (q, q**2) if joint.kind == "prismatic" else (ca.sin(q), ca.cos(q))
    return ca.vertcat(1, *spring, v * ca.fabs(v))


def rotation_error(rotation: Expression, target: Expression) -> Expression:
    """Return the rotation vector from `target` to `rotation`, in the root link's frame."""
    relative = rotation @ target.T
    axis = ca.inv_skew(relative)
    # The offset only avoids 0/0 where the two agree.
    sine = ca.sqrt(ca.sumsqr(axis) + 1e-24)
    angle = ca.atan2(sine, (ca.trace(relative) - 1) / 2)
    # Half a turn leaves no axis to read. Any will do to move off it, but the length must be π.
    return ca.if_else(
        ca.logic_and(sine < 1e-9, angle > 1), ca.SX([math.pi, 0, 0]), axis * angle / sine
    )
