"""`poise up`, in real time and with real processes."""

import json
import math
import os
import signal
from pathlib import Path

import pytest
from poise_interfaces.msg import Status
from sensor_msgs.msg import JointState

from ros import arm
from ros.running import MARGINS, PATIENCE, client_of, up, wait_for


def test_the_cart_pole_swings_up():
    with up("cartpole_swingup", "--episode", "--json", "--set", "duration=12", *MARGINS) as poise:
        with client_of(poise) as client:
            client.listen(JointState, "joint_states")
            client.listen(Status, "poise/status")
            client.wait_for(lambda: client.newest["poise/status"].elapsed > 11)
            hinge = arm.positions_of(client.newest["joint_states"])["hinge"]
        assert poise.process.wait(PATIENCE) == 0
        assert json.loads(poise.stdout)["success"] is True
        assert math.cos(hinge) < math.cos(math.radians(170))
        assert not poise.survivors()


def test_a_failed_episode_exits_1():
    with up(
        "cartpole_swingup",
        "--episode",
        "--set",
        "duration=0.3",
        "--set",
        "success.hold=0.1",
        *MARGINS,
    ) as poise:
        assert poise.process.wait(PATIENCE) == 1
        assert "failure" in poise.stdout.lower()


def test_the_arm_follows_the_goals_of_another_program_and_refuses_bad_ones():
    with (
        up("arm_reach", "--namespace", "left", *MARGINS) as poise,
        client_of(poise, "left") as client,
    ):
        client.listen(JointState, "joint_states")
        client.listen(Status, "poise/status")

        pose = arm.tool_pose(arm.POSTURE)

        def at_the_pose():
            distance, angle = arm.miss(client.newest["joint_states"], pose)
            # The default criteria of success; the judge must have been told the goal too.
            judged = client.newest["poise/status"].distance
            return distance < 0.005 and angle < math.radians(2) and judged < 0.005

        client.publish_once("poise/goal_pose", arm.pose_goal(pose))
        client.wait_for(at_the_pose, timeout=40)

        elsewhere = arm.pose_goal(pose)
        elsewhere.header.frame_id = "moon"
        for topic, goal, reason in [
            ("poise/goal_joints", JointState(name=["elbow"], position=[0.0]), "'elbow'"),
            ("poise/goal_joints", JointState(name=["joint1"], position=[math.nan]), "NaN"),
            ("poise/goal_joints", JointState(name=["joint1"], position=[9.0]), "outside"),
            ("poise/goal_pose", elsewhere, "'moon'"),
        ]:
            client.publish_once(topic, goal)
            client.wait_for(lambda reason=reason: reason in poise.output, timeout=10)
        client.wait_for(at_the_pose, timeout=5)

        wanted = {name: q / 2 for name, q in reversed(arm.POSTURE.items())}

        def at_the_positions():
            now = arm.positions_of(client.newest["joint_states"])
            return all(abs(now[name] - q) < 0.01 for name, q in wanted.items())

        goal = JointState(name=list(wanted), position=list(wanted.values()))
        client.publish_once("poise/goal_joints", goal)
        client.wait_for(at_the_positions, timeout=40)
        assert client.newest["poise/status"].guard != "tripped"


@pytest.fixture
def running():
    """A loop whose plant has taken its first command."""
    with up("cartpole_swingup", *MARGINS) as poise:
        wait_for(lambda: "from the goal" in poise.output or poise.process.poll() is not None)
        assert poise.process.poll() is None, poise.output
        yield poise


def test_a_node_that_dies_ends_everything(running):
    os.kill(running.pid_of("tracker"), signal.SIGKILL)
    assert running.process.wait(20) == 1
    assert "tracker node ended" in running.output
    assert not running.survivors()


def test_the_guard_trips_when_the_tracker_freezes_and_the_end_does_not_wait_for_it(running):
    os.kill(running.pid_of("tracker"), signal.SIGSTOP)
    wait_for(lambda: "tripped" in running.output, timeout=20)
    running.interrupt()
    running.process.wait(20)
    assert not running.survivors()


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM"])
def test_a_signal_ends_everything_in_good_order(running, how):
    running.interrupt() if how == "Ctrl-C" else running.process.terminate()
    assert running.process.wait(20) == 0
    assert not running.survivors()
    assert "Traceback" not in running.output


def test_nodes_listen_on_loopback_alone_and_use_no_shared_memory(running):
    for pid in running.survivors():
        process = Path("/proc", str(pid))
        owned = {str(link.readlink()) for link in (process / "fd").iterdir()}
        sockets = [line.split() for line in (process / "net/udp").read_text().splitlines()[1:]]
        addresses = {row[1].split(":")[0] for row in sockets if f"socket:[{row[9]}]" in owned}
        assert addresses == {"0100007F"}
        assert "/dev/shm/fast" not in (process / "maps").read_text()
        # Nor do they run the threads of Fast DDS's type lookup, which can crash.
        threads = {name.read_text()[:7] for name in process.glob("task/*/comm")}
        assert "dds.udp" in threads and "dds.tls" not in threads


def test_no_node_outlives_a_killed_parent(running):
    running.process.kill()
    wait_for(lambda: not running.survivors(), timeout=20)


def test_a_second_loop_in_the_same_namespace_is_refused(running):
    with up("cartpole_swingup") as second:
        assert second.process.wait(PATIENCE) == 2
        assert "--namespace" in second.output
    assert running.process.poll() is None


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["cartpole_swingupp"], "cartpole_swingup"),
        (["cartpole_swingup", "--set", "rat=3"], "'rate'"),
        (["cartpole_swingup", "--namespace", "left arm"], "'left arm'"),
        (["cartpole_swingup", "--gui"], "DISPLAY"),
        (["cartpole_swingup", "--parts", "plant,planer"], "'planner'"),
        (["cartpole_swingup", "--params-file", "absent.yaml"], "absent.yaml"),
    ],
)
def test_bad_input_exits_2_before_any_node_starts(arguments, named, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with up(*arguments) as poise:
        assert poise.process.wait(PATIENCE) == 2
        assert named in poise.output
        assert "Traceback" not in poise.output
        assert "pid" not in poise.output
