"""What is believed of a robot's numbers before the data: the description's, give or take much."""

import numpy as np

from poise.core.arrays import Array
from poise.fitting.possible import is_possible, matrices, numbers_of
from poise.fitting.rows import Rows
from poise.model.bodies import lump
from poise.model.inertials import ENTRIES
from poise.model.regressor import linear_parameters
from poise.model.robot import Robot

_NEGLIGIBLE = 1e-4


class Prior:
    """θ[order] = centre + spread·x, where x is standard normal.

    The order is body by body, as in `possible`, and then the residual's weights if they are fitted.
    Masses, centres and inertias about the centres vary independently, each by about its own size.
    The sizes of what a description often gives as 0 come from the efforts in `rows`.
    """

    def __init__(self, robot: Robot, rows: Rows, residual: bool, breadth: float = 1.0) -> None:
        """Raising `breadth` lets masses and lengths be that many times further off."""
        bodies, theta = lump(robot.tree)[0], linear_parameters(robot)
        places = np.split(np.arange(len(theta)), len(bodies) * np.array([1, 4, 10, 11, 12, 13]))
        self.places = np.hstack([part.reshape(len(bodies), -1) for part in places[:-1]])
        """Where in θ each body's numbers are, (bodies, 13)."""
        self.order = np.r_[self.places.ravel(), places[-1][: None if residual else 0]]
        self.numbers = theta[self.places]
        self.joints = np.array([body.coordinate for body in bodies])
        self.squares = squares = np.einsum("wjp,wjp->jp", *2 * [rows.regressor]) / len(rows)
        """The mean square of each entry of the regressor."""
        effort = np.sqrt(squares @ theta**2 + np.mean(rows.efforts**2, axis=0))
        self.effort = np.maximum(effort, 1e-4 * effort.max() + 1e-12)
        """The size of the terms in each joint's equation."""

        mass, centre, inertia = np.split(about_centres(self.numbers)[:, :10], [1, 4], axis=1)
        heft = mass + np.where(mass > 0, 0.25, 0.05) * (mass.mean() or 1.0)
        gyration = inertia[:, :3].sum(axis=1, keepdims=True) / (2 * heft)
        # Efforts far above all that the description needs say that it is far too light.
        needed, logged = np.sum(squares @ theta**2), np.sum(rows.efforts**2) / len(rows)
        heft *= max(np.sqrt(logged / needed), 1.0) if needed else 1.0
        own = gyration + np.sum(centre**2, axis=1, keepdims=True)
        spans = sum(np.sum(body.placement[:3, 3] ** 2) for body in bodies[1:]) / len(bodies)
        area = own + 0.1 * (own.mean() + spans) + 1e-6
        heft, area = breadth * heft, breadth**2 * area
        terms = np.sqrt(squares[self.joints[:, None], self.places[:, 10:]])
        joint = self.effort[self.joints, None] * [0.1, 0.2, 0.2] / np.maximum(terms, 1.0)
        self.sizes = np.hstack(
            [
                heft,
                0.5 * heft * np.sqrt(area) * np.ones(3),
                heft * (gyration + 0.2 * area) * [1, 1, 1, 0.5, 0.5, 0.5],
                joint + self.numbers[:, 10:],
            ]
        )
        shift = np.tile(np.eye(7), (len(bodies), 1, 1, 1))
        shift[:, 0, :3, 3] = centre
        moved = numbers_of(shift @ matrices(np.eye(13)) @ shift.transpose(0, 1, 3, 2))
        self.blocks = moved.transpose(0, 2, 1) * self.sizes[:, None]
        """Each body's part of `spread`, (bodies, 13, 13)."""
        self.spread = np.zeros((len(self.order), len(self.order)))
        own_places = np.arange(self.places.size).reshape(-1, 13)
        self.spread[own_places[:, :, None], own_places[:, None]] = self.blocks
        if residual:
            free = np.arange(self.places.size, len(self.order))
            self.spread[free, free] = np.repeat(0.05 * self.effort, len(free) // robot.n)

    def inside(self) -> Array:
        """Return numbers near the description's that are well within what is possible."""
        values, vectors = np.linalg.eigh(matrices(self.numbers))
        nearest = numbers_of(vectors * np.maximum(values, 0)[:, None] @ vectors.transpose(0, 2, 1))
        return nearest + self.blocks @ (0.3 * np.array([1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1]))

    def restored(self, numbers: Array, unseen: Array) -> Array:
        """Return `numbers` with the `unseen` ones as described, as far as bodies stay possible.

        What was seen keeps its value about the body's origin, so the efforts do not change.
        """
        result, described = numbers.copy(), about_centres(self.numbers)
        # The solver stops just short of a bound.
        joint = np.where(numbers < _NEGLIGIBLE * self.sizes, 0.0, numbers)
        result[:, 10:] = np.where(unseen, described, joint)[:, 10:]
        empty = (numbers[:, 0] < _NEGLIGIBLE * self.sizes[:, 0]) & ~self.numbers[:, :10].any(axis=1)
        result[empty & (np.abs(numbers) < _NEGLIGIBLE * self.sizes)[:, :10].all(axis=1), :10] = 0
        kinds = np.repeat([0, 1, 2, 3, -1], [1, 3, 3, 3, 3])
        for b in np.flatnonzero(unseen[:, :10].any(axis=1)):
            for free in ([], [0], [2], [0, 2], [2, 3], [0, 2, 3], [1, 2, 3]):
                trial = _with(result[b], described[b], unseen[b] & ~np.isin(kinds, free))
                if is_possible(trial):
                    result[b] = trial
                    break
        return result

    def tidied(self, numbers: Array, information: Array) -> Array:
        """Return `numbers` without the changes that the data, by its `information`, cannot feel."""
        result, described = numbers.copy(), about_centres(self.numbers)
        change = about_centres(numbers) - described
        change[:, 1:4] *= numbers[:, :1]
        idle = (information * change**2 < 1) & (np.abs(change) < 0.05 * self.sizes)
        result[:, 10:] = np.where(idle, described, numbers)[:, 10:]
        for b in np.flatnonzero(numbers[:, 0]):
            # A mass that the data does not feel still carries a centre that it does.
            idle[b, 0] &= abs(change[b, 0]) < 1e-6 * numbers[b, 0]
            if is_possible(trial := _with(result[b], described[b], idle[b])):
                result[b] = trial
        return result


def about_centres(numbers: Array) -> Array:
    """Return bodies' numbers as a URDF has them: the centre of mass, and the inertia about it."""
    result = numbers.copy()
    result[..., 1:4] /= np.where(numbers[..., :1] > 0, numbers[..., :1], np.inf)
    result[..., 4:10] -= _parallel_axis(result[..., :4])
    return result


def _parallel_axis(point: Array) -> Array:
    """Return the inertia about the origin of a point [mass, x, y, z]."""
    products = point[..., 1:][..., ENTRIES[0]] * point[..., 1:][..., ENTRIES[1]]
    diagonal = products[..., :3].sum(axis=-1, keepdims=True) * [1, 1, 1, 0, 0, 0]
    return point[..., :1] * (diagonal - products)


def _with(numbers: Array, described: Array, chosen: Array) -> Array:
    result = numbers.copy()
    result[0] = described[0] if chosen[0] else numbers[0]
    result[1:4] = np.where(chosen[1:4], result[0] * described[1:4], numbers[1:4])
    inertia = described[4:10] + _parallel_axis(about_centres(result)[:4])
    result[4:10] = np.where(chosen[4:10], inertia, numbers[4:10])
    return result
