"""Runs the whole loop as ROS 2 nodes and follows its status."""

import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

# Imported before the fork, so that the nodes need not import them each.
import sensor_msgs.msg  # noqa: F401
from filelock import FileLock, Timeout
from rclpy.exceptions import InvalidNamespaceException
from rclpy.validate_namespace import validate_namespace

from poise.core.component import Component
from poise.core.errors import InputError
from poise.core.messages import Message, Status
from poise.loop.wiring import Setup
from poise.ros.environment import ros_cache
from poise.ros.interfaces import load_interfaces
from poise.ros.processes import LoopBroken, NodeProcesses
from poise.ros.signals import on_stop, stop_requests
from poise.ros.status_line import StatusLine
from poise.ros.transport import use_udp

_PATIENCE = 20.0
"""Seconds that ready nodes get to find each other and produce a command."""
_POLL_PERIOD = 0.01
_LAST_DOMAIN = 232


class _Watch(Component):
    """Keeps the newest status since the first command."""

    status: Status | None = None

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        if isinstance(message, Status) and message.guard != "waiting":
            self.status = message
        return ()


def supervise(setup: Setup, namespace: str, episode: bool, display: StatusLine) -> Status | None:
    """Return the last status after SIGINT, SIGTERM or, with `episode`, the verdict.

    It is None if no command was sent by then. However this ends, no node is left. Raises
    `LoopBroken` if a node dies, or if the nodes never produce a command.
    """
    namespace = _absolute(namespace)
    arguments = ["--ros-args", "--remap", f"__ns:={namespace}"]
    watch = _Watch()
    # The children start with this: a signal just after the fork ends them without a traceback.
    on_stop(signal.SIG_DFL)
    nodes = NodeProcesses(setup, arguments)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.callback(_relay_output, nodes, display)
        stack.callback(nodes.stop)
        on_stop(signal.default_int_handler)
        stack.enter_context(_sole_user(namespace))
        display.starting("preparing the ROS 2 messages")
        load_interfaces()
        _await_components(nodes, display)
        nodes.release()
        use_udp()
        from poise.ros.convert import Converter
        from poise.ros.node import ComponentNode, ros_context

        stop = stack.enter_context(stop_requests())
        stack.enter_context(ros_context(arguments))
        node = ComponentNode("up", watch, Converter.of(setup.task.robot.tree), [Status])
        stack.callback(node.destroy_node)
        display.say("Nodes: " + ", ".join(f"{n} (pid {pid})" for n, pid in nodes.pids.items()))
        _follow(node.step, watch, nodes, stop, episode, display)
    return watch.status


def _await_components(nodes: NodeProcesses, display: StatusLine) -> None:
    """Return once every part has accepted the task, so that a refusal precedes all nodes."""
    while nodes.building:
        time.sleep(_POLL_PERIOD)
        _relay_output(nodes, display)
        nodes.check()
        display.starting("preparing the components")


def _follow(
    step: Callable[[], None],
    watch: _Watch,
    nodes: NodeProcesses,
    stop: list[int],
    episode: bool,
    display: StatusLine,
) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not (episode and watch.status and watch.status.verdict != "running"):
        step()
        if stop:
            return
        _relay_output(nodes, display)
        nodes.check()
        if watch.status:
            display.running(watch.status)
        elif time.monotonic() < deadline:
            display.starting("waiting for the first command")
        else:
            raise LoopBroken(
                f"No command came within {_PATIENCE:.0f} s. If `poise run` works on this task, the "
                "nodes cannot find each other: check ROS_AUTOMATIC_DISCOVERY_RANGE."
            )


def _relay_output(nodes: NodeProcesses, display: StatusLine) -> None:
    for line in nodes.new_lines():
        display.say(line)


def _absolute(namespace: str) -> str:
    absolute = "/" + namespace.strip("/")
    try:
        validate_namespace(absolute)
    except InvalidNamespaceException:
        raise InputError(
            f"--namespace: '{namespace}' is not a ROS 2 name. Use letters, digits and underscores, "
            "starting with a letter, such as left_arm."
        ) from None
    return absolute


def _domain() -> int:
    text = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not text.isdecimal() or int(text) > _LAST_DOMAIN:
        raise InputError(f"ROS_DOMAIN_ID is '{text}'. Set it to a number from 0 to {_LAST_DOMAIN}.")
    return int(text)


@contextmanager
def _sole_user(namespace: str) -> Iterator[None]:
    """Hold `namespace` in this domain: two loops in one would command each other's robots."""
    lock = FileLock(ros_cache() / f"domain{_domain()}{namespace.replace('/', '.')}lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another `poise up` is running in the namespace '{namespace}'. "
            "Stop it, or give this one another with --namespace."
        ) from None
    try:
        yield
    finally:
        lock.release()
