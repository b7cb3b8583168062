"""A controller manager with a forward command controller and a broadcaster, as from Jazzy on.

It uses ROS 2's messages alone, and none of the driver's code for them.
"""

import math
import os
import time
from contextlib import ExitStack
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from poise.core.errors import InputError
from poise.emulators.emulator import Emulator
from poise.ros.control.link import own_node
from poise.ros.environment import prepare
from poise.ros.polling import Polled, take_waiting
from poise.tasks.drivers import checked_driver
from poise.tasks.task import Task

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_EXTRA_JOINTS = ("emulated_finger", "emulated_wheel")
# Messages that a cut link holds back, and delivers once it is mended.
_BUFFER = 50
_SERVICE_PERIOD = 0.02


class Ros2ControlEmulator(Emulator):
    def attach(self, task: Task, seed: int, closing: ExitStack) -> str:
        machine, (_, options, actuators) = self.machine, checked_driver(task)
        self._settings = settings = machine.settings.ros2_control
        driven = [machine.names[i] for i in machine.driven]
        self._joints = list(settings.joints or options.ordered(actuators.axes))
        if sorted(self._joints) != sorted(driven):
            raise InputError(f"emulator.ros2_control.joints: name each of {driven} once.")
        self._slots = [self._joints.index(name) for name in driven]
        self._rng = np.random.default_rng(seed)
        self._command: list[float] | None = None
        self._undelivered: list[float] | None = None
        self._active, self._served_at, self._due = True, -math.inf, 0.0
        self._held: list[tuple[Any, JointState]] = []

        # An installed ROS 2 sets this unasked, and a real robot's nodes must not hear these states.
        if os.environ.get(_RANGE) == "SUBNET":
            del os.environ[_RANGE]
        prepare()
        node = own_node("controller_manager", options, closing)
        # Fast DDS's default for a subscriber, which is what the controller asks for.
        qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._subscription = node.create_subscription(
            Float64MultiArray, options.command_topic, lambda _: None, qos, callback_group=Polled()
        )
        names = (*machine.names, *_EXTRA_JOINTS)
        self._broadcasters = [
            (node.create_publisher(JointState, options.state_topic, 1), share)
            for first in range(settings.broadcasters)
            if (share := names[first :: settings.broadcasters])
        ]
        topic = self._subscription.topic_name
        service = f"{topic.rpartition('/')[0]}/get_parameters"
        node.create_service(GetParameters, service, self._parameters)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        closing.callback(self._executor.shutdown)
        return f"ros2_control on {topic} and {self._broadcasters[0][0].topic_name}"

    def exchange(self, now: float) -> None:
        machine, faults = self.machine, self.machine.faults
        machine.advance(now)
        self._listen()
        # Whatever happens to the sender or the link, the last command is written again.
        if self._command is not None:
            enabled = [machine.names[i] != faults.device for i in machine.driven]
            machine.drive([self._command[slot] for slot in self._slots], enabled)
        if not faults.silent:
            self._broadcast(now)
        if now > self._served_at + _SERVICE_PERIOD and not faults.cut:
            self._served_at = now
            self._executor.spin_once(timeout_sec=0)

    def wait(self) -> None:
        now = time.monotonic()
        self._due = max(self._due + 1 / self._settings.update_rate, now)
        time.sleep(self._due - now)

    def _listen(self) -> None:
        for message, _ in take_waiting(self._subscription):
            if self._rng.random() >= self.machine.faults.corrupt:
                self._undelivered = list(message.data)
        if self.machine.faults.cut or self._undelivered is None:
            return
        data, self._undelivered = self._undelivered, None
        if all(map(math.isfinite, data)):
            # A wrong length deactivates the controller, which leaves its last effort in place.
            self._active &= len(data) == len(self._joints)
            self._command = data if self._active else self._command

    def _broadcast(self, now: float) -> None:
        machine, faults, rng = self.machine, self.machine.faults, self._rng
        shafts = machine.shafts()
        rows = zip(shafts.position.tolist(), shafts.velocity.tolist(), strict=True)
        values = dict(zip(machine.names, rows, strict=True))
        # A drive that has failed, like an interface that does not exist, shows only as NaN.
        values.pop(faults.device or "", None)
        # The robot's clock is its own, and counts from when this computer started.
        seconds, nanoseconds = divmod(round(now * 10**9) * self._settings.stamps, 10**9)
        for publisher, share in self._broadcasters:
            message = JointState(name=[share[i] for i in rng.permutation(len(share))])
            message.header.stamp = Time(sec=seconds, nanosec=nanoseconds)
            pairs = [values.get(name, (math.nan, math.nan)) for name in message.name]
            message.position, message.velocity = zip(*pairs, strict=True)
            message.effort = [math.nan] * len(share)
            if rng.random() < faults.corrupt:
                # UDP's checksum drops what the cable damages. A faulty publisher gets through.
                if rng.random() < 0.5:
                    continue
                message.position = message.position[1:]
            if len(self._held) < _BUFFER or not faults.cut:
                self._held.append((publisher, message))
        if not faults.cut:
            for publisher, message in self._held:
                publisher.publish(message)
            self._held.clear()

    def _parameters(self, request: Any, response: Any) -> Any:
        declared: dict[str, Any] = {"joints": self._joints, "interface_name": "effort"}
        response.values = [
            Parameter(name, value=declared.get(name)).get_parameter_value()
            for name in request.names
        ]
        return response
