"""Which gears, radii and torque constants are wrong, as far as wrong masses cannot explain it.

If a joint goes f times as far as it reads, its effort is 1/f times the one meant, so it seems to
answer 1/f² times as strongly. A torque constant and a mass act on that answer alone. But how far a
passive joint swings as a driven one moves depends on lengths, and not on the scale of the masses.
"""

import math

import numpy as np

from poise.commissioning.evidence import Evidence
from poise.commissioning.pulses import HALF, SURE
from poise.commissioning.signs import coupling
from poise.core.arrays import Array

MASSES = 2.6
"""The factor, either way, that is put down to the URDF's masses."""
# The factors that are put down to lengths in the URDF, and to measuring by eye.
_LENGTHS, _EYE = 1.6, 1.25
# A tool or a rotor may add this share of the heaviest joint's inertia to any joint.
_UNLISTED = 0.01


def strength(evidence: Evidence, j: int, factors: Array) -> tuple[float, bool]:
    """Return the answer to an effort as a multiple of the model's, and whether that is too far off.

    It is NaN if the pulses cannot tell.
    """
    task, response = evidence.task, evidence.responses.get(j)
    if response is None or not abs(response.acceleration[j]) > SURE * response.doubt[j]:
        return math.nan, False
    mass = task.robot.mass_matrix(evidence.pose(response.reading, factors))
    free, unit = np.linalg.inv(mass)[j, j], task.derived.envelope.unit
    if task.robot.tree.moving[j].damping * free * HALF > 2:
        return math.nan, False
    seen = abs(response.acceleration[j]) * factors[j] ** 2
    # Friction may keep the other joints still.
    heaviest = mass[j, j] + _UNLISTED * (np.diag(mass) * unit**2).max() / unit[j] ** 2
    return seen / free, not 1 / (MASSES * heaviest) < seen < MASSES * free


def judge_scales(evidence: Evidence) -> tuple[Array, dict[int, str]]:
    """Return how far each joint goes for a unit of its reading, and why, where that is not 1."""
    robot, reasons = evidence.task.robot, {}
    scales, names = np.ones(robot.n), robot.joint_names
    for j, scale in evidence.scales.items():
        if _beyond(scale, _EYE):
            scales[j], reasons[j] = scale, f"you saw it go {scale:.3g} times as far as it reads"
    for j in evidence.responses:
        follows = np.abs(coupling(evidence, j, scales))
        for i in (i for i in range(robot.n) if i not in robot.driven):
            if (
                not _beyond(ratio := float(follows[i]), _LENGTHS)
                or {i, j} <= evidence.scales.keys()
            ):
                continue
            swings = (
                f"'{names[i]}' swings {ratio:.2g} times as far as it should as '{names[j]}' moves"
            )
            answer = strength(evidence, j, scales)[0]
            driver = abs(math.log(answer * ratio**2)) < abs(math.log(answer))
            if j not in evidence.scales and (driver or i in evidence.scales):
                scales[j], reasons[j] = ratio, swings
            else:
                scales[i], reasons[i] = 1 / ratio, swings
            break
    return scales, reasons


def _beyond(ratio: float, factor: float) -> bool:
    return ratio > factor or ratio < 1 / factor
