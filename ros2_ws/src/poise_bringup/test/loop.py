"""The test that `colcon test` runs: the installed executables move the arm to a goal.

The argument is the folder of the executables. It exits as `poise goal` does.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import rclpy
from poise_interfaces.msg import Command
from rclpy.wait_for_message import wait_for_message

# Over ten times the defaults, so that a busy machine does not trip the guard.
MARGINS = ("--set=guard.timeout=1.5", "--set=planner.lifetime=5")
POISE = (sys.executable, "-c", "from poise.cli.main import main; main()")


def reach(folder: Path) -> int:
    name = f"colcon_test_{os.getpid()}"
    namespace = f"--namespace={name}"
    graph = json.loads(
        subprocess.check_output([folder / "graph", "arm_reach", namespace, *MARGINS])
    )
    with ExitStack() as stack:
        for arguments in graph["nodes"].values():
            node = stack.enter_context(subprocess.Popen([folder / "node", *arguments]))
            stack.callback(node.terminate)
        rclpy.init()
        listener = rclpy.create_node("listener", namespace=name)
        # The first start compiles the robot's machine code.
        if not wait_for_message(Command, listener, "poise/command", time_to_wait=240)[0]:
            sys.exit("The nodes produced no command.")
        return subprocess.call([*POISE, "goal", "joint1=0.5", namespace])


if __name__ == "__main__":
    sys.exit(reach(Path(sys.argv[1])))
