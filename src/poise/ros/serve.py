"""Runs one part of the loop as this process's node."""

import gc
import importlib.util
import logging
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

import rclpy.logging

from poise.core.messages import JointGoal
from poise.loop.wiring import Part, Setup
from poise.ros.interfaces import load_interfaces
from poise.ros.signals import end_with_parent, on_stop, stop_requests
from poise.ros.transport import use_udp

if TYPE_CHECKING:
    from poise.ros.managed import ManagedNode

_NICENESS = 10


class _RosLog(logging.Handler):
    """Passes Poise's log records to a node's ROS 2 logger."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._logger = rclpy.logging.get_logger(name)

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each line that logs.
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def serve(
    part: Part,
    setup: Setup,
    ros_arguments: Sequence[str],
    parent: int,
    on_built: Callable[[], object] = lambda: None,
) -> None:
    """Run `part` until SIGINT, SIGTERM or the end of process `parent`, then close it."""
    # A handler could not run inside the compiler, and so far there is nothing to make safe.
    on_stop(signal.SIG_DFL)
    end_with_parent(parent)
    log = logging.getLogger("poise")
    log.handlers, log.propagate = [_RosLog(f"poise_{part.name}")], False
    log.setLevel(logging.INFO)

    component = part.build(setup)
    on_built()
    load_interfaces()
    use_udp()
    from poise.ros.managed import ManagedNode
    from poise.ros.node import ros_context
    from poise.ros.overrides import check_overrides

    check_overrides(ros_arguments, setup)
    with stop_requests() as stop, ros_context(ros_arguments), ExitStack() as closing:
        node = ManagedNode(part, setup, component)
        closing.callback(node.destroy_node)
        closing.callback(node.close)
        if JointGoal in part.inputs:
            _serve_users(node, setup)
        # A full collection of the libraries' objects would take many periods.
        gc.freeze()
        if part.background:
            # This thread only: the middleware's keep their priority, and go on filling the queues.
            os.nice(_NICENESS)
        while not stop:
            node.step()


def _serve_users(node: "ManagedNode", setup: Setup) -> None:
    """Add the actions, and what RViz shows, to the node that takes the goals."""
    from poise.ros.actions import MoveToServer
    from poise.ros.watching import attach

    MoveToServer(node)
    if importlib.util.find_spec("control_msgs"):
        from poise.ros.follow import FollowServer

        FollowServer(node, setup.task.robot)
    attach(node, setup)
