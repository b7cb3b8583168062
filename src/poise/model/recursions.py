"""The passes over a tree of bodies (Featherstone, Rigid Body Dynamics Algorithms, chapters 5, 6).

`p` holds the arrays of `inertials`.
"""

import casadi as ca
import numpy as np

from poise.core.arrays import Expression
from poise.model.bodies import ROOT, Body
from poise.model.inertia import regrouped
from poise.model.tree import GRAVITY


def newton_euler(
    bodies: list[Body], p: dict[str, Expression], q: Expression, v: Expression, a: Expression
) -> Expression:
    """Each body's ω, α and origin's acceleration go outwards, and its wrench comes back."""
    zero, inertias = ca.SX.zeros(3), regrouped(bodies, p)
    # Accelerating the base upwards gives every body its weight.
    motions = {ROOT: (zero, zero, ca.SX([0.0, 0.0, GRAVITY]))}
    placements = [placement(body, q) for body in bodies]
    forces, torques = [], []
    for i, (body, (shift, turn)) in enumerate(zip(bodies, placements, strict=True)):
        omega, alpha, linear = motions[body.parent]
        linear = linear + _whirl(omega, alpha) @ shift
        omega, alpha, linear = turn.T @ omega, turn.T @ alpha, turn.T @ linear
        axis = ca.SX(body.multiplier * body.joint.axis)
        speed, speedup = axis * v[body.coordinate], axis * a[body.coordinate]
        if body.joint.kind == "prismatic":
            linear = linear + speedup + 2 * ca.cross(omega, speed)
        else:
            omega, alpha = omega + speed, alpha + speedup + ca.cross(omega, speed)
        motions[i] = omega, alpha, linear
        mass, moment, inertia = inertias[i]
        forces.append(mass * linear + _whirl(omega, alpha) @ moment)
        spin = inertia @ alpha + ca.cross(omega, inertia @ omega)
        torques.append(spin + ca.cross(moment, linear))
    effort = ca.SX.zeros(q.numel())
    for i, body in reversed(list(enumerate(bodies))):
        rotor = p["armature"][i] * body.multiplier * a[body.coordinate]
        needed = _along(body, forces[i], torques[i]) + rotor
        effort[body.coordinate] += body.multiplier * needed
        if body.parent != ROOT:
            force, torque = _passed_on(forces[i], torques[i], *placements[i])
            forces[body.parent] += force
            torques[body.parent] += torque
    return effort


def composite_mass(bodies: list[Body], p: dict[str, Expression], q: Expression) -> Expression:
    """A joint that accelerates alone moves all that is beyond it as one body."""
    inertias, mass = regrouped(bodies, p), ca.SX(q.numel(), q.numel())
    placements = [placement(body, q) for body in bodies]
    for i, body in reversed(list(enumerate(bodies))):
        (weight, moment, rotational), axis = inertias[i], ca.SX(body.joint.axis)
        if body.joint.kind == "prismatic":
            force, torque = weight * axis, ca.cross(moment, axis)
        else:
            force, torque = ca.cross(axis, moment), rotational @ axis
        own = _along(body, force, torque) + p["armature"][i]
        mass[body.coordinate, body.coordinate] += body.multiplier**2 * own
        j = i
        while bodies[j].parent != ROOT:
            (force, torque), j = _passed_on(force, torque, *placements[j]), bodies[j].parent
            entry = body.multiplier * bodies[j].multiplier * _along(bodies[j], force, torque)
            mass[body.coordinate, bodies[j].coordinate] += entry
            mass[bodies[j].coordinate, body.coordinate] += entry
        if body.parent != ROOT:
            inertias[body.parent] = inertias[body.parent].plus(inertias[i], *placements[i])
    return mass


def _whirl(omega: Expression, alpha: Expression) -> Expression:
    """Return the matrix from a point of a body to its acceleration relative to the origin."""
    return ca.skew(alpha) + ca.triu2symm(ca.triu(ca.skew(omega) @ ca.skew(omega)))


def _along(body: Body, force: Expression, torque: Expression) -> Expression:
    """Return the part of a wrench that the body's joint must give."""
    return ca.dot(body.joint.axis, force if body.joint.kind == "prismatic" else torque)


def _passed_on(
    force: Expression, torque: Expression, shift: Expression, turn: Expression
) -> tuple[Expression, Expression]:
    """Return a body's wrench in its parent's frame."""
    force = turn @ force
    return force, turn @ torque + ca.cross(shift, force)


def placement(body: Body, q: Expression) -> tuple[Expression, Expression]:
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
