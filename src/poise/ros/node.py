"""The ROS 2 node that a component runs in. It only translates."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from poise.core.component import Component
from poise.core.errors import InputError
from poise.core.messages import Message
from poise.ros.polling import POLL_PERIOD, Polled, take_waiting
from poise.ros.topics import TOPICS, Topic
from poise.wire.convert import Converter

_WAKE_PERIOD = 0.1
_MOST_REFUSALS, _REPEAT_AFTER = 10, 5.0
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

    A node that is `polled` takes them in batches: later, and at far less cost.
    """

    def __init__(
        self,
        name: str,
        component: Component,
        converter: Converter,
        inputs: Sequence[type],
        outputs: Sequence[type] = (),
        polled: bool = False,
    ) -> None:
        super().__init__(f"poise_{name}")
        self.component, self.converter = component, converter
        self._outputs: dict[type, Any] = {
            kind: self.create_publisher(topic.ros_type, topic.name, topic.publisher_qos)
            for kind, topic in TOPICS.items()
            if kind in outputs
        }
        group = Polled() if polled else None
        self._inputs = {
            topic: self.create_subscription(
                topic.ros_type,
                topic.name,
                partial(self._arrive, topic),
                topic.qos,
                callback_group=group,
            )
            for kind, topic in TOPICS.items()
            # The planner's adjustments come from its own parameters.
            if kind in inputs and kind not in outputs
        }
        if polled:
            self.every(POLL_PERIOD, self._poll)
        # Python runs a signal handler only once the executor's wait returns.
        self.every(_WAKE_PERIOD, self._count_callback)
        self._deferred: list[tuple[Topic, Any]] = []
        self._handled = 0
        self._refused_at: dict[str, list[float]] = {}
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def destroy_node(self) -> None:
        # An executor that is left to the collector may print a traceback.
        self._spinner.shutdown()
        super().destroy_node()

    def step(self) -> None:
        """Wait for the next message or timer, and handle it."""
        self._spinner.spin_once()
        if self._deferred:
            while self._handle_round() and len(self._deferred) < _MOST_DEFERRED:
                pass
            for topic, ros in self._deferred:
                self._deliver(topic, ros)
            self._deferred.clear()

    def every(self, seconds: float, callback: Any) -> None:
        """Call `callback` this often, whether or not ROS time is running."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def now(self) -> float:
        return self.get_clock().now().nanoseconds / 10**9

    def give(self, t: float, message: Message) -> None:
        """Give the component `message`, and publish its answers."""
        self.send(self.component.receive(t, message))

    def send(self, messages: Iterable[Message]) -> None:
        for message in messages:
            encode = TOPICS[type(message)].encode
            assert encode is not None
            self._outputs[type(message)].publish(encode(self.converter, message))

    def _handle_round(self) -> bool:
        """Handle one waiting message of each topic; return whether anything was waiting."""
        start = self._handled
        while True:
            before = self._handled
            self._spinner.spin_once(timeout_sec=0)
            if self._handled == before:
                return before != start

    def _poll(self) -> None:
        # The patient ones are taken first and handled last, so that nothing before them is missing.
        topics = sorted(self._inputs, key=lambda topic: not topic.patient)
        batches = [(topic, take_waiting(self._inputs[topic])) for topic in topics]
        for topic, batch in reversed(batches):
            for ros, _ in batch:
                self._deliver(topic, ros)

    def _count_callback(self) -> None:
        self._handled += 1

    def _arrive(self, topic: Topic, ros: Any) -> None:
        self._count_callback()
        if topic.patient:
            self._deferred.append((topic, ros))
        else:
            self._deliver(topic, ros)

    def _deliver(self, topic: Topic, ros: Any) -> None:
        t = self.now()
        try:
            self.give(t, topic.decode(self.converter, ros, t))
        except InputError as error:
            self._log_refusal(topic, str(error))

    def _log_refusal(self, topic: Topic, reason: str) -> None:
        # A stream of bad messages would otherwise fill the log at its own rate.
        now = time.monotonic()
        recent = [t for t in self._refused_at.get(topic.name, ()) if now - t < _REPEAT_AFTER]
        if len(recent) < _MOST_REFUSALS:
            self._refused_at[topic.name] = [*recent, now]
            self.get_logger().warning(f"Refused a message on {topic.name}: {reason}")
