"""The learner's node, and the loop's nodes beside it if it starts them itself."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import rclpy.lifecycle  # noqa: F401 (imported before the fork, so that the nodes need not each)
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from poise.core.errors import InputError
from poise.core.messages import (
    Command,
    Episode,
    Estimate,
    JointGoal,
    LocalModels,
    Message,
    Policy,
    Status,
    TrajectoryGoal,
    Tryout,
    Turn,
)
from poise.learning.link import Halted, Link
from poise.loop.wiring import Setup
from poise.ros.deployment import Deployment
from poise.ros.interfaces import load_interfaces
from poise.ros.polling import take_waiting
from poise.ros.processes import LoopBroken, NodeProcesses
from poise.ros.visitor import arguments_for, visitor
from poise.wire.convert import Converter

# Whom each message is for.
_READERS: dict[type, str] = {
    JointGoal: "commander",
    TrajectoryGoal: "commander",
    Policy: "policy",
    Tryout: "policy",
    Episode: "fitter",
}
# Seconds. Nodes that were started with it may have to compile first.
_POLL_PERIOD, _SILENCE, _TO_APPEAR = 0.02, 5.0, 180.0
_NICENESS = 10


class TopicLink(Link):
    """The thread that uses it gives way to the loop. Nodes of its own start on first use."""

    def __init__(self, setup: Setup, namespace: str, own: Deployment | None = None) -> None:
        """`own` has the nodes to start. Create it before importing torch, as they are forked."""
        self._arguments, self._stack = arguments_for(namespace), ExitStack()
        self._converter = Converter.of(setup.task.robot.tree)
        self._publishers: dict[type, Any] = {}
        self._subscriptions: dict[Any, Any] = {}
        self._nodes: NodeProcesses | None = None
        self._own, self._heard_at = own, 0.0
        if own is None:
            # The robot may be running already, and loading a learner is heavy work too.
            self._node = self._enter_graph()
        else:
            own.check(setup)
            self._nodes = NodeProcesses(setup, own)
            self._stack.callback(self._relay_output)
            self._stack.callback(self._nodes.stop)

    def close(self) -> None:
        self._stack.close()

    def send(self, message: Message) -> None:
        from poise.ros.topics import TOPICS

        self._join()
        if isinstance(message, JointGoal):
            ros = JointState(name=message.names, position=message.position.tolist())
        elif isinstance(message, TrajectoryGoal):
            ros = _trajectory(message)
        else:
            ros = TOPICS[type(message)].encode(self._converter, message)
        self._publishers[type(message)].publish(ros)

    def poll(self) -> Sequence[Message]:
        self._join()
        self._pause()
        messages = []
        for topic, subscription in self._subscriptions.items():
            for ros, _ in take_waiting(subscription):
                with suppress(InputError):
                    messages.append(topic.decode(self._converter, ros, 0.0))
        if any(isinstance(message, Estimate) for message in messages):
            self._heard_at = time.monotonic()
        elif time.monotonic() > self._heard_at + _SILENCE:
            raise Halted(f"no estimate of '{self._converter.robot}' came for {_SILENCE:g} s")
        return messages

    def _join(self) -> None:
        if self._publishers:
            return
        load_interfaces()
        from poise.ros.topics import SENSOR, TOPICS

        if self._own and self._nodes:
            self._stack.enter_context(self._own.reserved())
            while self._nodes.building:
                self._pause()
            self._nodes.release()
            pids = self._nodes.pids.items()
            print("Nodes:", ", ".join(f"{n} (pid {pid})" for n, pid in pids), file=sys.stderr)
            self._node = self._enter_graph()
        node = self._node
        for kind in (Status, Turn, LocalModels, Command, Estimate):
            topic = TOPICS[kind]
            qos = SENSOR if kind in (Command, Estimate) else topic.qos
            self._subscriptions[topic] = node.create_subscription(
                topic.ros_type, topic.name, lambda _: None, qos
            )
        self._publishers = {
            kind: node.create_publisher(topic.ros_type, topic.name, topic.publisher_qos)
            for kind, topic in TOPICS.items()
            if kind in _READERS
        }
        self._await_readers(node)
        self._heard_at = time.monotonic() + _SILENCE

    def _enter_graph(self) -> Node:
        load_interfaces()
        node = self._stack.enter_context(visitor("learner", self._arguments))
        # This thread only: the middleware's keep their priority, and go on filling the queues.
        os.nice(_NICENESS)
        return node

    def _await_readers(self, node: Node) -> None:
        def hears(kind: type) -> bool:
            publisher = self._publishers[kind]
            readers = node.get_subscriptions_info_by_topic(publisher.topic_name)
            names = [reader.node_name for reader in readers]
            return f"poise_{_READERS[kind]}" in names and publisher.get_subscription_count() > 0

        began, told = time.monotonic(), False
        while absent := sorted({name for kind, name in _READERS.items() if not hears(kind)}):
            self._pause()
            waited = time.monotonic() - began
            text = f"nodes in '{node.get_namespace()}': {', '.join(absent)}"
            if waited > _TO_APPEAR:
                raise InputError(f"These {text} do not run. Start `poise up TASK --learning`.")
            if waited > _SILENCE and not told:
                told = True
                print(f"Waiting for these {text}", file=sys.stderr)

    def _pause(self) -> None:
        time.sleep(_POLL_PERIOD)
        self._relay_output()
        try:
            if self._nodes:
                self._nodes.check()
        except LoopBroken as error:
            text = str(error)
            raise Halted(text[0].lower() + text[1:].removesuffix(".")) from None

    def _relay_output(self) -> None:
        for line in self._nodes.new_lines(0.0) if self._nodes else ():
            print(line, file=sys.stderr)


def _trajectory(goal: TrajectoryGoal) -> JointTrajectory:
    points = [
        JointTrajectoryPoint(positions=q, time_from_start=Duration(seconds=t).to_msg())
        for t, q in zip(goal.times.tolist(), goal.positions.tolist(), strict=True)
    ]
    return JointTrajectory(joint_names=goal.names, points=points)
