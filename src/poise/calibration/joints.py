"""Finds the one joint whose columns are in another unit or direction than the URDF's."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from poise.calibration import signs
from poise.calibration.trial import Trial, try_out
from poise.fitting.log import Log
from poise.fitting.rows import Held
from poise.model.robot import Robot

_SUSPECT = 0.02
"""A log of which a smaller share is unexplained has no joint reversed."""
_FAR_BETTER, _NO_WORSE = 0.4, 1.2


def wrong_joint(robot: Robot, log: Log, held: Held, given: Trial) -> str:
    """Return what is wrong with a joint of the log that fits as `given`, or nothing."""
    causes = []
    for cause, other, margin in _readings(robot, log, given):
        trial = try_out(robot, other, held)
        if trial.is_sound() and trial.error < margin * given.error:
            causes.append((trial.error, cause))
    return min(causes)[1] if causes else ""


def _readings(robot: Robot, log: Log, given: Trial) -> Iterator[tuple[str, Log, float]]:
    """Yield each mistake, the log without it, and the share of the error that this may leave."""
    outside = signs.outside_limits(robot, log)
    for j in np.flatnonzero(signs.moving(robot, log)) if robot.n > 1 else ():
        name, own = robot.joint_names[j], np.arange(robot.n) == j
        # A wrist's mistake hardly shows in the efforts, so its limits are the evidence.
        if name in outside and not robot.prismatic[j] and np.ptp(log.positions[:, j]) > 4:
            cause = f"the angle of '{name}' seems to be in degrees. Give it in radians."
            yield cause, signs.rescaled(log, np.where(own, signs.DEGREE, 1.0)), _NO_WORSE
        if given.unexplained > _SUSPECT:
            way = np.where(own, -1.0, 1.0)
            opposed = replace(log, efforts=log.efforts * way[robot.driven])
            cause = f"'{name}' seems to move against the URDF's axis. Negate its columns."
            yield cause, signs.rescaled(opposed, way), _FAR_BETTER
            if j in robot.driven:
                cause = f"the effort of '{name}' seems to have the wrong sign. Negate it."
                yield cause, opposed, _FAR_BETTER
