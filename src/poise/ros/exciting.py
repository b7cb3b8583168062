"""Runs an excitation on a real robot, with the nodes of `poise up --hardware`."""

from collections.abc import Callable
from contextlib import closing

from poise.core.messages import Applied, Estimate, Measurement, Status, TrajectoryGoal
from poise.excitation.conductor import Conductor, Outcome
from poise.excitation.motion import Excitation
from poise.learning.link import Halted
from poise.ros.deployment import Deployment
from poise.ros.learner import Role, TopicLink
from poise.ros.signals import stop_requests

_EXCITER = Role("exciter", (Status, Applied, Measurement, Estimate), {TrajectoryGoal: "commander"})


def excite_rig(motion: Excitation, namespace: str, keep: Callable[[Outcome], object]) -> list[int]:
    """Give `keep` the outcome, while the motors are still on. Return the signals that ended it."""
    conductor, nodes = Conductor(motion), Deployment(namespace, motion.parts)
    with (
        closing(TopicLink(motion.setup, namespace, nodes, _EXCITER)) as link,
        stop_requests() as stop,
    ):
        try:
            while not (conductor.ended or stop):
                for goal in conductor.hear(link.poll()):
                    link.send(goal)
        except Halted as cause:
            conductor.end("it was interrupted" if stop else str(cause))
        conductor.end("it was interrupted")
        early = list(stop)
        try:
            keep(conductor.outcome())
        finally:
            link.await_support(lambda: stop)
    return early
