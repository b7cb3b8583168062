import os
import signal
import time

from poise_interfaces.msg import Status
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from poise.core.messages import Measurement
from poise.recording.reader import Recording
from poise.recording.replay import replay
from poise.ros.recorder import HEARING
from ros.running import LATCHED, MARGINS, client_of, up, wait_for


def run_for(client, topic, seconds):
    client.listen(Status, topic)
    until = client.newest[topic].elapsed + seconds
    client.wait_for(lambda: client.newest[topic].elapsed > until)
    return client.newest[topic]


def test_a_recording_holds_every_topic_and_gives_the_same_estimates(tmp_path):
    common = ("arm_reach", "--namespace", "left", *MARGINS)
    first = ("--parts", "plant,estimator,planner,commander", "--record", tmp_path / "bag")
    with up(*common, *first) as program, client_of(program, "left") as client:
        client.listen(String, HEARING, LATCHED)
        with up(*common, "--parts", "tracker"):
            run_for(client, "poise/status", 0.5)
            # The recorder subscribes too, so the first subscriber need not be the commander.
            for _ in range(2):
                client.publish_once(
                    "poise/goal_joints", JointState(name=["joint1"], position=[0.2])
                )
                run_for(client, "poise/status", 0.7)
        program.interrupt()
        program.process.wait(20)
        assert "Traceback" not in program.output
    with AnyReader([tmp_path / "bag"]) as reader:
        heard = {c.topic for c, _, raw in reader.messages() if reader.deserialize(raw, c.msgtype)}
    own = ("estimate", "plan", "command", "applied", "status", "aim", "goal_joints")
    standard = {"/diagnostics", "/left/robot_description", "/left/joint_states"}
    assert heard >= standard | {f"/left/poise/{name}" for name in own}
    report = replay(tmp_path / "bag")
    assert report.complete and report.estimates.identical == report.estimates.compared > 100


def test_a_frozen_recorder_stalls_nothing_and_a_killed_one_loses_under_a_second(tmp_path):
    arguments = ("arm_reach", "--record", tmp_path / "bag", *MARGINS)
    with up(*arguments) as program, client_of(program) as client:
        run_for(client, "poise/status", 0.5)
        recorder = program.pid_of("recorder")
        os.kill(recorder, signal.SIGSTOP)
        assert run_for(client, "poise/status", 2).guard != "tripped"
        os.kill(recorder, signal.SIGCONT)
        run_for(client, "poise/status", 1)
        killed_at = time.time()
        os.kill(recorder, signal.SIGKILL)
        wait_for(lambda: "unrecorded" in program.output)
    *_, last = Recording(tmp_path / "bag").messages([Measurement])
    assert killed_at - last.stamp < 1
    assert not replay(tmp_path / "bag").complete
