"""What the components send each other.

Stamps are seconds on the plant's clock. With n moving joints and m driven ones, a state is
x = [q, v] of length 2n in the order of `Robot.joint_names`, and an effort has length m in the
order of `Robot.driven_names`. A message owns its arrays: no sender writes to them again.
"""

from typing import TypeAlias

from poise.core.messages.learned import LocalModels, Model, ModelInUse, Policy
from poise.core.messages.requests import (
    Adjustment,
    Arm,
    ControllerKind,
    Episode,
    Home,
    JointGoal,
    PoseGoal,
    Reset,
    Shove,
    Stop,
    TrajectoryGoal,
    Tryout,
)
from poise.core.messages.streams import (
    Aim,
    Applied,
    Command,
    Estimate,
    GuardState,
    InCharge,
    Measurement,
    Plan,
    PlanStatus,
    Status,
    Turn,
    Verdict,
)

__all__ = [
    "Adjustment",
    "Aim",
    "Applied",
    "Arm",
    "Command",
    "ControllerKind",
    "Episode",
    "Estimate",
    "Fitted",
    "Goal",
    "GuardState",
    "Home",
    "InCharge",
    "JointGoal",
    "LocalModels",
    "Measurement",
    "Message",
    "Model",
    "ModelInUse",
    "Plan",
    "PlanStatus",
    "Policy",
    "PoseGoal",
    "Request",
    "Reset",
    "Shove",
    "Status",
    "Stop",
    "TrajectoryGoal",
    "Tryout",
    "Turn",
    "Verdict",
]

Goal: TypeAlias = JointGoal | PoseGoal | TrajectoryGoal
Request: TypeAlias = Goal | Adjustment | Episode | Tryout | Shove | Stop | Reset | Arm | Home
Fitted: TypeAlias = Model | ModelInUse | LocalModels | Policy
Message: TypeAlias = (
    Measurement | Estimate | Plan | Fitted | Command | Applied | Aim | Turn | Status | Request
)
