"""The bodies' inertias as expressions, and how they move from one frame to another."""

from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca
import numpy as np

from poise.core.arrays import Expression
from poise.model.bodies import ROOT, Body
from poise.model.inertials import ENTRIES


class Inertia(NamedTuple):
    """In one frame, and about its origin."""

    mass: Expression
    moment: Expression
    rotational: Expression

    def plus(self, child: "Inertia", shift: Expression, turn: Expression) -> "Inertia":
        """Return the sum with an inertia whose frame has this origin and rotation."""
        turned, lever = turn @ child.moment, ca.skew(shift)
        moment = turned + child.mass * shift
        moved = turn @ child.rotational @ turn.T - lever @ ca.skew(turned) - ca.skew(moment) @ lever
        rotational = ca.triu2symm(ca.triu(self.rotational + moved))
        return Inertia(self.mass + child.mass, self.moment + moment, rotational)


def regrouped(bodies: Sequence[Body], p: dict[str, Expression]) -> list[Inertia]:
    """Return inertias that need the same efforts as those in `p`, and hold more zeros.

    What stays the same as a body turns about its joint might as well be fixed to its parent
    (Gautier and Khalil's base parameters).
    """
    inertias = []
    for i in range(len(bodies)):
        rotational = ca.SX.zeros(3, 3)
        for k, (row, column) in enumerate(zip(*ENTRIES, strict=True)):
            rotational[row, column] = rotational[column, row] = p["inertia"][i, k]
        inertias.append(Inertia(p["mass"][i], p["moment"][i, :].T, rotational))
    for i, body in reversed(list(enumerate(bodies))):
        if body.joint.kind != "prismatic":
            own, axis = inertias[i], body.joint.axis
            along, across = np.outer(axis, axis), int(np.abs(axis).argmin())
            ring = own.rotational[across, across] * ca.SX(np.eye(3) - along)
            fixed = Inertia(own.mass, ca.SX(along) @ own.moment, ring)
            inertias[i] = Inertia(*(whole - part for whole, part in zip(own, fixed, strict=True)))
            if body.parent != ROOT:
                shift, turn = ca.SX(body.placement[:3, 3]), ca.SX(body.placement[:3, :3])
                inertias[body.parent] = inertias[body.parent].plus(fixed, shift, turn)
    return inertias
