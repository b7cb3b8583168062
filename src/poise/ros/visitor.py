"""A node for a program that visits the graph, and the names that decide where it looks."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_namespace import validate_namespace

from poise.core.errors import InputError
from poise.ros.transport import use_udp

NO_LOG_FILE = "--disable-external-lib-logs"
"""A ROS 2 argument for a node that must start and run on a full disk."""

_LAST_DOMAIN = 232
# Python runs a signal handler only once the executor's wait returns.
_POLL_PERIOD = 0.05


@contextmanager
def visitor(name: str, ros_arguments: Sequence[str]) -> Iterator[Node]:
    """Yield a plain node on the wall clock, with signals left to the caller."""
    use_udp()
    arguments = [*ros_arguments, "--ros-args", NO_LOG_FILE]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    node = Node(f"poise_{name}_{os.getpid()}", start_parameter_services=False, enable_rosout=False)
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


def spin_until(node: Node, condition: Callable[[], object], seconds: float = math.inf) -> bool:
    """Return whether `condition` came true within `seconds`, handling `node`'s callbacks."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        rclpy.spin_once(node, timeout_sec=_POLL_PERIOD)
    return True


def arguments_for(namespace: str) -> list[str]:
    """Return the ROS 2 arguments that put a node in `namespace`, if it and the domain are valid."""
    domain()
    return ["--ros-args", "--remap", f"__ns:={absolute(namespace)}"]


def absolute(namespace: str) -> str:
    """Return `namespace` with one slash in front, or refuse it."""
    name = "/" + namespace.strip("/")
    try:
        validate_namespace(name)
    except InvalidNamespaceException:
        raise InputError(
            f"--namespace: '{namespace}' is not a ROS 2 name. Use letters, digits and underscores, "
            "starting with a letter, such as left_arm."
        ) from None
    return name


def domain() -> int:
    """Return the number in ROS_DOMAIN_ID, or refuse it."""
    text = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not text.isdecimal() or int(text) > _LAST_DOMAIN:
        raise InputError(f"ROS_DOMAIN_ID is '{text}'. Set it to a number from 0 to {_LAST_DOMAIN}.")
    return int(text)
