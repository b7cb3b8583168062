"""Each acceleration as a weighted sum of plain terms: a wave in q, times a factor in v or u.

It assumes that angles are periodic, and that acceleration is affine in effort and at most
quadratic in velocity. It knows no mass, no gravity, and nothing of how the links are joined.
"""

import math
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement, product
from typing import Literal, NamedTuple

import casadi as ca
import numpy as np

from poise.compiler.parameters import Parameters
from poise.core.arrays import Expression
from poise.model.regressed import Regressed
from poise.model.tree import Tree


class Term(NamedTuple):
    harmonics: tuple[int, ...]
    """The multiple of each rotary joint's angle in the wave; each prismatic joint's power."""
    odd: bool
    """A sine, not a cosine."""
    factor: Literal["one", "effort", "velocity", "sliding"]
    joints: tuple[int, ...]
    """Whose effort, whose direction of sliding, or whose one or two velocities."""


@dataclass(frozen=True)
class Series:
    order: int
    """The most that the harmonics of a term add up to."""

    def terms(self, tree: Tree) -> list[Term]:
        moving, count = tree.moving, len(tree.moving)
        sliding = [joint.kind == "prismatic" for joint in moving]
        factors: list[tuple[Literal["one", "effort", "velocity"], tuple[int, ...]]] = [("one", ())]
        factors += [("effort", (j,)) for j in range(len(tree.driven))]
        for degree in (1, 2):
            factors += [
                ("velocity", k) for k in combinations_with_replacement(range(count), degree)
            ]
        terms = [Term((0,) * count, False, "sliding", (i,)) for i in range(count)]
        turns = range(-self.order, self.order + 1)
        for harmonics in product(*((0, 1) if slides else turns for slides in sliding)):
            waves = [k for k, slides in zip(harmonics, sliding, strict=True) if k and not slides]
            # A power counts double: few robots behave otherwise along a rail.
            size = sum(abs(k) * (1 + slides) for k, slides in zip(harmonics, sliding, strict=True))
            if size <= self.order and (not waves or waves[0] > 0):
                phases = (False, True) if waves else (False,)
                terms += [Term(harmonics, odd, *factor) for odd in phases for factor in factors]
        return terms

    def blank(self, tree: Tree) -> Parameters:
        n, m = len(tree.moving), len(tree.driven)
        return Parameters(
            weights=np.zeros((n, len(self.terms(tree)))),
            middle=np.zeros(n),
            sliding_speed=np.ones(n),
            least_response=np.ones(m),
            error=np.zeros(n),
        )

    def dynamics(self, tree: Tree, parameters: Parameters) -> Regressed:
        return Regressed(tree, parameters, partial(self._acceleration, tree))

    def values(
        self, tree: Tree, p: dict[str, Expression], q: Expression, v: Expression, u: Expression
    ) -> Expression:
        """Return the column of all terms."""
        sliding = [joint.kind == "prismatic" for joint in tree.moving]
        waves: dict[tuple[tuple[int, ...], bool], Expression] = {}
        values = []
        for harmonics, odd, factor, joints in self.terms(tree):
            if (harmonics, odd) not in waves:
                angle = sum(k * q[i] for i, k in enumerate(harmonics) if not sliding[i])
                rails = (q[i] - p["middle"][i] for i, k in enumerate(harmonics) if k and sliding[i])
                waves[harmonics, odd] = math.prod(rails, start=(ca.sin if odd else ca.cos)(angle))
            if factor == "sliding":
                parts = [ca.tanh(v[i] / p["sliding_speed"][i]) for i in joints]
            else:
                parts = [(u if factor == "effort" else v)[i] for i in joints]
            values.append(math.prod(parts, start=waves[harmonics, odd]))
        return ca.vertcat(*values)

    def _acceleration(
        self, tree: Tree, p: dict[str, Expression], q: Expression, v: Expression, u: Expression
    ) -> Expression:
        return p["weights"] @ self.values(tree, p, q, v, u)
