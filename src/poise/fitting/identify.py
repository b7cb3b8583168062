"""Identifies the numbers of the rigid-body model from logs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.fitting.log import Log
from poise.fitting.normal import NormalEquations
from poise.fitting.possible import NUMBERS, nearest_possible
from poise.fitting.prior import about_centres
from poise.fitting.rows import Rows, joined, rows_of, window_for
from poise.model.bodies import lump
from poise.model.regressor import linear_parameters
from poise.model.robot import Robot

_STRAINED, _BREADTH, _WORTH_BREADTH = 3.0, 5.0, 0.6


@dataclass(frozen=True)
class Identified:
    """A name is that of a body's link or of its joint, then one of `possible.NUMBERS`."""

    robot: Robot
    """With the fitted parameters, which are physically possible."""
    covariance: Array
    """Of `regressor.linear_parameters(robot)`."""
    noise: Array
    """The deviation of the smoothed effort that is left on each moving joint."""
    weights: Array
    """That each window's equation for each joint had: one over its variance."""
    strain: float
    """The most of the prior's deviations by which a number moved."""
    unidentified: tuple[str, ...]
    """What the data could not show. It is as it was."""
    forced: tuple[str, ...]
    """What the data could not show, but which had to change for the body to be possible."""
    combined: tuple[str, ...]
    """What the data showed only in sums with other numbers, which share the change."""


def identify(
    robot: Robot, logs: Sequence[Log], *, residual: bool = False, window: float | None = None
) -> Identified:
    """Return the possible bodies that explain `logs` best, and otherwise stay near `robot`'s.

    With `residual`, the weights of `equations.residual_terms` are fitted too. The `window`
    smooths the equations, and by default suits the logs.
    """
    window = window or window_for(logs)
    return identify_rows(robot, joined([rows_of(robot, log, window) for log in logs]), residual)


def identify_boldly(robot: Robot, rows: Rows) -> Identified:
    """Return `identify_rows`, with a broader prior if the description's numbers are far off.

    Placeholders, such as 1 kg at each joint, lie hundreds of the usual deviations from the truth.
    """
    usual = identify_rows(robot, rows)
    if usual.strain < _STRAINED:
        return usual
    broad = identify_rows(robot, rows, breadth=_BREADTH)
    return broad if (broad.noise < _WORTH_BREADTH * usual.noise).any() else usual


def identify_rows(
    robot: Robot, rows: Rows, residual: bool = False, breadth: float = 1.0
) -> Identified:
    """Return `identify` for equations that are at hand. `breadth` is the `Prior`'s."""
    if not len(rows):
        raise InputError("There is too little to fit: no log has a whole window of samples.")
    problem = NormalEquations(robot, rows, residual, breadth)
    prior, theta = problem.prior, linear_parameters(robot).copy()
    information = problem.information + np.diag(problem.reluctance())
    x = nearest_possible(information, problem.pull, prior.numbers, prior.blocks, prior.inside())
    theta[prior.order] += prior.spread @ x
    seen = np.einsum("wj,wjp,wjp->p", problem.weights, rows.regressor, rows.regressor)
    unseen = seen[prior.places] * prior.sizes**2 < 1
    theta[prior.places] = prior.tidied(
        prior.restored(theta[prior.places], unseen), seen[prior.places]
    )

    covariance = np.zeros((len(theta), len(theta)))
    covariance[np.ix_(prior.order, prior.order)] = prior.spread @ problem.doubt @ prior.spread.T
    change = about_centres(theta[prior.places]) - about_centres(prior.numbers)
    moved = np.abs(change) > 1e-9 * prior.sizes
    vague = np.diag(problem.doubt)[: unseen.size].reshape(-1, 13) > 0.01
    fitted = robot.with_parameters()
    fitted.parameters.values[: len(theta)] = theta
    groups = _names(robot, unseen & ~moved, unseen & moved, vague & ~unseen)
    strain = float(np.abs(x).max())
    return Identified(fitted, covariance, problem.noise, problem.weights, strain, *groups)


def _names(robot: Robot, *groups: Array) -> list[tuple[str, ...]]:
    joints = [body.joint for body in lump(robot.tree)[0]]
    return [
        tuple(
            f"{joints[b].child if k < 10 else joints[b].name} {NUMBERS[k]}"
            for b, k in np.argwhere(group)
        )
        for group in groups
    ]
