"""The shapes that `poise up` can take."""

import json
import os
import signal
import time
from contextlib import ExitStack

from poise_interfaces.msg import Command, Plan, Status
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from poise.core.paths import share_dir
from ros import arm
from ros.running import LATCHED, MARGINS, PATIENCE, client_of, goal, up, wait_for


def test_sim_time_stamps_follow_the_clock_topic_and_the_report_keeps_unix_time():
    began = time.time()
    with up("arm_reach", "--sim-time", "--json", *MARGINS) as poise, client_of(poise) as client:
        client.listen(Status, "poise/status")
        client.wait_for(lambda: client.newest["poise/status"].distance < 0.005, timeout=60)
        client.listen(Clock, "/clock")
        client.listen(Command, "poise/command")
        clock, stamp = client.newest["/clock"].clock, client.newest["poise/command"].header.stamp
        assert clock.sec <= time.time() - began
        assert abs(clock.sec - stamp.sec) <= 2
        with up("cartpole_swingup", "--sim-time", "--namespace", "other") as second:
            assert second.process.wait(PATIENCE) == 2
            assert "/clock" in second.output
        poise.interrupt()
        assert poise.process.wait(20) == 0
        assert began < json.loads(poise.stdout)["first_command_at"] < time.time()


def test_two_robots_in_two_namespaces_keep_apart():
    wanted = {"left": 0.4, "right": -0.4}
    with ExitStack() as stack:
        loops = [
            stack.enter_context(up("arm_reach", "--namespace", name, "--set=rate=50", *MARGINS))
            for name in wanted
        ]
        wait_for(lambda: all("from the goal" in loop.output for loop in loops))
        goals = [
            stack.enter_context(goal(f"joint1={q}", "--namespace", name))
            for name, q in wanted.items()
        ]
        assert [sent.process.wait(PATIENCE) for sent in goals] == [0, 0]
        client = stack.enter_context(client_of(loops[0]))
        for name, q in wanted.items():
            client.listen(JointState, f"{name}/joint_states")
            # The tolerance of success, and as much again for the noise.
            assert abs(arm.positions_of(client.newest[f"{name}/joint_states"])["joint1"] - q) < 0.02
        assert not any("Refused" in loop.output for loop in loops)


def test_the_robot_comes_from_a_description_that_was_published_before():
    urdf = (share_dir() / "urdf" / "cartpole.urdf").read_text()
    urdf = urdf.replace('<robot name="cartpole"', '<robot name="from_topic"')
    with client_of(None, "cart") as client:
        client.node.create_publisher(String, "robot_description", LATCHED).publish(
            String(data=urdf)
        )
        with up("cartpole_swingup", "--robot-from-topic", "--namespace=cart", *MARGINS) as poise:
            client.program = poise
            client.listen(Command, "poise/command")
            assert client.newest["poise/command"].robot == "from_topic"
            client.wait_for(lambda: client.node.count_publishers("/cart/poise/markers"))
            assert client.node.count_publishers("/cart/robot_description") == 1


def test_xacro_from_the_topic_is_never_evaluated():
    with client_of(None) as client:
        publisher = client.node.create_publisher(String, "robot_description", LATCHED)
        publisher.publish(String(data='<robot name="${1 + 1}"/>'))
        with up("cartpole_swingup", "--robot-from-topic") as poise:
            assert poise.process.wait(PATIENCE) == 2 and "expanded URDF" in poise.output


def test_the_planner_runs_apart_from_the_rest_and_takes_a_parameter_file(tmp_path):
    parameters = tmp_path / "parameters.yaml"
    parameters.write_text("poise_planner: {ros__parameters: {controller: lqr}}")
    with (
        up("arm_reach", "--parts", "plant,estimator,tracker,commander", *MARGINS) as robot,
        client_of(robot) as client,
    ):
        client.listen(Status, "poise/status")
        assert client.newest["poise/status"].guard == "waiting"
        assert "planner" not in robot.output
        with up("arm_reach", "--parts=planner", "--params-file", parameters, *MARGINS) as planner:
            client.listen(Plan, "poise/plan")
            client.wait_for(lambda: "from the goal" in planner.output)
            client.wait_for(lambda: client.newest["poise/status"].distance < 0.005, timeout=60)
            assert client.parameter("poise_planner", "controller").string_value == "lqr"


def test_the_loop_waits_for_its_recorder_and_outlives_it(tmp_path):
    with (
        up("cartpole_swingup", "--record", tmp_path / "bag", *MARGINS) as poise,
        client_of(poise) as client,
    ):
        client.listen(Status, "poise/status")
        client.wait_for(lambda: client.newest["poise/status"].elapsed)
        client.wait_for(lambda: client.node.count_publishers("/poise/recording"), timeout=20)
        assert "Starting without it" not in poise.output
        os.kill(poise.pid_of("recorder"), signal.SIGKILL)
        client.wait_for(lambda: "unrecorded" in poise.output, timeout=20)
        died_at = client.newest["poise/status"].elapsed
        client.wait_for(lambda: client.newest["poise/status"].elapsed > died_at + 0.5, timeout=20)
        poise.interrupt()
        assert poise.process.wait(20) == 0
        assert not poise.survivors()
