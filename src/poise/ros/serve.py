"""Runs one part of the loop as this process's node."""

import gc
import logging
import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack

import rclpy.logging

from poise.loop.wiring import Part, Setup
from poise.ros.interfaces import load_interfaces
from poise.ros.signals import end_with_parent, on_stop, stop_requests
from poise.ros.transport import use_udp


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
    from poise.ros.convert import Converter
    from poise.ros.node import ComponentNode, ros_context

    with stop_requests() as stop, ros_context(ros_arguments), ExitStack() as closing:
        converter = Converter.of(setup.task.robot.tree)
        period = 1 / setup.task.rate if part.clocked else None
        node = ComponentNode(part.name, component, converter, part.inputs, part.outputs, period)
        closing.callback(node.destroy_node)
        closing.callback(component.close)
        # A full collection of the libraries' objects would take many periods.
        gc.freeze()
        while not stop:
            node.step()
