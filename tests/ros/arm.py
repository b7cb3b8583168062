"""The bundled arm's tool pose according to Pinocchio, which shares no code with Poise."""

import numpy as np
import pinocchio as pin
from geometry_msgs.msg import PoseStamped

from poise.core.paths import share_dir

_MODEL = pin.buildModelFromUrdf(str(share_dir() / "urdf" / "arm.urdf"))

POSTURE = {f"joint{i}": q for i, q in enumerate([-0.5, 0.5, 0.2, 1.2, 0.1, 0.8, -0.3], start=1)}


def tool_pose(positions):
    data = _MODEL.createData()
    pin.framesForwardKinematics(_MODEL, data, np.array([positions[n] for n in _MODEL.names[1:]]))
    return data.oMf[_MODEL.getFrameId("tool")].copy()


def pose_goal(pose):
    goal = PoseStamped()
    goal.header.frame_id = "base"
    p, q = goal.pose.position, goal.pose.orientation
    p.x, p.y, p.z, q.x, q.y, q.z, q.w = pin.SE3ToXYZQUAT(pose).tolist()
    return goal


def positions_of(joint_state):
    return dict(zip(joint_state.name, joint_state.position, strict=True))


def miss(joint_state, pose):
    """Return the metres and the radians between the tool and `pose`."""
    difference = pose.actInv(tool_pose(positions_of(joint_state)))
    return np.linalg.norm(difference.translation), np.linalg.norm(pin.log3(difference.rotation))
