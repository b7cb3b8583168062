"""Finds limits that a description has left out, or left at zero."""

import math
from collections.abc import Iterator

from poise.advice.finding import Finding, listed
from poise.model.settings import RobotSettings
from poise.model.tree import Joint, Tree

# A cart-pole, an acrobot or a Furuta pendulum has one motor. A robot with more is likely an arm.
_MOTORS_OF_AN_ARM = 2


def has_motor(joint: Joint) -> bool:
    return 0 < joint.effort_limit < math.inf


def lacks_range(joint: Joint) -> bool:
    return joint.kind != "continuous" and not 0 < joint.upper - joint.lower < math.inf


def forgotten_motors(tree: Tree, settings: RobotSettings) -> list[Joint]:
    """Return the joints that lack an effort limit, and that nothing says are meant as passive."""
    if settings.driven or tree.commanded:
        return []
    chosen = settings.effort_limit if isinstance(settings.effort_limit, dict) else {}
    motors = sum(map(has_motor, tree.moving))
    others = [joint for joint in tree.moving if not has_motor(joint) and joint.name not in chosen]
    return [] if 0 < motors < _MOTORS_OF_AN_ARM else others


def missing_limits(tree: Tree, settings: RobotSettings) -> Iterator[Finding]:
    """Yield what a robot runs without. A limit that it cannot run without is refused on loading."""
    if forgotten := [joint.name for joint in forgotten_motors(tree, settings)]:
        yield Finding(
            "limit",
            f"the effort limit of {listed(forgotten)} is zero or missing, so no motor drives it.",
            "Give robot.effort_limit or, if it is meant to be passive, list the others in "
            "robot.driven.",
        )
    if fast := [joint.name for joint in tree.driven if joint.velocity_limit == math.inf]:
        yield Finding(
            "limit",
            f"the velocity limit of {listed(fast)} is missing, so the guard allows any speed.",
            "Give robot.velocity_limit, from the motor's data sheet.",
        )
    if endless := [joint.name for joint in tree.driven if lacks_range(joint)]:
        yield Finding(
            "limit",
            f"a position limit of {listed(endless)} is missing, so nothing brakes before a stop.",
            'Give robot.position_limit, or type="continuous" to a joint that turns without end.',
        )
