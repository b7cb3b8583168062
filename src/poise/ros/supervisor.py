"""Runs the loop, or some of its parts, as ROS 2 nodes and follows its status."""

import math
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

# Imported before the fork, so that the nodes need not import them each.
import rclpy.action
import rclpy.lifecycle  # noqa: F401
import sensor_msgs.msg  # noqa: F401
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from poise.core.errors import InputError
from poise.core.messages import Status
from poise.loop.wiring import POLICY, Setup
from poise.ros.deployment import Deployment
from poise.ros.interfaces import load_interfaces
from poise.ros.processes import LoopBroken, NodeProcesses
from poise.ros.signals import on_stop, stop_requests
from poise.ros.status_line import StatusLine
from poise.ros.visitor import arguments_for, visitor

_PATIENCE = 20.0
"""Seconds that ready nodes get to find each other and produce a command."""
_SILENCE = 1.0
"""Seconds after which a real robot's last status is shown no more."""
_POLL_PERIOD, _WAKE_PERIOD = 0.01, 0.1


@dataclass
class Progress:
    """What the plant has reported since it left off waiting."""

    status: Status | None = None
    heard_at: float = math.inf
    """When that came, on the monotonic clock."""
    first_command_at: float | None = None
    """In this computer's Unix time, whichever clock the plant follows."""
    warning: str = ""
    """The policy node's, from its newest report."""
    last_warning: str = ""
    plant: dict[str, str] = field(default_factory=dict)
    """The values in the plant's newest report."""
    losses: list[str] = field(default_factory=list)
    """How each node ended that the others outlived."""

    def note(self, status: Status) -> None:
        if status.guard != "waiting":
            self.status, self.heard_at = status, time.monotonic()
        if status.elapsed > 0 and self.first_command_at is None:
            self.first_command_at = time.time() - status.elapsed


def supervise(setup: Setup, deployment: Deployment, episode: bool, display: StatusLine) -> Progress:
    """Return the progress at SIGINT, SIGTERM or, with `episode`, the verdict.

    However this ends, no node is left. Raises `LoopBroken` if a node dies, or if nodes that need
    nothing from outside never produce a command.
    """
    deployment.check(setup)
    progress = Progress()
    # The children start with this: a signal just after the fork ends them without a traceback.
    on_stop(signal.SIG_DFL)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        # First, as a second plant must not so much as connect to a robot that is running.
        stack.enter_context(deployment.reserved())
        nodes = NodeProcesses(setup, deployment)
        stack.callback(_relay_output, nodes, display)
        stack.callback(nodes.stop)
        on_stop(signal.default_int_handler)
        display.starting("preparing the ROS 2 messages")
        load_interfaces()
        _await_components(nodes, display)
        nodes.release()
        stop = stack.enter_context(stop_requests())
        node = stack.enter_context(visitor("up", arguments_for(deployment.namespace)))
        step = _listener(node, setup, progress)
        display.say("Nodes: " + ", ".join(f"{n} (pid {pid})" for n, pid in nodes.pids.items()))
        deadline = time.monotonic() + _PATIENCE
        while not (episode and progress.status and progress.status.verdict != "running"):
            step()
            if stop:
                break
            _relay_output(nodes, display)
            nodes.check()
            progress.losses = list(nodes.lost.values())
            # The verdict may never come now.
            if episode and nodes.lost and ("plant" in nodes.lost or _halted(progress)):
                break
            if setup.hardware and time.monotonic() - progress.heard_at > _SILENCE:
                display.silent()
            else:
                _show(progress, deployment, time.monotonic() > deadline, display)
    return progress


def _halted(progress: Progress) -> bool:
    return progress.status is None or progress.status.halted


def _await_components(nodes: NodeProcesses, display: StatusLine) -> None:
    """Return once every part has accepted the task, so that a refusal precedes all nodes."""
    while nodes.building:
        _relay_output(nodes, display, _POLL_PERIOD)
        nodes.check()
        display.starting("preparing the components")


def _listener(node: Node, setup: Setup, progress: Progress) -> Callable[[], None]:
    """Return a function that waits briefly for a status, and notes it in `progress`."""
    from poise.ros.topics import TOPICS
    from poise.wire.convert import Converter

    topic, converter = TOPICS[Status], Converter.of(setup.task.robot.tree)

    def hear(ros: object) -> None:
        # Another robot's status: the nodes that refuse its other messages say so.
        with suppress(InputError):
            status = topic.decode(converter, ros, 0.0)
            assert isinstance(status, Status)
            progress.note(status)

    def read(report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name == node.resolve_topic_name(f"poise_{POLICY.name}"):
                progress.warning = status.message * (status.level == DiagnosticStatus.WARN)
                progress.last_warning = progress.warning or progress.last_warning
            elif status.name == node.resolve_topic_name("poise_plant"):
                progress.plant = {value.key: value.value for value in status.values}

    node.create_subscription(topic.ros_type, topic.name, hear, topic.qos)
    node.create_subscription(DiagnosticArray, "/diagnostics", read, qos_profile_sensor_data)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    return lambda: executor.spin_once(_WAKE_PERIOD)


def _show(progress: Progress, deployment: Deployment, overdue: bool, display: StatusLine) -> None:
    if progress.status:
        display.running(progress.status, progress.warning, progress.plant)
    elif not overdue:
        display.starting("waiting for the first command")
    elif not deployment.starts_by_itself:
        display.starting(
            "still no command. Every part must run and be active, with the same namespace and "
            "ROS_DOMAIN_ID; between computers, set ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET."
        )
    else:
        raise LoopBroken(
            f"No command came within {_PATIENCE:.0f} s. If `poise run` works on this task, the "
            "nodes cannot find each other: check ROS_AUTOMATIC_DISCOVERY_RANGE."
        )


def _relay_output(nodes: NodeProcesses, display: StatusLine, wait: float = 0.0) -> None:
    for line in nodes.new_lines(wait):
        display.say(line)
