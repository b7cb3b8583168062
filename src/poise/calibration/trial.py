"""A quick fit to one log, to see whether the log makes sense for the robot."""

import math
from dataclasses import dataclass, replace

import numpy as np

from poise.core.arrays import Array
from poise.fitting.delay import find_delay
from poise.fitting.identify import identify_boldly
from poise.fitting.log import Log
from poise.fitting.rows import Held, Windows, window_for
from poise.model.regressor import linear_parameters, regressor
from poise.model.robot import Robot

MOST_SCALE = 4.0
"""A robot that weighs more than this times its URDF, or less than the inverse, is a wrong unit."""
MOST_UNEXPLAINED = 0.25


@dataclass(frozen=True)
class Trial:
    error: float
    """The effort that the fit leaves, as a root mean square."""
    unexplained: float
    """`error` as a share of the logged efforts and the robot's weight: overall, or on one joint."""
    scale: float
    """The fitted robot's weight over the URDF's; or its inertia, if gravity hardly matters."""
    worst: str = ""
    """The joint whose efforts are least explained."""
    upturned: str = ""
    """A joint that the fitted weight loads the other way than the URDF's, and about as much."""

    def is_sound(self, most_scale: float = MOST_SCALE) -> bool:
        return self.unexplained < MOST_UNEXPLAINED and 1 / most_scale < self.scale < most_scale


def try_out(robot: Robot, log: Log, held: Held = "nothing") -> Trial:
    """Return the outcome of fitting `log`. Its error is infinite if the log is too short."""
    windows = Windows(robot, log, window_for([log]), held)
    if len(windows.rows()) < 4:
        return Trial(math.inf, math.inf, 1.0)
    rows, theta = windows.rows(find_delay(robot, [windows])), linear_parameters(robot)
    qs = log.positions[:: len(log.times) // 200 + 1]
    weight = regressor(robot, qs, 0 * qs, 0 * qs)
    inertia = regressor(robot, qs, 0 * qs, np.ones_like(qs)) - weight
    weighs = held != "all" and _rms(weight @ theta) > 0.3 * _rms(inertia @ theta)
    measure = (weight if weighs else inertia).reshape(-1, len(theta))
    described = measure @ theta

    # The prior holds back a robot many times too light, so efforts are taken in a unit that suits.
    unit = max(_rms(rows.efforts) / (_rms(rows.regressor @ theta) + 1e-300) / MOST_SCALE, 1.0)
    for _ in range(3):
        scaled = replace(rows, efforts=rows.efforts / unit)
        fitted = identify_boldly(robot, scaled).robot
        found, errors = unit * linear_parameters(fitted), unit * scaled.errors(fitted)
        scale = float(described @ measure @ found / (described @ described))
        if scale < 3 * unit:
            break
        unit = scale
    left, weights = _usual(errors), (weight @ found) * (held != "all")
    sizes = np.mean(rows.efforts**2, axis=0) + np.mean(weights**2, axis=0) + 1e-300
    # Friction may stall one joint, and an idle motor is held to a share of the others' work.
    shares = (_usual(errors * (1 - rows.resting)) / (sizes + 0.002 * sizes.max()))[robot.driven]
    unexplained = math.sqrt(max(left.sum() / sizes.sum(), shares.max() / 2))
    worst, upturned = robot.driven_names[shares.argmax()], _upturned(weight @ theta, weights)
    names = [robot.joint_names[j] for j in upturned]
    return Trial(math.sqrt(left.mean()), unexplained, scale, worst, names[0] if names else "")


def _upturned(described: Array, fitted: Array) -> list[int]:
    """Return the joints on which two loads, each (poses, joints), oppose each other."""
    old, new = (np.linalg.norm(load, axis=0) for load in (described, fitted))
    opposed = np.sum(described * fitted, axis=0) < -0.9 * old * new
    loaded = old > 0.01 * old.max() + 1e-9
    return np.flatnonzero(opposed & loaded & (new > old / 3) & (new < 3 * old)).tolist()


def _usual(errors: Array) -> Array:
    """Return each joint's mean square without the worst tenth, which may be knocks."""
    return np.sort(errors**2, axis=0)[: math.ceil(0.9 * len(errors))].mean(axis=0)


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
