"""`guard.cap`: the share of each effort limit that may be used beyond support against gravity."""

from copy import copy
from dataclasses import replace

import numpy as np

from poise.core.arrays import Array
from poise.model.envelope import Envelope, random_positions
from poise.model.robot import Robot

# Samples miss the heaviest pose by less than this factor.
_SAMPLES, _UNSEEN = 512, 1.1


def capped(robot: Robot, cap: float | None, poses: Array, spare: float = 1.0) -> Robot:
    """Return `robot` with effort limits of `cap` beyond `spare` times its weight in `poses`."""
    if cap is None or cap == 1:
        return robot
    robot, limit = copy(robot.with_parameters()), robot.effort_limit
    weight = np.abs(robot.statics(poses)[1][:, robot.driven]).max(axis=0)
    robot.effort_limit = np.minimum(limit, spare * weight + cap * limit)
    return robot


def capped_for_reaching(envelope: Envelope, cap: float | None) -> Envelope:
    """Return the envelope of a robot that carries itself in any pose, and moves within `cap`."""
    if cap is None:
        return envelope
    poses = random_positions(envelope.robot, envelope.size, _SAMPLES)
    robot = capped(envelope.robot, cap, poses, _UNSEEN)
    return replace(envelope, robot=robot, braking=cap * envelope.braking)
