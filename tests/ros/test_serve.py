import signal
import sys

import pytest

from ros.running import Program, wait_for

WITNESS = """
import os
import rclpy
from poise.core.component import Component
from poise.loop.wiring import Part, Setup
from poise.ros.serve import serve
from poise.tasks.task import load_task

class Witness(Component):
    def tick(self, t):
        print("ticking", flush=True)
        return ()

    def close(self):
        print("closed with ROS up:", rclpy.ok())

part = Part("witness", lambda setup: Witness(), inputs=(), outputs=(), clocked=True)
serve(part, Setup(load_task("cartpole_swingup")), [], os.getppid())
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_closes_the_component_before_ros_shuts_down(number):
    with Program(sys.executable, "-c", WITNESS) as node:
        wait_for(lambda: "ticking" in node.output or node.process.poll() is not None)
        node.process.send_signal(number)
        assert node.process.wait(20) == 0
        assert "closed with ROS up: True" in node.output
