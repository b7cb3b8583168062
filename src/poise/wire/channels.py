"""The topic name and the ROS 2 type of each of Poise's messages."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from poise.core.messages import (
    Adjustment,
    Aim,
    Applied,
    Command,
    Episode,
    Estimate,
    JointGoal,
    LocalModels,
    Measurement,
    Message,
    Model,
    ModelInUse,
    Plan,
    Policy,
    PoseGoal,
    Shove,
    Status,
    TrajectoryGoal,
    Tryout,
    Turn,
)
from poise.wire.convert import Converter

_OWN, _JOINT_STATE = "poise_interfaces/msg/", "sensor_msgs/msg/JointState"


@dataclass(frozen=True)
class Channel:
    """How one type of message is written, on a topic or in a recording."""

    name: str
    type_name: str
    decode: Callable[[Converter, Any, float], Message]
    fill: Callable[[Converter, Any, Any], None] | None = None
    """Encodes into a blank message. Goals have none: only other programs send them."""


_MODELS = Channel("poise/model", _OWN + "Model", Converter.decode_model, Converter.encode_model)

CHANNELS: dict[type, Channel] = {
    JointGoal: Channel("poise/goal_joints", _JOINT_STATE, Converter.decode_joint_goal),
    PoseGoal: Channel(
        "poise/goal_pose", "geometry_msgs/msg/PoseStamped", Converter.decode_pose_goal
    ),
    TrajectoryGoal: Channel(
        "poise/joint_trajectory",
        "trajectory_msgs/msg/JointTrajectory",
        Converter.decode_trajectory_goal,
    ),
    Shove: Channel("poise/push", "geometry_msgs/msg/WrenchStamped", Converter.decode_shove),
    Aim: Channel("poise/aim", _OWN + "Aim", Converter.decode_aim, Converter.encode_aim),
    Adjustment: Channel(
        "poise/adjustment",
        _OWN + "Adjustment",
        Converter.decode_adjustment,
        Converter.encode_adjustment,
    ),
    Model: _MODELS,
    LocalModels: _MODELS,
    ModelInUse: Channel(
        "poise/model_in_use", _OWN + "Model", Converter.decode_model_in_use, Converter.encode_model
    ),
    Episode: Channel(
        "poise/episode", _OWN + "Episode", Converter.decode_episode, Converter.encode_episode
    ),
    Policy: Channel(
        "poise/policy", _OWN + "Policy", Converter.decode_policy, Converter.encode_policy
    ),
    Tryout: Channel(
        "poise/tryout", _OWN + "Tryout", Converter.decode_tryout, Converter.encode_tryout
    ),
    Turn: Channel("poise/turn", _OWN + "Turn", Converter.decode_turn, Converter.encode_turn),
    Applied: Channel(
        "poise/applied", _OWN + "Applied", Converter.decode_applied, Converter.encode_effort
    ),
    Measurement: Channel(
        "joint_states", _JOINT_STATE, Converter.decode_measurement, Converter.encode_measurement
    ),
    Plan: Channel("poise/plan", _OWN + "Plan", Converter.decode_plan, Converter.encode_plan),
    Estimate: Channel(
        "poise/estimate", _OWN + "Estimate", Converter.decode_estimate, Converter.encode_estimate
    ),
    Command: Channel(
        "poise/command", _OWN + "Command", Converter.decode_command, Converter.encode_effort
    ),
    Status: Channel(
        "poise/status", _OWN + "Status", Converter.decode_status, Converter.encode_status
    ),
}
