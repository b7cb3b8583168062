"""Asks the controller what it does with a command, which itself carries no names."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node


class ControllerCheck:
    """A subscriber that does not declare these parameters is taken at the task's word."""

    def __init__(self, node: Node, topic: str, joints: Sequence[str], closing: ExitStack) -> None:
        self._name, self._joints = topic.rpartition("/")[0], list(joints)
        self._service: Any = node.create_client(GetParameters, f"{self._name}/get_parameters")
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        closing.callback(self._executor.shutdown)
        self._answer: Any = None

    def poll(self) -> bool:
        """Return whether there is nothing to wait for."""
        if not self._service.service_is_ready():
            # One that comes back may have been configured anew.
            self._answer = None
            return True
        if self._answer is None:
            request = GetParameters.Request(names=["joints", "interface_name"])
            self._answer = self._service.call_async(request)
        if not self._answer.done():
            self._executor.spin_once(timeout_sec=0)
        return self._answer.done()

    def objection(self) -> str:
        """Return why the controller would misread Poise's commands, or ""."""
        answered = self._answer is not None and self._answer.done()
        if not answered or len(values := self._answer.result().values) != 2:
            return ""
        joints, interface = list(values[0].string_array_value), values[1].string_value
        if interface in ("position", "velocity", "acceleration"):
            return (
                f"{self._name} would take efforts for a {interface}. Set its interface_name to "
                "effort, or name another controller in hardware.command_topic."
            )
        if joints and joints != self._joints:
            return (
                f"{self._name} commands [{', '.join(joints)}], and Poise would send "
                f"[{', '.join(self._joints)}]. Make its `joints` and hardware.joints the same."
            )
        return ""
