"""Accelerations as a Gaussian process's mean, or as a network, of the features of [q, v, u].

Both have a linear part, so that far from the data a motor still pushes the way that it did.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from types import ModuleType

import casadi as ca
import numpy as np

from poise.compiler.parameters import Parameters
from poise.core.arrays import Expression
from poise.core.errors import InputError
from poise.model.regressed import Regressed
from poise.model.tree import Tree

Shapes = dict[str, tuple[int, ...]]

_MOST_POINTS, _MOST_LAYERS, _WIDEST = 512, 4, 128


def features(
    entries: Sequence[Expression], angles: Sequence[int], library: ModuleType
) -> list[Expression]:
    """Return the `entries` of [q, v, u], with a sine and a cosine for each of the `angles`."""
    others = [entry for i, entry in enumerate(entries) if i not in angles]
    return [wave(entries[i]) for i in angles for wave in (library.sin, library.cos)] + others


@dataclass(frozen=True)
class Approximator(ABC):
    """a = mean + deviation·(linear·z + offset + a curve of z), for standardised features z."""

    angles: tuple[int, ...]
    """The joints that wrap."""

    @abstractmethod
    def shapes(self, inputs: int, outputs: int) -> Shapes: ...

    @abstractmethod
    def curve(self, p: dict[str, Expression], z: Expression) -> Expression: ...

    def blank(self, tree: Tree) -> Parameters:
        n, m = len(tree.moving), len(tree.driven)
        size = 2 * n + m + sum(i in self.angles for i in range(n))
        shapes: Shapes = {"least_response": (m,), "error": (n,), "centre": (size,)}
        shapes |= {"gain": (size,), "mean": (n,), "deviation": (n,)}
        shapes |= {"linear": (n, size), "offset": (n,)} | self.shapes(size, n)
        return Parameters(**{name: np.zeros(shape) for name, shape in shapes.items()})

    def dynamics(self, tree: Tree, parameters: Parameters) -> Regressed:
        def acceleration(p: dict[str, Expression], *point: Expression) -> Expression:
            angles = [i for i in range(len(tree.moving)) if i in self.angles]
            z = ca.vertcat(*features(ca.vertsplit(ca.vertcat(*point)), angles, ca))
            z = p["gain"] * (z - p["centre"])
            return p["mean"] + p["deviation"] * (p["linear"] @ z + p["offset"] + self.curve(p, z))

        return Regressed(tree, parameters, acceleration)


@dataclass(frozen=True)
class GaussianProcess(Approximator):
    """Each joint's curve is Σ weight·exp(−½·|y − point|²) over its own points, with y = z/length.

    `heights` holds −½·|point|², so that each exponent costs one product for each feature.
    """

    points: int

    def __post_init__(self) -> None:
        if not _within(self.points, _MOST_POINTS):
            raise InputError(
                f"points must be a whole number from 1 to {_MOST_POINTS}, not {self.points}."
            )

    def shapes(self, inputs: int, outputs: int) -> Shapes:
        each = (outputs, self.points)
        points = (outputs * self.points, inputs)
        return {"lengths": (outputs, inputs), "points": points, "heights": each, "weights": each}

    def curve(self, p: dict[str, Expression], z: Expression) -> Expression:
        curves = []
        for i, points in enumerate(ca.vertsplit(p["points"], self.points)):
            y = z / p["lengths"][i, :].T
            bumps = ca.exp(points @ y + p["heights"][i, :].T - ca.sumsqr(y) / 2)
            curves.append(p["weights"][i, :] @ bumps)
        return ca.vertcat(*curves)


@dataclass(frozen=True)
class Network(Approximator):
    """Layers of tanh units, with these `widths`."""

    widths: tuple[int, ...]

    def __post_init__(self) -> None:
        widths = self.widths
        if not (_within(len(widths), _MOST_LAYERS) and all(_within(w, _WIDEST) for w in widths)):
            raise InputError(
                f"widths must be 1 to {_MOST_LAYERS} integers from 1 to {_WIDEST}, not {widths}."
            )

    def shapes(self, inputs: int, outputs: int) -> Shapes:
        shapes: Shapes = {}
        for i, (before, after) in enumerate(pairwise((inputs, *self.widths))):
            shapes |= {f"weights{i}": (after, before), f"biases{i}": (after,)}
        return shapes | {"readout": (outputs, self.widths[-1])}

    def curve(self, p: dict[str, Expression], z: Expression) -> Expression:
        for i in range(len(self.widths)):
            z = ca.tanh(p[f"weights{i}"] @ z + p[f"biases{i}"])
        return p["readout"] @ z


def _within(count: object, most: int) -> bool:
    return isinstance(count, int) and 1 <= count <= most
