"""A client in plain rclpy that commands and inspects a running loop."""

import time
from collections import defaultdict
from contextlib import contextmanager

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from poise_interfaces.action import MoveTo
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from ros.running import MARGINS, PATIENCE, up, wait_for


class Operator:
    def __init__(self, program, node, executor):
        self.program, self.node, self._executor = program, node, executor
        self.position, self.reports = {}, {}
        node.create_subscription(JointState, "joint_states", self._see, qos_profile_sensor_data)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._read, 10)
        self.mover = ActionClient(node, MoveTo, "poise/move_to")

    def _see(self, state):
        self.position = dict(zip(state.name, state.position, strict=True))

    def _read(self, array):
        self.reports |= {status.name.removeprefix("/poise_"): status for status in array.status}

    def until(self, condition, timeout=60):
        wait_for(condition, timeout, lambda seconds: self._executor.spin_once(timeout_sec=seconds))

    def linger(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def answer(self, future):
        self.until(future.done)
        return future.result()

    def call(self, kind, name, **request):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready, PATIENCE)
        return self.answer(client.call_async(kind.Request(**request)))

    def start(self, goal, feedback=None, client=None):
        client = client or self.mover
        self.until(client.server_is_ready)
        return self.answer(client.send_goal_async(goal, feedback))

    def finish(self, handle):
        return self.answer(handle.get_result_async())

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        reply = self.call(SetParameters, "poise_planner/set_parameters", parameters=parameters)
        return reply.results[0]

    def change(self, node, *transitions):
        for name in transitions:
            transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
            assert self.call(
                ChangeState, f"poise_{node}/change_state", transition=transition
            ).success

    def report(self, node):
        """Return the node's last diagnostics. What it has not reported yet is empty."""
        status = self.reports.get(node, DiagnosticStatus())
        values = {pair.key: pair.value for pair in status.values}
        return defaultdict(str, message=status.message, **values)


@contextmanager
def operating(*arguments):
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("operator", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        with up(*arguments, *MARGINS) as program:
            yield Operator(program, node, executor)
    finally:
        node.destroy_node()
        context.try_shutdown()
