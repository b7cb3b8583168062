"""`poise goal`, against real nodes."""

import json
import math

import pinocchio as pin
import pytest
from poise_interfaces.msg import Status
from sensor_msgs.msg import JointState

from ros import arm
from ros.running import MARGINS, PATIENCE, client_of, goal, up, wait_for


def test_the_exit_status_and_the_report_say_how_the_goal_ended():
    with up("arm_reach", *MARGINS) as poise, client_of(poise) as client:
        client.listen(Status, "poise/status")
        client.wait_for(lambda: client.newest["poise/status"].elapsed)

        pose = arm.tool_pose(arm.POSTURE)
        xyz, rpy = map(str, pose.translation), map(str, pin.rpy.matrixToRpy(pose.rotation))
        with goal("--xyz", *xyz, "--rpy", *rpy, "--json") as reached:
            assert reached.process.wait(PATIENCE) == 0
            assert json.loads(reached.stdout)["outcome"] == "reached"
            assert "Moving" in reached.output
        client.listen(JointState, "joint_states")
        distance, angle = arm.miss(client.newest["joint_states"], pose)
        assert distance < 0.005 and angle < math.radians(2)

        on_the_moon = ("--xyz", "0", "0", "1", "--frame", "moon", "--json")
        with goal("elbow=1") as joint, goal(*on_the_moon) as frame:
            assert joint.process.wait(PATIENCE) == frame.process.wait(PATIENCE) == 2
            assert "'elbow'" in joint.output
            report = json.loads(frame.stdout)
            assert (report["outcome"], report["distance"]) == ("refused", None)

        with goal("--xyz", "5", "0", "0", "--frame", "base") as too_far:
            assert too_far.process.wait(PATIENCE) == 1
            assert "stopped short" in too_far.stdout


def test_ctrl_c_cancels_the_goal_and_a_dead_loop_ends_the_wait():
    # Without a planner the robot is never let go, so a goal lasts for as long as the test needs.
    with up("arm_reach", "--parts=plant,estimator,commander", *MARGINS) as poise:
        wait_for(lambda: "Nodes" in poise.output)
        with goal("joint1=2.5") as cancelled:
            wait_for(lambda: "Moving" in cancelled.output)
            cancelled.interrupt()
            assert cancelled.process.wait(20) == 1
            assert "Cancelled" in cancelled.stdout
        with goal("joint1=-2.5") as abandoned:
            wait_for(lambda: "Moving" in abandoned.output)
            poise.interrupt()
            assert abandoned.process.wait(PATIENCE) == 1
            assert "Traceback" not in abandoned.output


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("", "--xyz"),
        ("joint1=0 --xyz 0 0 1", "either"),
        ("joint1=0 --rpy 0 0 1", "either"),
        ("joint1", "NAME=VALUE"),
        ("joint1=far", "NAME=VALUE"),
        ("--xyz 0 0 1 --rpy 0 0 inf", "--rpy"),
        ("joint1=0 --namespace 7", "'7'"),
        ("joint1=0 --wait 0.2", "No Poise answers"),
    ],
)
def test_bad_input_or_silence_exits_2(arguments, named):
    with goal(*arguments.split()) as refused:
        assert refused.process.wait(PATIENCE) == 2
        assert named in refused.output
        assert "Traceback" not in refused.output
