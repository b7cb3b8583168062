"""Which signs are wrong.

A joint whose motor and encoder are both reversed agrees with itself. It shows only against
something else: the user's eyes, gravity, a known pose, or the way that it shoves another joint.
"""

from typing import NamedTuple

import numpy as np

from poise.commissioning.evidence import Evidence
from poise.commissioning.pulses import SURE
from poise.core.arrays import Array

# How much each kind of contradiction counts.
_EYES, _GRAVITY, _COUPLING, _POSE = 100.0, 2.0, 1.0, 0.4
# Two joints are coupled from this correlation on. With friction, one may follow only this much.
_COUPLED, _FOLLOWS = 0.2, 0.25
# The share of a joint's limit from which its weight stands out from its friction.
_HEAVY = 0.08


class Signs(NamedTuple):
    signs: Array
    """−1 for each joint that is reversed."""
    reasons: dict[int, list[str]]
    rivals: dict[int, list[int]]
    """For a reversed joint, the others whose reversal would explain as much."""
    untested: list[int]


def judge_signs(evidence: Evidence, scales: Array) -> Signs:
    """Return the fewest reversals that explain most, with the joints' `scales` mended."""
    robot, signs, reasons, rivals = evidence.task.robot, np.ones(len(scales)), {}, {}
    flips = 1 - 2 * np.eye(robot.n)

    def misfit(signs: Array) -> float:
        return sum(_contradictions(evidence, signs * scales).values())

    while (gains := np.array([misfit(signs) - misfit(signs * flip) for flip in flips])).max() > 0.1:
        # Of equals the last, as a passive joint comes after the one that drives it.
        equals = np.flatnonzero(gains > gains.max() - 0.1).tolist()
        *others, j = sorted(
            equals, key=lambda i: -_unexplained(evidence, signs * flips[i] * scales)
        )
        before, after = (_contradictions(evidence, signs * f * scales) for f in (1, flips[j]))
        reasons[j], signs = [text for text in before if text not in after], signs * flips[j]
        rivals[j] = [i for i in others if misfit(signs * flips[i]) > misfit(signs) + 0.1]
    mirrored = misfit(-signs) < misfit(signs) + 0.1
    untested = [j for j in range(robot.n) if mirrored or gains[j] > -0.1]
    return Signs(signs, reasons, rivals, [j for j in untested if j not in reasons])


def coupling(evidence: Evidence, j: int, factors: Array) -> Array:
    """Return how each joint follows `j`, as a multiple of how it should, or NaN if it need not."""
    robot, response = evidence.task.robot, evidence.responses[j]
    mass = robot.mass_matrix(evidence.pose(response.reading, factors))
    free = np.linalg.inv(mass)
    # Joints between them may stick or not, so the direction must be the same either way.
    loose, stuck = (
        x[j] / np.sqrt(np.diag(x) * x[j, j]) for x in (free, -mass + 2 * np.diag(np.diag(mass)))
    )
    seen = response.acceleration
    clear = (np.abs(seen) > SURE * response.doubt) & (loose * np.sign(stuck) > _COUPLED)
    clear &= (np.abs(stuck) > _COUPLED / 2) & (np.arange(robot.n) != j)
    if not abs(seen[j]) > SURE * response.doubt[j]:
        return np.full(robot.n, np.nan)
    expected = np.where(clear, free[j] / free[j, j], np.nan)
    return seen * factors / (seen[j] * factors[j]) / expected


def bearing(evidence: Evidence, factors: Array) -> Array:
    """Return each driven joint's holding effort over its weight; NaN if both are small."""
    robot, weight = evidence.task.robot, evidence.weight
    if weight is None:
        return np.full(robot.m, np.nan)
    gravity = robot.gravity(evidence.pose(weight.reading, factors))[robot.driven]
    effort = weight.effort / factors[robot.driven]
    heavy = np.fmax(np.abs(gravity), np.abs(effort)) > _HEAVY * robot.effort_limit
    return np.where(heavy, effort / (gravity + 1e-300), np.nan)


def _unexplained(evidence: Evidence, factors: Array) -> float:
    """Return how unlike the holding efforts are to any one multiple of the weights."""
    robot, weight = evidence.task.robot, evidence.weight
    if weight is None:
        return 0.0
    gravity = robot.gravity(evidence.pose(weight.reading, factors))[robot.driven]
    effort = weight.effort / factors[robot.driven]
    return -float(gravity @ effort / (np.linalg.norm(gravity) * np.linalg.norm(effort) + 1e-300))


def _contradictions(evidence: Evidence, factors: Array) -> dict[str, float]:
    robot, found = evidence.task.robot, {}
    names = robot.joint_names
    for j, seen in evidence.signs.items():
        if seen * factors[j] < 0:
            found[f"you saw '{names[j]}' go the other way than it reads"] = _EYES
    for j in evidence.anchors:
        if evidence.shift(j, factors[j]):
            found[f"'{names[j]}' reads the mirror image of where it is"] = _POSE
    for j in evidence.responses:
        for i in np.flatnonzero(coupling(evidence, j, factors) < -_FOLLOWS):
            found[f"'{names[i]}' swings the wrong way when '{names[j]}' is pushed"] = _COUPLING
    if (hardware := evidence.task.settings.hardware) and not hardware.adds_gravity:
        ratios = bearing(evidence, factors)
        for k in np.flatnonzero((ratios < -0.4) | (ratios > 4)):
            found[f"gravity pulls '{robot.driven_names[k]}' as it should not"] = _GRAVITY
    return found
