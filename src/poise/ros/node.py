"""The ROS 2 node that any part of the loop runs in. It only translates."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from poise.core.component import Component
from poise.core.errors import InputError
from poise.core.messages import Message
from poise.ros.convert import Converter
from poise.ros.topics import GOAL_OWNER, RELAYED, TOPICS, Topic

_WAKE_PERIOD = 0.1
_REPEAT_AFTER = 1.0
_MOST_DEFERRED = 1000


@contextmanager
def ros_context(arguments: Sequence[str] = ()) -> Iterator[None]:
    """Run the block with ROS 2 up, and with signals left to the caller."""
    # rclpy's own handlers would shut ROS down before the robot has been made safe.
    rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()


class ComponentNode(Node):
    """Hands `component` the messages of its input topics and publishes what it returns.

    With a `period`, it also calls `tick` that often.
    """

    def __init__(
        self,
        name: str,
        component: Component,
        converter: Converter,
        inputs: Sequence[type],
        outputs: Sequence[type] = (),
        period: float | None = None,
    ) -> None:
        super().__init__(f"poise_{name}")
        self._component = component
        self._converter = converter
        self._outputs: dict[type, Any] = {
            kind: self.create_publisher(topic.ros_type, topic.name, topic.publisher_qos)
            for kind, topic in TOPICS.items()
            if kind in outputs
        }
        self._relays: dict[str, Any] = {}
        for kind, topic in TOPICS.items():
            if kind in inputs:
                self._subscribe(topic, owns_goals=name == GOAL_OWNER)
        if period is None:
            # Python runs a signal handler only once the executor's wait returns.
            self.create_timer(_WAKE_PERIOD, self._count_callback)
        else:
            self.create_timer(period, lambda: self._publish(component.tick(self._now())))
        self._deferred: list[tuple[Topic, Any]] = []
        self._callbacks = 0
        self._refusals: dict[str, tuple[str, float]] = {}
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def step(self) -> None:
        """Wait for the next message or tick, and handle it."""
        self._spinner.spin_once()
        if self._deferred:
            while self._handle_round() and len(self._deferred) < _MOST_DEFERRED:
                pass
            for topic, ros in self._deferred:
                self._deliver(topic, ros)
            self._deferred.clear()

    def _handle_round(self) -> bool:
        """Handle one waiting message of each topic; return whether anything was waiting."""
        start = self._callbacks
        while True:
            before = self._callbacks
            self._spinner.spin_once(timeout_sec=0)
            if self._callbacks == before:
                return before != start

    def _count_callback(self) -> None:
        self._callbacks += 1

    def _subscribe(self, topic: Topic, owns_goals: bool) -> None:
        name, qos = topic.name, topic.qos
        if topic.relay and owns_goals:
            self._relays[name] = self.create_publisher(topic.ros_type, topic.relay, RELAYED)
        elif topic.relay:
            name, qos = topic.relay, RELAYED
        self.create_subscription(topic.ros_type, name, partial(self._arrive, topic), qos)

    def _arrive(self, topic: Topic, ros: Any) -> None:
        self._count_callback()
        if topic.patient:
            self._deferred.append((topic, ros))
        else:
            self._deliver(topic, ros)

    def _deliver(self, topic: Topic, ros: Any) -> None:
        t = self._now()
        try:
            answers = self._component.receive(t, topic.decode(self._converter, ros, t))
        except InputError as error:
            self._log_refusal(topic, str(error))
            return
        if topic.name in self._relays:
            self._relays[topic.name].publish(ros)
        self._publish(answers)

    def _publish(self, messages: Iterable[Message]) -> None:
        for message in messages:
            encode = TOPICS[type(message)].encode
            assert encode is not None
            self._outputs[type(message)].publish(encode(self._converter, message))

    def _log_refusal(self, topic: Topic, reason: str) -> None:
        # A stream that is wrong in one way would otherwise fill the log at its own rate.
        last_reason, logged_at = self._refusals.get(topic.name, ("", 0.0))
        if reason != last_reason or time.monotonic() - logged_at > _REPEAT_AFTER:
            self._refusals[topic.name] = (reason, time.monotonic())
            self.get_logger().warning(f"Refused a message on {topic.name}: {reason}")

    def _now(self) -> float:
        return self.get_clock().now().nanoseconds / 10**9
