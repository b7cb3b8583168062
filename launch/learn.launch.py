"""Learns a policy on the robot of sim.launch.py, over its topics, and then ends.

    ros2 launch poise_bringup learn.launch.py task:=arm_reach method:=gps

With hardware:=true it is the robot of hardware.launch.py, and learning begins once that is armed.
The arguments of sim.launch.py, such as gui, namespace and record, work here too.
"""

import shlex
import time
from pathlib import Path

from ament_index_python.packages import get_package_prefix
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

PACKAGE = "poise_bringup"

ARGUMENTS = (
    ("task", "arm_reach", "A bundled task's name, or a task file."),
    ("method", "gps", "A method of `poise learn` that tries policies, such as gps or local-lqr."),
    ("budget", "150", "The most robot time to use, in seconds, with the returns to the start."),
    ("out", "", "A new folder for the results. By default one in runs/, named by the time."),
    ("hardware", "false", "true learns on the task's real robot, once you have armed it."),
    ("resume", "false", "true goes on from the last round in out."),
    ("options", "", "Further options of `poise learn`, such as --demos PATH."),
)


def learner(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    resumes = IfCondition(given["resume"]).evaluate(context)
    if resumes and not given["out"]:
        raise RuntimeError("resume:=true needs out:=, the folder of the run to go on with.")
    fresh = f"runs/{Path(given['task']).stem}-{given['method']}-{time.strftime('%Y%m%d-%H%M%S')}"
    namespace = prefix_namespace(given.get("ros_namespace"), given["namespace"] or None)
    options = {name: given[name] for name in ("method", "budget", "seed", "learned", "discovery")}
    options |= {"out": given["out"] or fresh, "namespace": make_namespace_absolute(namespace)}
    command = [str(Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "learn")), given["task"]]
    command += [f"--{name}={value}" for name, value in options.items() if value]
    command += [f"--set={override}" for override in shlex.split(given["set"])]
    command += ["--hardware"] * IfCondition(given["hardware"]).evaluate(context)
    command += ["--attach", *["--resume"] * resumes, *shlex.split(given["options"])]
    return [ExecuteProcess(cmd=command, name="learner", output="screen", on_exit=end)]


def end(event: ProcessExited, context: LaunchContext) -> Action:
    if event.returncode and not context.is_shutdown:
        # Only an exception makes `ros2 launch` itself fail.
        raise RuntimeError(f"The learner ended with status {event.returncode}. It says why above.")
    return Shutdown(reason="learning has ended")


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in ARGUMENTS
    ]
    source = PythonLaunchDescriptionSource(str(Path(__file__).with_name("sim.launch.py")))
    modes = [("learning", "true"), ("poise_hardware", LaunchConfiguration("hardware"))]
    loop = IncludeLaunchDescription(source, launch_arguments=modes)
    return LaunchDescription([*declared, loop, OpaqueFunction(function=learner)])
