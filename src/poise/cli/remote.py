"""`poise learn --ros`, `--hardware` and `--attach`: the robot on the topics."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from poise.core.errors import InputError
from poise.learning.methods import METHODS, Method
from poise.learning.remote import Remote
from poise.loop.wiring import Setup, switchable_parts
from poise.ros.environment import prepare, ros_prefix
from poise.tasks.learned import Learned
from poise.tasks.on_hardware import on_hardware
from poise.tasks.task import load_task


def check_method(name: str, method: Method) -> None:
    """Raise `InputError` unless the method tries policies on a robot."""
    if method.on_model:
        raise InputError(
            f"With these options {name} learns on the model and moves no robot, so it needs no "
            "ROS 2. Run `poise learn` without it, and then `poise up TASK --learned DIR`."
        )
    if "workers" not in method.options:
        others = ", ".join(key for key, each in METHODS.items() if "workers" in each.options)
        raise InputError(
            f"{name} does not learn over ROS 2; {others} do. To learn a model there, run "
            "`poise up`, whose fitter corrects it, or give `poise fit` a log of `poise excite`."
        )


def capped(source: str, overrides: Sequence[str]) -> list[str]:
    """Return `overrides` with what a learner must know of the task's real robot."""
    settings = on_hardware(load_task(source, overrides)).settings
    adds = json.dumps(settings.simulator.adds_gravity)
    return [*overrides, f"guard.cap={settings.guard.cap}", f"simulator.adds_gravity={adds}"]


@contextmanager
def remote_robot(
    source: str,
    overrides: Sequence[str],
    learned: Path | None,
    seed: int,
    namespace: str,
    stops: list[int],
    *,
    attach: bool,
    hardware: bool,
    discovery: str | None,
) -> Iterator[Remote]:
    """Yield the robot in `namespace`. Unless told to `attach`, run its nodes for the block.

    A real robot that would fall is kept up after that, until it is disarmed or a signal `stops` it.
    """
    prepare()
    ros_prefix()
    from poise.ros.deployment import Deployment
    from poise.ros.learner import TopicLink
    from poise.ros.rigging import set_discovery

    # A learner that only attaches offers nothing, and looks as far as the environment says.
    set_discovery(discovery, hardware and not attach)
    setup = Setup(load_task(source, overrides, learned), seed, learning=True, hardware=hardware)
    settings = setup.task.settings
    if settings.simulator.hole and np.asarray(settings.goal.spread).any():
        raise InputError(
            "goal.spread: nothing can move the hole between trials on a robot that runs on. "
            "Learn at one hole, with --set goal.spread=0."
        )
    own = None if attach else Deployment(namespace, switchable_parts(setup, fitter=True))
    with closing(TopicLink(setup, namespace, own)) as link:
        try:
            yield Remote(link, hardware)
        finally:
            with suppress(KeyboardInterrupt):
                link.await_support(lambda: stops)


def conclude(arena: Remote, result: bytes | None) -> dict[str, Any]:
    """Leave the result with the policy node, and return the fields that a report gains."""
    policy = Learned.from_bytes(result).policy if result else None
    held = policy is not None and arena.leave(policy)
    standing = round(arena.loop.standing, 3)
    return {
        "stopped": arena.halt or arena.loop.stop,
        "standing_seconds": standing,
        "node_holds_it": held,
    }


def summary(fields: dict[str, Any]) -> list[str]:
    """Return the fields of `conclude` as sentences."""
    if not fields:
        return []
    possible = {
        f"Learning stopped, as {fields['stopped']}. To go on, add --resume.": fields["stopped"],
        f"Outside the budget, the robot stood for {fields['standing_seconds']:.1f} s.": True,
        "The policy node has taken the result.": fields["node_holds_it"],
    }
    return [sentence for sentence, applies in possible.items() if applies]
