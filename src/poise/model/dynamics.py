"""What the planner, the filter and the guard ask of a model of the robot's motion."""

from abc import ABC, abstractmethod
from typing import Protocol

import casadi as ca

from poise.compiler.parameters import Parameters
from poise.core.arrays import Expression
from poise.model.tree import Tree


class Dynamics(ABC):
    """Motion as CasADi expressions. Arguments and results are columns over the moving joints.

    Every result may hold the symbol `parameters`, which a kernel takes as a run-time input.
    """

    def __init__(self, tree: Tree, parameters: Expression) -> None:
        self.size, self.parameters = len(tree.moving), parameters
        self.error = ca.SX.zeros(self.size)
        """The density of white acceleration that stands for its errors, in (rad/s²)²·s."""
        self._driven = [i for i, joint in enumerate(tree.moving) if joint.role == "driven"]

    @abstractmethod
    def acceleration(self, q: Expression, v: Expression, effort: Expression) -> Expression: ...

    @abstractmethod
    def inverse_dynamics(self, q: Expression, v: Expression, a: Expression) -> Expression:
        """Return the effort that gives `a`, with damping and friction."""

    @abstractmethod
    def mass(self, q: Expression) -> Expression: ...

    @abstractmethod
    def stiffness(self, q: Expression) -> Expression:
        """Return the K for which small moves δ from rest at `q` obey M·δ̈ = −K·δ."""

    @abstractmethod
    def stage(
        self,
        q: Expression,
        v: Expression,
        slip: Expression,
        tau: Expression,
        drag: Expression,
        lead: Expression,
    ) -> Expression:
        """Return the acceleration in one stage of an integrator. See `integrators` for duals.

        Friction is `drag` times the velocity that `slip` becomes after `lead` seconds.
        """

    @abstractmethod
    def response(
        self, x: Expression, sliding: Expression, effort: Expression, duration: Expression
    ) -> tuple[Expression, Expression]:
        """Return c and R, where the driven joints accelerate at c + R·u under `effort` plus u.

        R is positive definite. Friction is taken at the velocity `sliding`, for `duration`.
        """

    def drag(self, v: Expression) -> Expression:
        """Return the friction, per unit of each joint's velocity, to integrate implicitly."""
        return ca.SX.zeros(self.size)

    def felt_mass(self, q: Expression, duration: Expression) -> Expression:
        """Return M(q), plus the inertia that viscous damping feels like over `duration` seconds."""
        return self.mass(q)

    def gravity(self, q: Expression) -> Expression:
        """Return the effort that holds the robot still at `q`."""
        rest = ca.SX.zeros(self.size)
        return self.inverse_dynamics(q, rest, rest)

    def on_all_joints(self, u: Expression) -> Expression:
        """Return τ for efforts `u` on the driven joints."""
        effort = ca.SX.zeros(self.size)
        effort[self._driven] = u
        return effort


class Form(Protocol):
    """The shape of a model, without its numbers. It is a frozen dataclass: its repr keys caches."""

    def blank(self, tree: Tree) -> Parameters:
        """Return parameters of the right names and shapes."""

    def dynamics(self, tree: Tree, parameters: Parameters) -> Dynamics:
        """Return the motion in terms of a symbol for `parameters.values`."""


def solve(matrix: Expression, right: Expression) -> Expression:
    """Return matrix⁻¹·right for a symmetric positive definite matrix, using its sparsity."""
    matrix = ca.triu2symm(ca.triu(matrix))
    return ca.ldl_solve(ca.densify(ca.SX(right)), *ca.ldl(matrix, True))
