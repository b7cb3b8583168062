"""Poise's nodes around a simulated robot.

    ros2 launch poise_bringup sim.launch.py task:=arm_reach set:="rate=100 duration=10"

This file does not import Poise, because `ros2 launch` may run under another Python. It asks the
`graph` executable which nodes there are, which also checks the task before any of them starts.
"""

import shlex
import subprocess
from pathlib import Path

from ament_index_python.packages import get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

PACKAGE = "poise_bringup"

ARGUMENTS = (
    ("task", "cartpole_swingup", "A bundled task's name, or a task file."),
    ("set", "", "Overrides of the task's keys, as key.path=value, separated by spaces."),
    ("seed", "0", "Draws the start, the goal and the noise."),
    ("controller", "mpc", "mpc or lqr."),
    ("gui", "false", "true opens the simulator's window."),
    ("namespace", "", "The namespace of every node and topic."),
)


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    arguments = [given["task"]]
    arguments += [f"--{name}={given[name]}" for name in ("seed", "controller", "gui")]
    arguments += [f"--set={override}" for override in shlex.split(given["set"])]
    graph = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "graph")
    answer = subprocess.run([graph, *arguments], capture_output=True, text=True)
    if answer.returncode:
        raise RuntimeError(answer.stderr.strip())
    return [
        Node(
            package=PACKAGE,
            executable="node",
            exec_name=part,
            namespace=given["namespace"] or None,
            arguments=[*arguments, f"--part={part}"],
            output="screen",
            on_exit=Shutdown(reason=f"the {part} node ended"),
        )
        for part in answer.stdout.split()
    ]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in ARGUMENTS
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
