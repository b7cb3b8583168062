"""The policy beside the planner: switching, tryouts, refusals and recordings, in lockstep."""

import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import poise
from poise.cli.main import app
from poise.core.messages import (
    Adjustment,
    Command,
    Estimate,
    JointGoal,
    Measurement,
    Model,
    Reset,
    Status,
    Stop,
    Tryout,
)
from poise.learning.networks import new_network, policy_of
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup, switchable_parts
from poise.recording.replay import replay
from poise.recording.writer import LockstepRecorder
from regulators import regulator, timed_regulator

TASK = poise.load_task("cartpole_balance", ["start.spread={hinge: 0.03}"])
POLICY = regulator(TASK)
PILOTED = TASK.with_policy(POLICY)


def run(loop, periods):
    return [message for _ in range(periods) for message in loop.step()]


def of(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


def switch(loop, kind):
    return loop.send([Adjustment(kind, {})])


def in_charge(messages):
    return [estimate.in_charge for estimate in of(Estimate, messages)]


def test_each_estimate_gets_one_command_from_whoever_is_in_charge_however_often_that_changes():
    with Lockstep(Setup(PILOTED, 0, "policy")) as loop:
        sent = run(loop, 5)
        for kind, periods in [("mpc", 7), ("policy", 1), ("lqr", 1), ("policy", 9), ("mpc", 9)] * 3:
            switch(loop, kind)
            sent += (part := run(loop, periods))
            assert set(in_charge(part)) == {"policy" if kind == "policy" else "planner"}
    estimates, commands = of(Estimate, sent), of(Command, sent)
    assert [each.stamp for each in commands] == [each.stamp for each in estimates]
    for estimate, command in zip(estimates, commands, strict=True):
        law = (estimate.x - [0, np.pi, 0, 0]) @ POLICY.law.weights[0]
        assert np.allclose(command.effort, law) == (estimate.in_charge == "policy")
    assert of(Status, sent)[-1].guard == "active" and of(Status, sent)[-1].angle < 0.1


def test_a_controller_switches_in_both_directions_and_refuses_a_policy_that_it_lacks():
    controller, x = poise.Controller(PILOTED), np.array([0.0, np.pi + 0.05, 0.0, 0.0])
    for k, kind in enumerate(["policy"] * 20 + ["mpc"] * 20 + ["policy"] * 20 + ["lqr"] * 20):
        controller.kind = kind
        u = controller.step(k / 20, x[:2], x[2:])
        law = (controller.estimate.x - [0, np.pi, 0, 0]) @ POLICY.law.weights[0]
        assert np.allclose(u, law) == (kind == "policy")
        for _ in range(10):
            x[2:] += 0.005 * TASK.robot.acceleration(x[:2], x[2:], u)
            x[:2] += 0.005 * x[2:]
    assert controller.guard.state == "active" and abs(x[1] - np.pi) < 0.02
    plain = poise.Controller(TASK)
    with pytest.raises(poise.InputError, match="there is no policy"):
        plain.kind = "policy"
    assert plain.kind == "mpc"


def test_a_schedule_takes_over_only_at_its_start():
    with Lockstep(Setup(TASK.with_policy(timed_regulator(TASK)))) as loop:
        loop.send([JointGoal(("slider",), np.array([0.6]))])
        run(loop, 60)
        with pytest.raises(poise.InputError, match=r"at its start: slider=0\.00 hinge=3\.14"):
            switch(loop, "policy")
        loop.send([JointGoal(("slider",), np.array([0.0]))])
        assert set(in_charge(run(loop, 80))) == {"planner"}
        switch(loop, "policy")
        assert set(in_charge(run(loop, 5))) == {"policy"}
        with pytest.raises(poise.InputError, match="must begin at its start"):
            loop.send([timed_regulator(TASK)])
    moved = poise.load_task("cartpole_balance", ["start.position.slider=0.6"])
    with pytest.raises(poise.InputError, match="at its start"):
        poise.Controller(moved.with_policy(timed_regulator(TASK)))


def test_an_idle_node_takes_any_policy_without_compiling_and_a_bad_one_changes_nothing(monkeypatch):
    random = np.random.default_rng(0)
    network = new_network(TASK, random, np.eye(1), hidden=(7, 3))
    wide = policy_of(TASK, network, 0.1, np.zeros((1, len(network.mean))), explores=True)
    with Lockstep(Setup(poise.load_task("cartpole_balance"), learning=True)) as loop:
        run(loop, 3)
        with pytest.raises(poise.InputError, match="there is no policy"):
            switch(loop, "policy")
        monkeypatch.setattr("poise.compiler.kernel.Kernel.__init__", None)
        for stamp, policy in enumerate([wide, timed_regulator(TASK), POLICY], start=1):
            (turn,) = loop.send([replace(policy, stamp=stamp)])
            assert (turn.policy_stamp, turn.seconds) == (stamp, 0)
        with pytest.raises(poise.InputError, match=r"period of 0\.01 s"):
            loop.send([replace(wide, stamp=9, period=0.01)])
        with pytest.raises(poise.InputError, match=r"stamp 3\.0"):
            loop.send([Tryout(0.0, 9, 5, TASK.start)])


def test_a_tryout_lasts_exactly_its_steps_under_one_model_and_hands_back_by_itself():
    model = Model(1.0, {"damping": np.array([0.1, 0.0])})
    with Lockstep(Setup(TASK.with_policy(regulator(TASK, dt=0.1, noise=0.1)))) as loop:
        run(loop, 20)
        loop.send([Tryout(0.0, 0.0, 4, TASK.start)])
        sent = [*run(loop, 2), *loop.send([model]), *run(loop, 10)]
    assert in_charge(sent) == ["tryout"] * 8 + ["planner"] * 4
    efforts = [command.effort[0] for command in of(Command, sent)]
    assert len(efforts) == 12 and efforts[0:8:2] == efforts[1:8:2] and len(set(efforts[:8])) == 4
    assert [each.model_stamp for each in of(Estimate, sent)] == [0.0] * 9 + [1.0] * 3


def test_a_dead_policy_trips_the_guard_and_the_planner_has_the_robot_after_a_reset():
    with Lockstep(Setup(PILOTED, 0, "policy")) as loop:
        run(loop, 20)
        del loop.components["policy"]
        assert "no fresh command" in of(Status, run(loop, 5))[-1].reason
        loop.send([Reset()])
        sent = run(loop, 5)
    assert set(in_charge(sent)) == {"planner"} and of(Status, sent)[-1].guard != "tripped"


def test_a_run_with_noise_switches_and_a_new_policy_replays_bit_for_bit(tmp_path):
    setup = Setup(TASK.with_policy(regulator(TASK, noise=0.3)), 4, "policy")
    events = [
        Adjustment("mpc", {}),
        replace(regulator(TASK, 0.1, noise=0.2), stamp=1.0),
        Tryout(0.0, 1.0, 3, TASK.start),
        Adjustment("policy", {}),
        Stop("test"),
    ]
    recorder = LockstepRecorder(setup, tmp_path / "bag", switchable_parts(setup))
    with Lockstep(setup) as loop, closing(recorder):
        sent = run(loop, 10)
        for event in events:
            sent += [*([] if isinstance(event, Stop) else [event]), *loop.send([event])]
            sent += run(loop, 10)
        for message in sent:
            recorder.write(message)
    assert set(in_charge(sent)) == {"policy", "planner", "tryout"}
    report = replay(tmp_path / "bag")
    assert report.identical and report.commands.compared == len(of(Measurement, sent))
    assert not replay(tmp_path / "bag", controller="mpc").commands.none


def test_run_and_eval_report_novel_inputs_and_the_recording_replays(tmp_path):
    TASK.with_policy(regulator(TASK, noise=0.3, seen=0.01)).learned.write(tmp_path)
    options = ["cartpole_balance", "--set=duration=2", f"--learned={tmp_path}", "--json"]
    done = CliRunner().invoke(app, ["run", *options, f"--record={tmp_path / 'bag'}"])
    assert "Far from what the policy" in json.loads(done.stdout)["warning"]
    report = replay(tmp_path / "bag")
    assert report.identical and report.commands.compared > 39 and not report.plans.replayed
    done = CliRunner().invoke(app, ["eval", *options, "--episodes=2"])
    assert "in 2 of 2 episodes" in done.stderr
