"""The policy node and the learner, over real topics."""

import json
import os
import re
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from poise_interfaces.msg import Command, Estimate, Status, Turn
from std_srvs.srv import Trigger

from poise import load_task
from poise.core.messages import Policy
from poise.recording.replay import replay
from poise.ros.topics import LATCHED, SENSOR, TOPICS
from poise.tasks.learned import Learned
from poise.wire.convert import Converter
from poise.wire.fields import seconds
from regulators import regulator, timed_regulator
from ros.operating import operating
from ros.running import MARGINS, PATIENCE, POISE, Program

TASK = load_task("cartpole_balance")
SHORT_TRIALS = "--set=learning={samples: 2, duration: 0.5}"


def heard(operator, kind, topic, qos=SENSOR):
    messages = []
    operator.node.create_subscription(kind, topic, messages.append, qos)
    operator.until(lambda: messages, PATIENCE)
    return messages


def test_a_stored_policy_runs_without_torch_and_is_switched_replaced_and_replayed(tmp_path):
    TASK.with_policy(regulator(TASK, seen=0.001)).learned.write(tmp_path)
    options = "--learned", tmp_path, "--no-fitter", "--record", tmp_path / "bag"
    with operating("cartpole_balance", "--set=start.spread={hinge: 0.02}", *options) as operator:
        poise, estimates = operator.program, heard(operator, Estimate, "poise/estimate")
        commands = heard(operator, Command, "poise/command")
        turns = heard(operator, Turn, "poise/turn", LATCHED)
        assert estimates[-1].in_charge == "policy"
        operator.until(lambda: "Far from" in operator.report("policy")["message"])
        operator.until(lambda: re.search("guard .* Far from what the policy", poise.output))
        process = Path("/proc", str(poise.pid_of("policy")))
        assert "torch" not in (process / "maps").read_text()
        assert int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) < 400_000

        for kind, who in [("mpc", "planner"), ("policy", "policy"), ("lqr", "planner")]:
            assert operator.set("controller", kind).successful
            operator.until(lambda who=who: estimates[-1].in_charge == who)

        topic, robot = TOPICS[Policy], Converter.of(TASK.robot.tree)
        publisher = operator.node.create_publisher(topic.ros_type, topic.name, LATCHED)
        far = timed_regulator(TASK)
        far.law.xs[0, 0] = 0.7
        for sender, policy, reason in [
            (replace(robot, robot="digger"), far, "its robot is 'digger'"),
            (replace(robot, joint_names=["hinge", "slider"]), far, "['hinge', 'slider']"),
            (robot, replace(far, period=0.01), "period of 0.01 s"),
            (robot, replace(far, lowest=np.nan * far.lowest), "lowest must be finite"),
        ]:
            publisher.publish(topic.encode(sender, replace(policy, stamp=1.0)))
            operator.until(lambda reason=reason: reason in poise.output)
        assert not any(seconds(turn.policy_stamp) for turn in turns)
        publisher.publish(topic.encode(robot, replace(far, stamp=2.0)))
        operator.until(lambda: seconds(turns[-1].policy_stamp) == 2)
        operator.linger(0.2)
        assert "at its start: slider=0.70" in operator.set("controller", "policy").reason

        publisher.publish(topic.encode(robot, replace(regulator(TASK), stamp=3.0)))
        operator.until(lambda: operator.set("controller", "policy").successful)
        operator.until(lambda: estimates[-1].in_charge == "policy")
        assert operator.report("plant")["guard"] != "tripped"
        stamps = [seconds(command.header.stamp) for command in commands]
        assert len(stamps) == len(set(stamps))

        operator.call(Trigger, "poise/stop")
        operator.until(lambda: operator.report("planner")["controller"] == "mpc")
        assert estimates[-1].in_charge == "planner"
        poise.interrupt()
        assert poise.process.wait(20) == 0 and "Traceback" not in poise.output
    report = replay(tmp_path / "bag")
    assert report.estimates.identical == report.estimates.compared > 20
    assert report.commands.identical > 10


def learn(out, *options):
    task = "cartpole_swingup", SHORT_TRIALS, *MARGINS
    return Program(POISE, "learn", *task, "--method=local-lqr", f"--out={out}", "--json", *options)


def test_poise_learn_starts_the_nodes_learns_from_the_fitter_s_models_and_ends(tmp_path):
    pytest.importorskip("torch")
    with learn(tmp_path, "--ros", "--budget=16") as poise:
        assert poise.process.wait(PATIENCE) == 0 and not poise.survivors()
        report = json.loads(poise.stdout)
    assert report["node_holds_it"] and not report["stopped"] and report["standing_seconds"] > 0
    assert len(report["rounds"]) >= 2 and report["robot_seconds"] <= 16
    assert Learned.read(tmp_path).policy is not None


def test_a_learner_that_is_killed_in_a_tryout_leaves_the_robot_to_the_planner(tmp_path):
    with operating("cartpole_swingup", "--learning") as operator:
        estimates = heard(operator, Estimate, "poise/estimate")
        statuses = heard(operator, Status, "poise/status")
        heard(operator, Turn, "poise/turn", LATCHED)
        assert "there is no policy" in operator.set("controller", "policy").reason
        with learn(tmp_path, "--attach", "--budget=60") as learner:
            operator.until(lambda: estimates[-1].in_charge == "tryout", PATIENCE)
            assert os.getpriority(os.PRIO_PROCESS, learner.process.pid) > os.nice(0)
            learner.process.send_signal(signal.SIGKILL)
        operator.until(lambda: estimates[-1].in_charge == "planner")
        operator.linger(1.0)
        assert statuses[-1].guard != "tripped" and estimates[-1].in_charge == "planner"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["cartpole_swingup", "--method=mpc"], "`poise fit`"),
        (["cartpole_balance", "--method=pegasus"], "moves no robot"),
        (["arm_reach", "--method=gps", "--seeds=2"], "one robot"),
        (["peg_insertion", "--method=gps"], "--set goal.spread=0"),
    ],
)
def test_what_cannot_learn_over_topics_is_refused_before_anything_starts(tmp_path, options, reason):
    with Program(
        POISE, "learn", *options, "--ros", "--budget=9", f"--out={tmp_path / 'o'}"
    ) as poise:
        assert poise.process.wait(PATIENCE) == 2 and reason in poise.output
    assert not (tmp_path / "o").exists()
