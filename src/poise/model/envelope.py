"""How far and how fast a robot may go, leaving room to brake. Guard and planner share it."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from poise.core.arrays import Array, Expression
from poise.model.robot import Robot
from poise.model.tree import GRAVITY

_SAMPLES = 128
# The part of the spare effort that braking counts on; the rest covers errors in the model.
_BRAKING_SHARE = 0.8
# A motor that gravity can use up somewhere still has this share of its limit in most poses.
_LEAST_SPARE = 0.3
_SPEED_MARGIN = 0.05


@dataclass(frozen=True)
class Envelope:
    """Figures of a robot's size and strength. Arrays are over its moving joints."""

    robot: Robot
    size: float
    unit: Array
    """A large move: 1 rad, or for a prismatic joint half its range, at most `size`."""
    braking: Array
    """The deceleration that all driven joints can have at once; infinite for a passive joint."""
    reaction: float
    """Seconds that pass before braking takes full effect."""
    margin: Array
    """The distance to keep from a position limit, for noise and errors in the model."""

    @property
    def frequency(self) -> float:
        """The rate, in rad/s, at which a pendulum of the robot's size swings."""
        return float(np.sqrt(GRAVITY / self.size))

    def bounds(self, margins: float) -> tuple[Array, Array]:
        """Return the lowest and highest state, this many margins inside the robot's limits.

        The guard keeps one margin and the planner two, so that the guard lets plans pass.
        """
        robot, inset = self.robot, margins * self.margin
        speed = (1 - margins * _SPEED_MARGIN) * robot.velocity_limit
        return np.r_[robot.lower + inset, -speed], np.r_[robot.upper - inset, speed]


def derive_envelope(
    robot: Robot, reaction: float, position_noise: float, *, swings: bool = False
) -> Envelope:
    """Return the envelope from the inertia and the weight in poses all over the robot's range.

    If the robot `swings`, a joint too weak to hold it counts on gravity to end a swing. Nothing
    could make such a joint sure to stop.
    """
    size, span = size_of(robot), robot.upper - robot.lower
    unit = np.where(robot.prismatic, np.minimum(span / 2, size), 1.0)
    mass, gravity, _ = robot.statics(random_positions(robot, size, _SAMPLES))
    driven, limit = robot.driven, robot.effort_limit
    weight = np.abs(gravity[:, driven])
    spare = np.maximum(limit - weight, _LEAST_SPARE * limit)
    if swings:
        spare = np.where(weight.max(axis=0) > limit, limit + weight.mean(axis=0), spare)
    # load[pose, i, j] is the share of motor i's spare effort that a unit acceleration of j takes.
    load = np.abs(mass[:, driven][:, :, driven]) / spare[:, :, None]
    # A light joint needs no more than this, and would take the effort from the heavy ones.
    enough = robot.velocity_limit[driven] / (3 * reaction)
    alone = np.minimum(1 / load.max(axis=(0, 1)), enough)
    braking = np.full(robot.n, np.inf)
    braking[driven] = _BRAKING_SHARE * alone / max(1.0, (load @ alone).max())
    # Two margins must fit in a goal's tolerance, which is 0.01 rad or 5 mm.
    margin = np.minimum(0.0035 * unit, np.where(robot.prismatic, 0.0015, 1.0))
    margin = np.minimum(margin + position_noise, span / 20)
    return Envelope(robot, size, unit, braking, reaction, margin)


def random_positions(robot: Robot, size: float, count: int) -> Array:
    """Return `count` positions inside the limits, the same on every call, over at most one turn."""
    reach = np.where(robot.prismatic, 10 * size, np.pi)
    low = np.maximum(robot.lower, np.minimum(-reach, robot.upper - 2 * reach))
    high = np.minimum(robot.upper, low + 2 * reach)
    return np.random.default_rng(0).uniform(low, high, (count, robot.n))


def stopping_point(
    q: Expression, v: Expression, braking: Expression, reaction: Expression
) -> Expression:
    """Return where joints at `q` and `v` come to rest if they are told to brake now."""
    return q + v * (reaction + ca.fabs(v) / (2 * braking))


def size_of(robot: Robot) -> float:
    """Return the length of the robot's longest moving chain, in metres."""
    tree = robot.tree
    # Fixed offsets before the first moving joint only place the robot in the world.
    depths: dict[str, float] = {}
    for joint in tree.joints:
        if joint.parent in depths:
            depths[joint.child] = depths[joint.parent] + float(np.linalg.norm(joint.origin[:3, 3]))
        elif joint.role in ("driven", "passive", "mimic"):
            depths[joint.child] = 0.0
    ends = [depth + 2 * float(np.linalg.norm(tree.links[k].center)) for k, depth in depths.items()]
    return max(ends) or 1.0
