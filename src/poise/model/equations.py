"""The rigid-body equations as CasADi expressions. They are written here and nowhere else.

    M(q)·a + b(q, v) + C(v)·v = τ

M is the mass matrix with the armature, b holds gravity and the velocity products, and C is the
diagonal that makes C(v)·v the friction effort. One recursive Newton-Euler pass (Featherstone,
Rigid Body Dynamics Algorithms, chapter 5) gives M·a + b, and CasADi differentiates it for the rest.
"""

import math

import casadi as ca
import numpy as np

from poise.compiler.graph import symbols
from poise.core.arrays import Expression
from poise.model.bodies import ROOT, Body, lump
from poise.model.tree import GRAVITY, Tree


class Equations:
    """One robot's equations. Arguments and results are columns over its moving joints."""

    def __init__(self, tree: Tree) -> None:
        self._bodies, self._frames = lump(tree)
        self.size = n = len(tree.moving)
        self._driven = [i for i, joint in enumerate(tree.moving) if joint.role == "driven"]
        q, v, a = symbols(n), symbols(n), symbols(n)
        effort = self._newton_euler(q, v, a, GRAVITY)
        self._effort = ca.Function("effort", [q, v, a], [effort])
        self._slopes = ca.Function("slopes", [q, v, a], [ca.jacobian(effort, ca.vertcat(q, v))])
        mass = ca.jacobian(self._newton_euler(q, ca.SX.zeros(n), a, 0.0), a)
        self._mass = ca.Function("mass", [q], [ca.triu2symm(ca.triu(mass))])

    def rigid_effort(self, q: Expression, v: Expression, a: Expression) -> Expression:
        """Return M(q)·a + b(q, v)."""
        return self._effort(q, v, a)

    def rigid_slopes(self, q: Expression, v: Expression, a: Expression) -> Expression:
        """Return the Jacobian of `rigid_effort` in [q, v]."""
        return self._slopes(q, v, a)

    def mass(self, q: Expression) -> Expression:
        return self._mass(q)

    def felt_mass(self, q: Expression, duration: Expression) -> Expression:
        """Return M(q), plus the inertia that viscous damping feels like over `duration` seconds."""
        mass = ca.SX(self._mass(q))
        for body in self._bodies:
            i = body.coordinate
            mass[i, i] += duration * body.multiplier**2 * body.joint.damping
        return mass

    def gravity(self, q: Expression) -> Expression:
        """Return the effort that holds the robot still at `q`."""
        rest = ca.SX.zeros(self.size)
        return self._effort(q, rest, rest)

    def drag(self, v: Expression) -> Expression:
        """Return the diagonal of C(v)."""
        drag = ca.SX.zeros(self.size)
        for body in self._bodies:
            slope = body.joint.damping
            if body.joint.friction:
                # The offset only avoids 0/0: it changes tanh(s)/s by less than rounding does.
                onset = body.joint.friction_speed
                s = ca.sqrt((body.multiplier * v[body.coordinate] / onset) ** 2 + 1e-16)
                slope += body.joint.friction / onset * ca.tanh(s) / s
            drag[body.coordinate] += body.multiplier**2 * slope
        return drag

    def inverse_dynamics(self, q: Expression, v: Expression, a: Expression) -> Expression:
        """Return τ, with damping and friction."""
        return self.rigid_effort(q, v, a) + self.drag(v) * v

    def acceleration(self, q: Expression, v: Expression, effort: Expression) -> Expression:
        return solve(self.mass(q), effort - self.inverse_dynamics(q, v, ca.SX.zeros(self.size)))

    def on_all_joints(self, u: Expression) -> Expression:
        """Return τ for efforts `u` on the driven joints."""
        effort = ca.SX.zeros(self.size)
        effort[self._driven] = u
        return effort

    def frame_pose(self, q: Expression, link: str) -> tuple[Expression, Expression]:
        """Return the position and the rotation matrix of `link` in the root link's frame."""
        index, pose = self._frames[link]
        position, rotation = ca.SX(pose[:3, 3]), ca.SX(pose[:3, :3])
        while index != ROOT:
            body = self._bodies[index]
            shift, turn = _placement(body, q)
            position, rotation, index = shift + turn @ position, turn @ rotation, body.parent
        return position, rotation

    def _newton_euler(
        self, q: Expression, v: Expression, a: Expression, gravity: float
    ) -> Expression:
        """Each body's ω, α and origin's acceleration go outwards, and its wrench comes back."""
        zero = ca.SX.zeros(3)
        # Accelerating the base upwards gives every body its weight.
        motions = {ROOT: (zero, zero, ca.SX([0.0, 0.0, gravity]))}
        placements = [_placement(body, q) for body in self._bodies]
        forces, torques = [], []
        for i, (body, (shift, turn)) in enumerate(zip(self._bodies, placements, strict=True)):
            omega, alpha, linear = motions[body.parent]
            linear = linear + ca.cross(alpha, shift) + ca.cross(omega, ca.cross(omega, shift))
            omega, alpha, linear = turn.T @ omega, turn.T @ alpha, turn.T @ linear
            axis = ca.SX(body.multiplier * body.joint.axis)
            speed, speedup = axis * v[body.coordinate], axis * a[body.coordinate]
            if body.joint.kind == "prismatic":
                linear = linear + speedup + 2 * ca.cross(omega, speed)
            else:
                omega, alpha = omega + speed, alpha + speedup + ca.cross(omega, speed)
            motions[i] = omega, alpha, linear
            moment, inertia = ca.SX(body.moment), ca.SX(body.inertia)
            swing = ca.cross(alpha, moment) + ca.cross(omega, ca.cross(omega, moment))
            forces.append(body.mass * linear + swing)
            spin = inertia @ alpha + ca.cross(omega, inertia @ omega)
            torques.append(spin + ca.cross(moment, linear))
        effort = ca.SX.zeros(self.size)
        for i, body in reversed(list(enumerate(self._bodies))):
            along = forces[i] if body.joint.kind == "prismatic" else torques[i]
            rotor = body.joint.armature * body.multiplier * a[body.coordinate]
            effort[body.coordinate] += body.multiplier * (ca.dot(body.joint.axis, along) + rotor)
            if body.parent != ROOT:
                shift, turn = placements[i]
                force = turn @ forces[i]
                forces[body.parent] += force
                torques[body.parent] += turn @ torques[i] + ca.cross(shift, force)
        return effort


def solve(matrix: Expression, right: Expression) -> Expression:
    """Return matrix⁻¹·right for a symmetric positive definite matrix, using its sparsity."""
    matrix = ca.triu2symm(ca.triu(matrix))
    return ca.ldl_solve(ca.densify(ca.SX(right)), *ca.ldl(matrix, True))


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


def _placement(body: Body, q: Expression) -> tuple[Expression, Expression]:
    """Return the origin and the rotation of `body` in its parent."""
    position = body.multiplier * q[body.coordinate] + body.offset
    shift, turn, axis = body.placement[:3, 3], body.placement[:3, :3], body.joint.axis
    if body.joint.kind == "prismatic":
        return ca.SX(shift) + ca.SX(turn @ axis) * position, ca.SX(turn)
    # Rodrigues' formula, grouped so that the terms of an axis along x, y or z fold away.
    along = np.outer(axis, axis)
    parts = (along, np.eye(3) - along, np.cross(np.eye(3), axis))
    fixed, even, odd = (ca.SX(turn @ part) for part in parts)
    return ca.SX(shift), fixed + even * ca.cos(position) + odd * ca.sin(position)
