"""The two topics of a robot behind ros2_control, as the sender and the watchdog both use them."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress

import numpy as np
import rclpy
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.messages import Measurement
from poise.core.stamps import NANOSECONDS
from poise.hardware.driver import Axis, Reading
from poise.ros.control.options import NAMESPACE, Ros2ControlOptions
from poise.ros.control.states import JointStates
from poise.ros.polling import Polled, take_waiting
from poise.ros.transport import use_udp
from poise.ros.visitor import absolute, domain

# Room for a slow publisher's message behind 0.1 s of another's at 1 kHz.
STATES = QoSProfile(depth=128, reliability=ReliabilityPolicy.BEST_EFFORT)
# Only the newest is kept, so the end of an outage delivers no effort from before it.
COMMANDS = QoSProfile(depth=1)

# No log file, which a full disk would refuse.
_QUIET = ["--ros-args", "--disable-external-lib-logs"]
_DISCOVERY, _POLL_PERIOD = 2.0, 0.01
_REPEATS, _ACKNOWLEDGEMENT = 5, Duration(seconds=0.25)


def own_node(name: str, options: Ros2ControlOptions, closing: ExitStack) -> Node:
    """Return a node with a context of its own, which no remapping or shutdown of others reaches."""
    for key in ("command_topic", "state_topic"):
        try:
            validate_topic_name(getattr(options, key))
        except InvalidTopicNameException:
            raise InputError(
                f"hardware.{key}: '{getattr(options, key)}' is not a topic's name. Use letters, "
                "digits, underscores and slashes, such as effort_controller/commands."
            ) from None
    namespace, context = absolute(NAMESPACE.get()), rclpy.Context()
    use_udp()
    rclpy.init(
        args=_QUIET,
        context=context,
        domain_id=domain(),
        signal_handler_options=SignalHandlerOptions.NO,
    )
    closing.callback(context.try_shutdown)
    node = Node(
        name, context=context, namespace=namespace, enable_rosout=False,
        start_parameter_services=False,
    )  # fmt: skip
    closing.callback(node.destroy_node)
    return node


class Link:
    """Needs no executor: `read` takes what the middleware has received."""

    def __init__(
        self, role: str, options: Ros2ControlOptions, axes: Sequence[Axis], closing: ExitStack
    ) -> None:
        self.joints = options.ordered(axes)
        driven = [axis.joint for axis in axes if axis.driven]
        self._order = [driven.index(name) for name in self.joints]
        self._states = JointStates([axis.joint for axis in axes])
        self.node = node = own_node(f"poise_{role}_{os.getpid()}", options, closing)
        self._subscription = node.create_subscription(
            JointState,
            options.state_topic,
            lambda _: None,
            STATES,
            callback_group=Polled(),
            raw=True,
        )
        self._publisher = node.create_publisher(Float64MultiArray, options.command_topic, COMMANDS)
        self.topic: str = self._publisher.topic_name
        """The command topic's full name."""

    @property
    def heard(self) -> bool:
        """Whether anything subscribes to the commands."""
        return self._publisher.get_subscription_count() > 0

    def read(self, driving: bool) -> Reading:
        batch = take_waiting(self._subscription)
        t = time.monotonic()
        self._states.update(t, _newest_first(batch, t), driving)
        position, velocity, effort = self._states.values.copy()
        return Reading(position, velocity, effort, self._states.age(t), driving)

    def await_robot(self, also: Callable[[], object] = lambda: True) -> bool:
        """Return whether discovery found it in a moment. One that starts later is found later."""
        deadline = time.monotonic() + _DISCOVERY
        while time.monotonic() < deadline:
            if also() and self.heard and self.read(False).age.max() < math.inf:
                return True
            time.sleep(_POLL_PERIOD)
        return False

    def send(self, effort: Array) -> None:
        """Publish an effort for each driven axis, or raise `ValueError`."""
        # Humble passes NaN to the motors, and later releases drop it and keep the old effort.
        if np.shape(effort) != (len(self._order),) or not np.isfinite(effort).all():
            raise ValueError("an effort was not finite, or not for these joints")
        self._publisher.publish(Float64MultiArray(data=[float(effort[i]) for i in self._order]))

    def deliver(self, effort: Array) -> None:
        """Send what the controller will then repeat for ever, and wait until it has arrived."""
        # A best-effort subscriber acknowledges nothing, and may miss a message.
        for _ in range(_REPEATS):
            self.send(effort)
            time.sleep(_POLL_PERIOD)
        # Not every middleware can tell.
        with suppress(RuntimeError, NotImplementedError):
            self._publisher.wait_for_all_acked(_ACKNOWLEDGEMENT)


def _newest_first(batch: Sequence[tuple[bytes, dict]], t: float) -> Iterator[Measurement]:
    """Decode only as many messages as are asked for: at 1 kHz, most are never looked at."""
    for data, delivery in reversed(batch):
        state = deserialize_message(data, JointState)
        stamp = state.header.stamp.sec + state.header.stamp.nanosec / NANOSECONDS
        # A zero stamp stands for the time of arrival, which some middlewares leave at zero too.
        stamp = stamp or delivery["received_timestamp"] / NANOSECONDS or t
        yield Measurement(stamp, state.name, state.position, state.velocity, state.effort)
