"""Records the loop's topics from a process of its own, which nothing in the loop waits for."""

import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poise.core.folders import check_new_folder
from poise.core.messages import Estimate, Measurement
from poise.loop.rig import LONGEST_STOP
from poise.loop.wiring import KNOWN_PARTS, Setup
from poise.ros.interfaces import load_interfaces
from poise.ros.polling import POLL_PERIOD, take_waiting
from poise.ros.signals import end_with_parent, on_stop, stop_requests
from poise.ros.transport import use_udp
from poise.wire.channels import CHANNELS

if TYPE_CHECKING:
    from poise.recording.writer import Bag

HEARING = "poise/recording"

# The plant sends its safe action after the signal that ends every process.
_LINGER = 0.2
_NICENESS = 5


def record(
    setup: Setup,
    folder: Path,
    ros_arguments: Sequence[str],
    parent: int,
    on_built: Callable[[], object] = lambda: None,
) -> None:
    """Write a bag into the new `folder`, until SIGINT, SIGTERM or the end of process `parent`.

    `on_built` is called once it has subscribed. It publishes the manifest on `HEARING` once it
    hears the plant and the estimator: a replay is exact if the robot is let go after that.
    """
    # Until there is a bag to close, a signal only has to end any build of the messages.
    on_stop(signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        end_with_parent(parent)
        check_new_folder(folder, "--record")
        # Imported here, so that a loop that is not recorded does not wait for them.
        from poise.recording.cdr import typestore
        from poise.recording.manifest import describe
        from poise.recording.writer import Bag, Stream

        typestore()
        load_interfaces()
        on_stop(signal.SIG_DFL)
        use_udp()
        from rclpy.node import Node
        from std_msgs.msg import String

        from poise.ros.node import ros_context
        from poise.ros.topics import LATCHED

        stack.enter_context(ros_context(ros_arguments))
        node = Node("poise_recorder", start_parameter_services=False)
        stack.callback(node.destroy_node)
        subscriptions, streams, topics = [], [], {}
        for name, ros_type, qos, latched in _sources():
            subscription = node.create_subscription(ros_type, name, lambda _: None, qos, raw=True)
            type_name = f"{ros_type.__module__.partition('.')[0]}/msg/{ros_type.__name__}"
            subscriptions.append(subscription)
            streams.append(Stream(subscription.topic_name, type_name, latched))
            topics[name] = subscription.topic_name
        manifest = describe(setup, "ros", topics, KNOWN_PARTS)
        on_built()
        stop = stack.enter_context(stop_requests())
        bag = stack.enter_context(closing(Bag(folder, streams, manifest, time.time_ns())))
        # This thread only: the middleware's keep their priority, and go on filling the queues.
        os.nice(_NICENESS)
        unheard = {topics[CHANNELS[kind].name] for kind in (Measurement, Estimate)}
        while unheard and not stop:
            time.sleep(POLL_PERIOD)
            unheard -= _drain(subscriptions, bag)
        if not unheard:
            node.create_publisher(String, HEARING, LATCHED).publish(String(data=manifest))
        while not stop:
            time.sleep(POLL_PERIOD)
            _drain(subscriptions, bag)
        time.sleep(_LINGER + LONGEST_STOP * setup.hardware)
        _drain(subscriptions, bag)


def _sources() -> Iterator[tuple[str, type, Any, bool]]:
    """Yield each topic's name, its type, the recorder's QoS, and whether it is latched."""
    from diagnostic_msgs.msg import DiagnosticArray
    from rclpy.qos import QoSProfile
    from std_msgs.msg import String

    from poise.ros.topics import LATCHED, SENSOR, TOPICS

    # No publisher waits for a best-effort reader. Only a reliable one gets a latched message, but
    # those publishers keep just their last, and so do not wait either.
    every_latched = QoSProfile(depth=SENSOR.depth, durability=LATCHED.durability)
    for name, topic in {topic.name: topic for topic in TOPICS.values()}.items():
        yield name, topic.ros_type, every_latched if topic.latched else SENSOR, topic.latched
    yield "/diagnostics", DiagnosticArray, SENSOR, False
    yield "robot_description", String, every_latched, True


def _drain(subscriptions: Sequence[Any], bag: "Bag") -> set[str]:
    """Return the topics that had messages waiting, after writing those in order of arrival."""
    now = time.time_ns()
    # Some middlewares leave the time of arrival at zero.
    batch = [
        (subscription.topic_name, info["received_timestamp"] or now, data)
        for subscription in subscriptions
        for data, info in take_waiting(subscription)
    ]
    for entry in sorted(batch, key=lambda entry: entry[1]):
        bag.write(*entry)
    bag.keep_up(now)
    return {topic for topic, _, _ in batch}
