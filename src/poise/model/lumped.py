"""A crude model of an arm whose drives carry its weight: a constant mass matrix, and friction.

It is enough for the filter and the guard near one posture, and seconds of data give it.
"""

from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np

from poise.compiler.graph import symbols
from poise.compiler.parameters import Parameters
from poise.model.bodies import lump
from poise.model.equations import Equations
from poise.model.tree import FRICTION_SPEED, Tree


@dataclass(frozen=True)
class Lumped:
    def blank(self, tree: Tree) -> Parameters:
        n, bodies = len(tree.moving), len(lump(tree)[0])
        return Parameters(
            mass_matrix=np.eye(n),
            damping=np.zeros(bodies),
            friction=np.zeros(bodies),
            onset=np.full(bodies, FRICTION_SPEED),
            error=np.zeros(n),
        )

    def dynamics(self, tree: Tree, parameters: Parameters) -> Equations:
        return _Constant(tree, parameters)


class _Constant(Equations):
    def __init__(self, tree: Tree, parameters: Parameters) -> None:
        super().__init__(tree, parameters)
        self.error = self._p["error"]

    @cached_property
    def _functions(self) -> tuple[ca.Function, ca.Function, ca.Function]:
        n, p, mass = self.size, self.parameters, self._p["mass_matrix"]
        q, v, a = symbols(n), symbols(n), symbols(n)
        return (
            ca.Function("effort", [q, v, a, p], [mass @ a]),
            ca.Function("slopes", [q, v, a, p], [ca.SX(n, 2 * n)]),
            ca.Function("mass", [q, p], [mass]),
        )
