"""The node of a learner or an excitation, and the loop's nodes if it starts them itself."""

import os
import shlex
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import rclpy.lifecycle  # noqa: F401 (imported before the fork, so that the nodes need not each)
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from poise.core.errors import InputError
from poise.core.messages import (
    Applied,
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
from poise.ros.rigging import remaps
from poise.ros.visitor import arguments_for, visitor
from poise.tasks.on_hardware import would_fall
from poise.wire.convert import Converter


class Role(NamedTuple):
    name: str
    hears: tuple[type, ...]
    readers: Mapping[type, str]
    """Whom each message that it sends is for."""


_LEARNER = Role(
    "learner",
    (Status, Turn, LocalModels, Command, Estimate),
    {
        JointGoal: "commander",
        TrajectoryGoal: "commander",
        Policy: "policy",
        Tryout: "policy",
        Episode: "fitter",
    },
)
# Seconds. Nodes that were started with it may have to compile first.
_POLL_PERIOD, _SILENCE, _TO_APPEAR = 0.02, 5.0, 180.0
_NICENESS = 10
_CARRIED = "The motors carry the robot. Support it, then use `poise disarm` or Ctrl-C."
_UNARMED = ("disarmed", "holding")


class TopicLink(Link):
    """The thread that uses it gives way to the loop. Nodes of its own start on first use."""

    def __init__(
        self, setup: Setup, namespace: str, own: Deployment | None = None, role: Role = _LEARNER
    ) -> None:
        """`own` has the nodes to start. Create it before importing torch, as they are forked."""
        self._arguments, self._stack = [*arguments_for(namespace), *remaps(setup)], ExitStack()
        self._role, self._arming = (
            role,
            shlex.join(["poise", "arm", *["--namespace", namespace] * bool(namespace)]),
        )
        self._would_fall, self._told = setup.hardware and would_fall(setup.task), False
        self._converter = Converter.of(setup.task.robot.tree)
        self._publishers: dict[type, Any] = {}
        self._subscriptions: dict[Any, Any] = {}
        self._nodes: NodeProcesses | None = None
        self._own, self._heard_at, self._hardware = own, 0.0, setup.hardware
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
        if not self._told and any(isinstance(m, Status) and m.guard in _UNARMED for m in messages):
            self._told = True
            print(f"Waiting until you arm the robot, with `{self._arming}`.", file=sys.stderr)
        self._told |= any(isinstance(m, Status) and not m.halted for m in messages)
        if any(isinstance(message, Estimate) for message in messages):
            self._heard_at = time.monotonic()
        elif time.monotonic() > self._heard_at + _SILENCE:
            raise Halted(f"no estimate of '{self._converter.robot}' came for {_SILENCE:g} s")
        return messages

    def await_support(self, stopped: Callable[[], object]) -> None:
        """Return once the nodes can end without dropping the robot, or have ended."""
        if not (self._would_fall and self._publishers):
            return
        topic, subscription = self._subscribe(Applied)
        began = heard_at = time.monotonic()
        told = False
        # If the plant has died, a process of its driver's may still hold the robot.
        with suppress(Halted):
            while not stopped() and (self._nodes or time.monotonic() < heard_at + _SILENCE):
                self._pause()
                for ros, _ in take_waiting(subscription)[-1:]:
                    if not len(topic.decode(self._converter, ros, 0.0).effort):
                        return
                    heard_at = time.monotonic()
                if not told and (told := heard_at > began or time.monotonic() > began + 1):
                    print(_CARRIED, file=sys.stderr)

    def _subscribe(self, kind: type) -> tuple[Any, Any]:
        from poise.ros.topics import SENSOR, TOPICS

        topic = TOPICS[kind]
        qos = SENSOR if kind in (Command, Estimate) else topic.qos
        return topic, self._node.create_subscription(
            topic.ros_type, topic.name, lambda _: None, qos
        )

    def _join(self) -> None:
        if self._publishers:
            return
        load_interfaces()
        from poise.ros.topics import TOPICS

        if self._own and self._nodes:
            self._stack.enter_context(self._own.reserved())
            while self._nodes.building:
                self._pause()
            self._nodes.release()
            pids = self._nodes.pids.items()
            print("Nodes:", ", ".join(f"{n} (pid {pid})" for n, pid in pids), file=sys.stderr)
            self._node = self._enter_graph()
        node = self._node
        self._subscriptions = dict(map(self._subscribe, self._role.hears))
        self._publishers = {
            kind: node.create_publisher(topic.ros_type, topic.name, topic.publisher_qos)
            for kind, topic in TOPICS.items()
            if kind in self._role.readers
        }
        self._await_readers(node)
        # The plant offers its services one after another.
        time.sleep(0.0 if self._own else 10 * _POLL_PERIOD)
        if _offered(node, "poise/arm") and not self._hardware:
            raise InputError("These nodes run a real robot. To learn on it, add --hardware.")
        self._heard_at = time.monotonic() + _SILENCE

    def _enter_graph(self) -> Node:
        load_interfaces()
        node = self._stack.enter_context(visitor(self._role.name, self._arguments))
        # This thread only: the middleware's keep their priority, and go on filling the queues.
        os.nice(_NICENESS)
        return node

    def _await_readers(self, node: Node) -> None:
        def hears(kind: type) -> bool:
            publisher = self._publishers[kind]
            readers = node.get_subscriptions_info_by_topic(publisher.topic_name)
            names = [reader.node_name for reader in readers]
            return (
                f"poise_{self._role.readers[kind]}" in names
                and publisher.get_subscription_count() > 0
            )

        def missing() -> list[str]:
            names = {name for kind, name in self._role.readers.items() if not hears(kind)}
            return sorted(names if _offered(node, "poise/stop") else {*names, "plant"})

        began, told = time.monotonic(), False
        while absent := missing():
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


def _offered(node: Node, service: str) -> bool:
    return node.resolve_service_name(service) in dict(node.get_service_names_and_types())


def _trajectory(goal: TrajectoryGoal) -> JointTrajectory:
    points = [
        JointTrajectoryPoint(positions=q, time_from_start=Duration(seconds=t).to_msg())
        for t, q in zip(goal.times.tolist(), goal.positions.tolist(), strict=True)
    ]
    return JointTrajectory(joint_names=goal.names, points=points)
