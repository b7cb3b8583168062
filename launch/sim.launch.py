"""Poise's nodes around a simulated robot, with robot_state_publisher and RViz where installed.

    ros2 launch poise_bringup sim.launch.py task:=arm_reach set:="rate=100 duration=10"

This file does not import Poise, because `ros2 launch` may run under another Python. It asks the
`graph` executable which nodes there are, which also checks the task before any of them starts.
"""

import json
import os
import shlex
import signal
import subprocess
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix, get_packages_with_prefixes
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, EmitEvent, LogInfo, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.events import matches_action
from launch.events.process import ProcessExited, SignalProcess
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

PACKAGE = "poise_bringup"
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
BAD_INPUT = 2

ARGUMENTS = (
    ("task", "cartpole_swingup", "A bundled task's name, or a task file."),
    ("set", "", "Overrides of the task's keys, as key.path=value, separated by spaces."),
    ("namespace", "", "The namespace of every node and topic."),
    ("rviz", "true", "false leaves RViz closed."),
)
# Each of these is an option of `graph`.
OPTIONS = (
    ("seed", "0", "Draws the start, the goal and the noise."),
    ("controller", "", "mpc, lqr or policy. By default a learned policy, or else mpc."),
    ("learned", "", "A folder that `poise learn` wrote, to control with its model and policy."),
    ("learning", "false", "true stays at the start, and waits for a learner."),
    ("gui", "false", "true opens the simulator's window."),
    ("parts", "", "The parts to run here, separated by commas. By default all."),
    ("fitter", "true", "false leaves the fitter out, so that the model stays as it is."),
    ("record", "", "A new folder to record every message into."),
    ("params_file", "", "A ROS 2 parameter file for Poise's nodes."),
    ("use_sim_time", "false", "true follows /clock, which the simulator publishes."),
    ("robot_from_topic", "false", "true takes the task's URDF from robot_description."),
    ("discovery", "", "localhost or subnet: who can see and command the robot."),
)


def nodes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    namespace = prefix_namespace(given.get("ros_namespace"), given["namespace"] or None)
    namespace = make_namespace_absolute(namespace) or "/"
    graph = ask_graph(given, namespace)
    loop: dict[str, Node] = {}

    def ending(name: str) -> Any:
        def on_exit(event: ProcessExited, context: LaunchContext) -> list[Action]:
            if context.is_shutdown:
                # They have kept the robot safe while the plant ended, out of reach of Ctrl-C.
                return [terminate(loop[each]) for each in graph["companions"] if name == "plant"]
            refused = event.returncode == BAD_INPUT and name not in ("recorder", "fitter")
            if refused or name not in graph["dispensable"]:
                return [Shutdown(reason=f"the {name} node ended")]
            return [LogInfo(msg=f"The {name} node has ended. The others go on.")]

        return on_exit

    for name, arguments in graph["nodes"].items():
        loop[name] = Node(
            package=PACKAGE,
            executable="node",
            exec_name=name,
            arguments=arguments,
            output="screen",
            additional_env={RANGE: graph["discovery"]},
            on_exit=ending(name),
        )
    narrowed = os.environ.get(RANGE, graph["discovery"]) != graph["discovery"]
    notes = [LogInfo(msg=f"The discovery range is {graph['discovery']}; see discovery:=.")]
    return [*notes * narrowed, *loop.values(), *viewers(context, graph, namespace)]


def terminate(node: Node) -> Action:
    request = SignalProcess(signal_number=signal.SIGTERM, process_matcher=matches_action(node))
    return EmitEvent(event=request)


def ask_graph(given: dict[str, str], namespace: str) -> dict[str, Any]:
    command = [Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "graph"), given["task"]]
    command += [f"--{name.replace('_', '-')}={given[name]}" for name, *_ in OPTIONS if given[name]]
    command += [f"--set={override}" for override in shlex.split(given["set"])]
    # Only hardware.launch.py sets these.
    command += [
        f"--{name}={given.get(f'poise_{name}', 'false')}" for name in ("hardware", "shadow")
    ]
    answer = subprocess.run([*command, f"--namespace={namespace}"], capture_output=True, text=True)
    if answer.returncode:
        raise RuntimeError(answer.stderr.strip())
    # The middleware may have logged to standard output before.
    return json.loads(answer.stdout.splitlines()[-1])


def viewers(context: LaunchContext, graph: dict[str, Any], namespace: str) -> list[Action]:
    given = context.launch_configurations
    clock = {"use_sim_time": given["use_sim_time"].lower() == "true"}
    wanted = {}
    if graph["description"] and "plant" in graph["nodes"]:
        description = ParameterValue(graph["description"], value_type=str)
        wanted["robot_state_publisher"] = {
            "parameters": [clock | {"robot_description": description, "publish_frequency": 60.0}]
        }
    if IfCondition(given["rviz"]).evaluate(context):
        layout = Path(__file__).with_name("poise.rviz")
        wanted["rviz2"] = {
            "parameters": [clock],
            "arguments": ["-d", str(layout), "-f", graph["root"]],
        }
    # Two robots may have links of the same name, so each keeps its transforms in its namespace.
    shared = {"namespace": namespace, "remappings": [("/tf", "tf"), ("/tf_static", "tf_static")]}
    shared["additional_env"] = {RANGE: graph["discovery"]}
    installed = get_packages_with_prefixes()
    return [
        Node(package=name, executable=name, **shared, **settings)
        if name in installed
        else LogInfo(msg=f"{name} is not installed, so it is not started.")
        for name, settings in wanted.items()
    ]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in (*ARGUMENTS, *OPTIONS)
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
