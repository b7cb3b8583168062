"""Actions, services, parameters, lifecycle and diagnostics, from a client in plain rclpy."""

import importlib.util
import math
import os
import signal

import pytest
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.srv import GetState
from poise_interfaces.action import MoveTo
from poise_interfaces.msg import Plan
from rcl_interfaces.srv import DescribeParameters
from rclpy.action import ActionClient
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ros.operating import operating
from ros.running import PATIENCE, up

NODES = ("plant", "estimator", "planner", "tracker", "commander")


@pytest.fixture
def arm():
    with operating("arm_reach", "--set", "goal={frame: tool, position: {joint1: 0}}") as operator:
        operator.until(lambda: "from the goal" in operator.program.output, PATIENCE)
        operator.until(lambda: operator.position)
        yield operator


def to_joint1(position):
    return MoveTo.Goal(joints=JointState(name=["joint1"], position=[position]))


def trajectory(*points):
    timed = [
        JointTrajectoryPoint(positions=[q], time_from_start=Duration(sec=t)) for t, q in points
    ]
    return JointTrajectory(joint_names=["joint1"], points=timed)


def test_move_to_gives_feedback_and_a_truthful_result(arm):
    angles = []
    reply = arm.finish(arm.start(to_joint1(1.0), lambda m: angles.append(m.feedback.angle)))
    assert (reply.status, reply.result.outcome) == (GoalStatus.STATUS_SUCCEEDED, "reached")
    assert arm.position["joint1"] == pytest.approx(1.0, abs=0.01)
    angles = [angle for angle in angles if not math.isnan(angle)]
    assert angles[0] > angles[-1] and angles[-1] < 0.01

    far = MoveTo.Goal(position_only=True)
    far.pose.header.frame_id, far.pose.pose.position.z = "base", 3.0
    reply = arm.finish(arm.start(far))
    assert (reply.status, reply.result.outcome) == (GoalStatus.STATUS_ABORTED, "failed")
    assert reply.result.distance > 1.5

    far.pose.header.frame_id = "camera"
    for bad, reason in (
        (far, "camera"),
        (MoveTo.Goal(), "exactly one"),
        (to_joint1(math.nan), "finite"),
        (MoveTo.Goal(trajectory=trajectory((2, 0.0), (1, 0.1))), "increase"),
    ):
        result = arm.finish(arm.start(bad)).result
        assert result.outcome == "refused" and reason in result.reason


def test_a_move_can_be_pre_empted_and_cancelled(arm):
    slow = MoveTo.Goal(trajectory=trajectory((100, 2.5)))
    first, second = arm.start(slow), arm.start(slow)
    assert arm.finish(first).result.outcome == "pre-empted"
    arm.linger(0.3)
    assert arm.answer(second.cancel_goal_async()).goals_canceling
    reply = arm.finish(second)
    assert (reply.status, reply.result.outcome) == (GoalStatus.STATUS_CANCELED, "cancelled")

    publisher = arm.node.create_publisher(JointTrajectory, "poise/joint_trajectory", 10)
    arm.until(publisher.get_subscription_count)
    publisher.publish(trajectory((1, -0.4), (2, -0.5)))
    arm.until(lambda: abs(arm.position["joint1"] + 0.5) < 0.005)


def test_stop_latches_until_reset_and_the_diagnostics_say_so(arm):
    # On a busy machine the others rightly warn, as of late plans.
    arm.until(lambda: all(arm.report(n)["message"] == "Running" for n in ("plant", "commander")))
    arm.until(lambda: set(NODES) <= set(arm.reports))
    arm.until(lambda: all(arm.reports[node].level != DiagnosticStatus.ERROR for node in NODES))
    arm.linger(1.2)
    assert 20 < float(arm.report("estimator")["/joint_states rate (Hz)"]) < 220
    assert float(arm.report("planner")["solve time mean (ms)"]) > 0
    assert float(arm.report("plant")["latency mean (ms)"]) > 0
    assert float(arm.report("estimator")["normalised innovation"]) > 0
    assert arm.report("tracker")["missed deadlines"].isdecimal()

    moving = arm.start(MoveTo.Goal(trajectory=trajectory((100, 2.5))))
    arm.linger(0.2)
    assert arm.call(Trigger, "poise/stop").success
    assert "poise/stop" in arm.finish(moving).result.reason
    arm.until(lambda: arm.report("plant")["guard"] == "tripped")
    assert arm.reports["plant"].level == DiagnosticStatus.ERROR
    assert arm.finish(arm.start(to_joint1(0.3))).result.outcome == "refused"

    assert arm.call(Trigger, "poise/reset").success
    arm.until(lambda: arm.report("plant")["guard"] != "tripped")
    assert arm.finish(arm.start(to_joint1(0.3))).result.outcome == "reached"

    os.kill(arm.program.pid_of("estimator"), signal.SIGSTOP)
    arm.until(lambda: "/poise/estimate is silent" in arm.report("tracker")["message"])
    arm.until(lambda: arm.report("plant")["guard"] == "tripped")
    assert not arm.call(Trigger, "poise/reset").success


def test_parameters_are_described_checked_and_take_effect_without_compiling(arm):
    plans = []
    arm.node.create_subscription(Plan, "poise/plan", plans.append, qos_profile_sensor_data)
    arm.until(lambda: plans)
    stiffness, output = plans[-1].position_gain[0], arm.program.output
    service = "poise_planner/describe_parameters"
    (described,) = arm.call(DescribeParameters, service, names=["weights.effort"]).descriptors
    assert described.description and described.floating_point_range[0].to_value == 100

    for name, value in (("weights.effort", 1e3), ("weights.effort", -1), ("controller", "pid")):
        refusal = arm.set(name, value)
        assert not refusal.successful and refusal.reason
    assert not arm.set("weights.effort", "high").successful
    assert arm.set("weights.effort", 16).successful and arm.set("controller", "lqr").successful
    arm.until(lambda: plans[-1].position_gain[0] / stiffness < 0.35)
    arm.until(lambda: arm.report("planner")["controller"] == "lqr")
    assert arm.finish(arm.start(to_joint1(0.3))).result.outcome == "reached"
    assert arm.program.output.count("Compiling") == output.count("Compiling")


def test_managed_nodes_come_up_in_any_order_and_a_deactivated_plant_is_safe(tmp_path):
    file = tmp_path / "manual.yaml"
    file.write_text("/**:\n  ros__parameters: {autostart: false}\n")
    with operating("cartpole_balance", "--params-file", str(file)) as cart:
        assert cart.call(GetState, "poise_plant/get_state").current_state.label == "unconfigured"
        for node in ("tracker", "plant", "commander", "planner"):
            cart.change(node, "CONFIGURE", "ACTIVATE")
        cart.until(lambda: "/poise/estimate is silent" in cart.report("planner")["message"])
        cart.change("estimator", "CONFIGURE", "CLEANUP", "CONFIGURE", "ACTIVATE")
        cart.until(lambda: cart.report("plant").get("guard") in ("active", "limiting"))
        cart.linger(2.0)
        assert math.cos(cart.position["hinge"]) < -0.9

        cart.change("plant", "DEACTIVATE")
        cart.until(lambda: "deactivated" in cart.report("plant")["message"])
        assert not cart.call(Trigger, "poise/reset").success


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("poise_planer: {ros__parameters: {controller: lqr}}", "Did you mean 'poise_planner'"),
        ("/left/poise_planner: {ros__parameters: {controller: lqr}}", "'/poise_planner'"),
        ("poise_planner: {ros__parameters: {weights: {efort: 2}}}", "'weights.effort'"),
        ("poise_planner: {ros__parameters: {weights: {effort: 0.0}}}", "weights.effort"),
        ("poise_planner: {controller: lqr}", "ros__parameters"),
    ],
)
def test_a_wrong_parameter_file_is_never_ignored(tmp_path, text, words):
    (tmp_path / "wrong.yaml").write_text(text)
    with up("cartpole_balance", "--params-file", str(tmp_path / "wrong.yaml")) as program:
        assert program.process.wait(PATIENCE) == 2
        assert words in program.output and "Traceback" not in program.output


@pytest.mark.skipif(
    not importlib.util.find_spec("control_msgs"), reason="control_msgs has no wheel"
)
def test_follow_joint_trajectory_runs_a_plan_and_checks_its_tolerances(arm):
    from control_msgs.action import FollowJointTrajectory as Follow
    from control_msgs.msg import JointTolerance

    client, feedback = ActionClient(arm.node, Follow, "poise/follow_joint_trajectory"), []
    goal = Follow.Goal(trajectory=trajectory((1, 0.4), (2, 0.5)))
    reply = arm.finish(arm.start(goal, feedback.append, client))
    assert (reply.status, reply.result.error_code) == (GoalStatus.STATUS_SUCCEEDED, 0)
    assert feedback[-1].feedback.desired.positions[0] == pytest.approx(0.5)
    assert arm.position["joint1"] == pytest.approx(0.5, abs=0.01)

    goal.path_tolerance = [JointTolerance(name="joint1", position=1e-9)]
    result = arm.finish(arm.start(goal, client=client)).result
    assert result.error_code == Follow.Result.PATH_TOLERANCE_VIOLATED
    goal.trajectory.joint_names = ["elbow"]
    assert (
        arm.finish(arm.start(goal, client=client)).result.error_code == Follow.Result.INVALID_GOAL
    )
