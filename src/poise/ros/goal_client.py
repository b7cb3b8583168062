"""Sends one goal to `poise/move_to` and follows it to its end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from poise_interfaces.action import MoveTo
from rclpy.action import ActionClient
from rclpy.node import Node

from poise.core.errors import InputError
from poise.core.messages import JointGoal, PoseGoal
from poise.ros.description import await_description, root_link
from poise.ros.signals import stop_requests
from poise.ros.visitor import arguments_for, spin_until, visitor

ACTION = "poise/move_to"
# Seconds. A signal must end the program within two, answered or not.
_LAST_WORD = 0.7


@dataclass(frozen=True)
class Ending:
    """The action's result. Metres and radians are NaN if they are not known."""

    outcome: str
    reason: str
    distance: float = math.nan
    angle: float = math.nan


def send_goal(
    goal: JointGoal | PoseGoal,
    namespace: str,
    patience: float,
    on_feedback: Callable[[float, float], None],
) -> Ending:
    """Return how `goal` ended; SIGINT and SIGTERM cancel it. Feedback is a distance and an angle.

    Raises `InputError` if no Poise answers within `patience` seconds.
    """
    with visitor("goal", arguments_for(namespace)) as node:
        client: ActionClient = ActionClient(node, MoveTo, ACTION)
        silence = InputError(
            f"No Poise answers in the namespace '{node.get_namespace()}'. Start one with "
            "`poise up`, or give the --namespace and ROS_DOMAIN_ID of the one that runs."
        )
        try:
            if not spin_until(node, client.server_is_ready, patience):
                raise silence
            request = request_for(goal, node)
            with stop_requests() as stop:
                sent = client.send_goal_async(
                    request, lambda m: on_feedback(m.feedback.distance, m.feedback.angle)
                )
                spin_until(node, lambda: sent.done() or stop, patience)
                if not spin_until(node, sent.done, _LAST_WORD):
                    raise silence
                return _follow(node, client, sent.result(), stop)
        finally:
            client.destroy()


def _follow(node: Node, client: ActionClient, handle: Any, stop: Sequence[int]) -> Ending:
    if not handle.accepted:
        return Ending(MoveTo.Result.REFUSED, "The commander is not active. Activate it first.")
    answer = handle.get_result_async()
    spin_until(node, lambda: answer.done() or stop or not client.server_is_ready())
    if stop and not answer.done():
        handle.cancel_goal_async()
    if not spin_until(node, answer.done, _LAST_WORD):
        return Ending(MoveTo.Result.FAILED, "Poise stopped answering")
    result = answer.result().result
    return Ending(result.outcome, result.reason, result.distance, result.angle)


def request_for(goal: JointGoal | PoseGoal, node: Node) -> MoveTo.Goal:
    request = MoveTo.Goal()
    if isinstance(goal, JointGoal):
        request.joints.name, request.joints.position = list(goal.names), goal.position.tolist()
        return request
    request.pose.header.frame_id = goal.reference or root_link(await_description(node))
    p, q = request.pose.pose.position, request.pose.pose.orientation
    p.x, p.y, p.z = goal.xyz.tolist()
    if goal.quaternion is None:
        request.position_only = True
    else:
        q.x, q.y, q.z, q.w = goal.quaternion.tolist()
    return request
