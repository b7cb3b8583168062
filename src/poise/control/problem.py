"""What the planner solves."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from poise.control.reach import Reach
from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.core.targets import Target
from poise.model.costs import Term
from poise.model.envelope import Envelope
from poise.model.integrators import Integrator
from poise.model.robot import Robot

Limit: TypeAlias = Literal["effort", "position", "velocity"]


@dataclass(frozen=True)
class Problem:
    """An optimal-control problem over `horizon` steps of `dt` seconds."""

    envelope: Envelope
    horizon: int
    dt: float
    integrator: Integrator
    limits: tuple[Limit, ...]
    strategy: Reach | Swing
    """Gives the reference, the first guesses and the default cost."""
    terms: tuple[Term, ...]
    """If there are any, they replace the strategy's cost."""
    start: Array
    target: Target
    frame: str
    """The link that a target's pose is for."""

    @property
    def cost(self) -> tuple[Term, ...]:
        return self.terms or self.strategy.terms(self.robot)

    @property
    def term_names(self) -> list[str]:
        """Each term's kind, numbered from the second of that kind on."""
        kinds = [term.key[0] for term in self.cost]
        counts = [kinds[: i + 1].count(kind) for i, kind in enumerate(kinds)]
        return [kind + (f"_{k}" if k > 1 else "") for kind, k in zip(kinds, counts, strict=True)]

    @property
    def robot(self) -> Robot:
        return self.envelope.robot
