"""Poise's nodes around the real robot of a task's `hardware` block. It starts disarmed.

    ros2 launch poise_bringup hardware.launch.py task:=robot.yaml
    ros2 service call /poise/arm std_srvs/srv/SetBool "{data: true}"

The arguments of sim.launch.py work here too, but for gui and use_sim_time.
"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration


def generate_launch_description() -> LaunchDescription:
    source = PythonLaunchDescriptionSource(str(Path(__file__).with_name("sim.launch.py")))
    modes = [("poise_hardware", "true"), ("poise_shadow", LaunchConfiguration("shadow"))]
    return LaunchDescription(
        [
            DeclareLaunchArgument("task", description="A task file with a hardware block."),
            DeclareLaunchArgument(
                "shadow", default_value="false", description="true only measures the robot."
            ),
            # In a group, so that a simulator which is launched after it stays one.
            GroupAction([IncludeLaunchDescription(source, launch_arguments=modes)]),
        ]
    )
