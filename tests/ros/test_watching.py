"""What a viewer gets from a running loop."""

import time

import numpy as np
import pinocchio as pin
import pytest
from builtin_interfaces.msg import Duration
from poise_interfaces.msg import Status
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from visualization_msgs.msg import Marker, MarkerArray

from poise.core.paths import share_dir
from poise.ros.description import description_of, root_link
from poise.tasks.task import load_task
from ros import arm
from ros.running import LATCHED, MARGINS, client_of, up


def test_a_late_viewer_gets_the_description_the_plan_and_each_kind_of_goal():
    with up("arm_reach", *MARGINS) as poise, client_of(poise) as client:
        client.listen(Status, "poise/status")
        client.listen(String, "robot_description", LATCHED)
        assert pin.buildModelFromXML(client.newest["robot_description"].data).nq == 7

        def shown(name):
            markers = client.newest["poise/markers"].markers
            assert {marker.header.frame_id for marker in markers} == {"base"}
            drawn = (m for m in markers if m.ns == name and m.action == Marker.ADD)
            return np.array([[p.x, p.y, p.z] for marker in drawn for p in marker.points])

        def ends_at(name, xyz, tolerance=1e-9):
            return len(shown(name)) and np.linalg.norm(shown(name)[-1] - xyz) < tolerance

        def plan_readers():
            return client.node.count_subscribers("/poise/plan")

        client.wait_for(lambda: client.newest["poise/status"].elapsed and plan_readers() == 1)
        viewer = client.listen(MarkerArray, "poise/markers")
        assert ends_at("goal", [0.3, 0.4, 0.5])
        assert not len(shown("goal_axes"))
        client.wait_for(lambda: ends_at("plan", [0.3, 0.4, 0.5], 0.005), timeout=40)

        pose = arm.tool_pose(arm.POSTURE)
        client.publish_once("poise/goal_pose", arm.pose_goal(pose))
        client.wait_for(lambda: ends_at("goal", pose.translation), timeout=10)
        spokes = shown("goal_axes")[1::2] - pose.translation
        np.testing.assert_allclose(spokes.T, 0.1 * pose.rotation, atol=1e-9)

        names, half = list(arm.POSTURE), {name: q / 2 for name, q in arm.POSTURE.items()}
        point = JointTrajectoryPoint(positions=list(half.values()), time_from_start=Duration(sec=5))
        trajectory = JointTrajectory(joint_names=names, points=[point])
        client.publish_once("poise/joint_trajectory", trajectory)
        client.wait_for(lambda: ends_at("trajectory", arm.tool_pose(half).translation), timeout=10)

        goal = JointState(name=names, position=list(arm.POSTURE.values()))
        client.publish_once("poise/goal_joints", goal)
        client.wait_for(lambda: ends_at("goal", pose.translation), timeout=10)
        assert not len(shown("trajectory"))

        heard, began = [], time.monotonic()
        counter = client.node.create_subscription(MarkerArray, "poise/markers", heard.append, 100)
        client.wait_for(lambda: len(heard) >= 10)
        assert time.monotonic() - began > 0.75

        for subscription in (viewer, counter):
            client.node.destroy_subscription(subscription)
        client.wait_for(lambda: plan_readers() == 1, timeout=10)


def test_a_locked_joint_is_described_as_fixed_where_it_is_locked():
    task = load_task("arm_reach", [f"robot.locked.joint3={arm.POSTURE['joint3']}"])
    description = description_of(task.robot.tree)
    model = pin.buildModelFromXML(description)
    assert list(model.names[1:]) == task.robot.joint_names
    assert root_link(description) == "base"
    data = model.createData()
    pin.framesForwardKinematics(model, data, np.array([arm.POSTURE[n] for n in model.names[1:]]))
    assert data.oMf[model.getFrameId("tool")].isApprox(arm.tool_pose(arm.POSTURE), 1e-12)


@pytest.mark.parametrize(
    ("written", "published"),
    [("rail.stl", "file://{}/rail.stl"), ("package://cart/rail.stl", "package://cart/rail.stl")],
)
def test_a_mesh_gets_an_address_that_rviz_can_open(tmp_path, written, published):
    visual = f'<visual><geometry><mesh filename="{written}"/></geometry></visual>'
    urdf = (share_dir() / "urdf" / "cartpole.urdf").read_text()
    (tmp_path / "cart.urdf").write_text(urdf.replace("</link>", f"{visual}</link>", 1))
    task = load_task("cartpole_swingup", [f"robot.urdf={tmp_path / 'cart.urdf'}"])
    assert f'"{published.format(tmp_path)}"' in description_of(task.robot.tree)
