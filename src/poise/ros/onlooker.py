"""A node that looks at a loop, and can send it goals and pushes but nothing else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import rclpy
from geometry_msgs.msg import WrenchStamped
from poise_interfaces.action import MoveTo
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from poise.core.errors import InputError
from poise.core.messages import (
    Aim,
    Applied,
    Estimate,
    JointGoal,
    Message,
    Plan,
    PoseGoal,
    Shove,
    Status,
)
from poise.loop.wiring import Setup
from poise.ros.goal_client import ACTION, request_for
from poise.ros.polling import Polled, take_waiting
from poise.ros.topics import TOPICS
from poise.ros.visitor import arguments_for, visitor
from poise.wire.convert import Converter

# No publisher waits for a best-effort reader, nor for any if it keeps only its last message.
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_HEARD = (Aim, Status, Applied, Plan, Estimate)
_CALLBACKS_AT_ONCE = 3


class Onlooker:
    def __init__(self, node: Node, setup: Setup, on_refusal: Callable[[str], None]) -> None:
        tree, self._node, self._on_refusal = setup.task.robot.tree, node, on_refusal
        self._converter, self._root = Converter.of(tree), tree.root
        self._subscriptions = {kind: self._subscribe(kind) for kind in _HEARD}
        self._pushes = node.create_publisher(WrenchStamped, TOPICS[Shove].name, 1)
        self.goals: ActionClient = ActionClient(node, MoveTo, ACTION)

    def newest(self) -> Iterator[Message]:
        """Yield the last message of each topic that has a new one, and the estimate at the end."""
        for _ in range(_CALLBACKS_AT_ONCE):
            rclpy.spin_once(self._node, timeout_sec=0)
        for kind, subscription in self._subscriptions.items():
            for ros, _ in take_waiting(subscription):
                # The nodes that act on a bad message report it.
                with suppress(InputError):
                    yield TOPICS[kind].decode(self._converter, ros, 0.0)

    def send(self, request: JointGoal | PoseGoal | Shove) -> None:
        if isinstance(request, Shove):
            push = WrenchStamped()
            push.header.frame_id, force = request.frame, push.wrench.force
            force.x, force.y, force.z = request.force.tolist()
            self._pushes.publish(push)
        elif not self.goals.server_is_ready():
            self._on_refusal("no commander answers.")
        else:
            goal = (
                replace(request, reference=self._root) if isinstance(request, PoseGoal) else request
            )
            self.goals.send_goal_async(request_for(goal, self._node)).add_done_callback(self._sent)

    def _subscribe(self, kind: type) -> Any:
        topic = TOPICS[kind]
        qos = topic.qos if topic.latched else _NEWEST
        return self._node.create_subscription(
            topic.ros_type, topic.name, lambda _: None, qos, callback_group=Polled()
        )

    def _sent(self, answer: Any) -> None:
        if (handle := answer.result()).accepted:
            handle.get_result_async().add_done_callback(self._ended)
        else:
            self._on_refusal("the commander is not active.")

    def _ended(self, answer: Any) -> None:
        if (result := answer.result().result).outcome == MoveTo.Result.REFUSED:
            self._on_refusal(result.reason)


@contextmanager
def onlooker(setup: Setup, namespace: str, on_refusal: Callable[[str], None]) -> Iterator[Onlooker]:
    with visitor("view", arguments_for(namespace)) as node:
        looking = Onlooker(node, setup, on_refusal)
        try:
            yield looking
        finally:
            looking.goals.destroy()
