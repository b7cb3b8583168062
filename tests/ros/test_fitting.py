"""Models over real topics: from the fitter, from another program, and from a folder."""

import os
import signal

import numpy as np
import pytest
from poise_interfaces.msg import Episode, Estimate, Model, Plan, Status
from rclpy.qos import QoSProfile

from poise import load_task
from poise.recording.reader import Recording
from poise.recording.replay import replay
from poise.tasks.learned import FILE
from poise.wire.fields import seconds
from ros.running import LATCHED, MARGINS, client_of, up

ALL_MODELS = QoSProfile(depth=10, durability=LATCHED.durability)


def run_on(client, span):
    until = client.newest["poise/status"].elapsed + span
    client.wait_for(lambda: client.newest["poise/status"].elapsed > until)


def test_the_fitter_s_models_reach_the_loop_latecomers_and_recordings_and_outlive_it(tmp_path):
    task = ("pendulum_swingup", "--set=simulator.mass_scale=1.5", *MARGINS)
    rest = "--parts=plant,estimator,tracker,commander,fitter"
    with up(*task, rest, "--record", tmp_path / "bag") as poise, client_of(poise) as client:
        client.wait_for(lambda: client.node.count_publishers("/poise/recording"))
        with up(*task, "--parts=planner"):
            client.listen(Status, "poise/status")
            client.listen(Estimate, "poise/estimate")
            client.wait_for(lambda: seconds(client.newest["poise/estimate"].model_stamp), 60)
            episode = Episode(robot="pendulum", condition=4, steps=12, dt=0.1)
            publisher = client.node.create_publisher(Episode, "poise/episode", 10)
            client.wait_for(lambda: publisher.get_subscription_count() == 2)
            client.listen(Model, "poise/model", ALL_MODELS)
            while client.newest["poise/model"].kind != "local":
                assert client.newest["poise/status"].elapsed < 60
                publisher.publish(episode)
                run_on(client, 0.5)

            late = {}
            client.node.create_subscription(
                Model, "poise/model", lambda model: late.update({model.kind: model}), ALL_MODELS
            )
            client.wait_for(lambda: len(late) == 2, 20)
            assert (late["local"].condition, len(late["local"].state_matrix)) == (4, 12 * 2 * 2)
            own = load_task("pendulum_swingup").robot.with_parameters().parameters["moment"]
            assert late["rigid_body"].moment[2] == pytest.approx(1.5 * own[0, 2], rel=0.2)

            os.kill(poise.pid_of("fitter"), signal.SIGKILL)
            client.wait_for(lambda: "The fitter ended" in poise.output, 20)
            run_on(client, 0.3)
        restarted_after = seconds(client.newest["poise/status"].header.stamp)
        with up(*task, "--parts=planner"):
            client.listen(Plan, "poise/plan")
            client.wait_for(
                lambda: seconds(client.newest["poise/plan"].header.stamp) > restarted_after + 1, 60
            )
        in_use = client.newest["poise/estimate"].model_stamp
        assert client.newest["poise/plan"].model_stamp == in_use and seconds(in_use)
        poise.interrupt()
        assert poise.process.wait(20) == 0 and "Traceback" not in poise.output
    estimates = replay(tmp_path / "bag").estimates
    assert estimates.identical == estimates.compared > 100


def test_a_learned_model_runs_without_the_fitter_and_only_sound_models_replace_it(tmp_path):
    task = load_task("cartpole_balance")
    task.with_robot(task.robot.with_parameters(damping=[0.2, 0.0])).learned.write(tmp_path)
    options = ("--learned", tmp_path, "--no-fitter", "--record", tmp_path / "bag", *MARGINS)
    with up("cartpole_balance", *options) as poise, client_of(poise) as client:
        client.listen(Plan, "poise/plan")
        assert "fitter" not in poise.output.replace(str(tmp_path), "")
        publisher = client.node.create_publisher(Model, "poise/model", LATCHED)
        names = {"joint_names": ["slider", "hinge"], "driven_names": ["slider"]}
        for stamp, (changes, reason) in enumerate(
            [
                ({"robot": "digger"}, "'digger'"),
                ({"mass": [1.0, np.nan]}, "finite"),
                ({"mass": [1.0, -1.0]}, "negative"),
                ({"damping": [0.1, 0.0]}, ""),
            ],
            start=1,
        ):
            assert not seconds(client.newest["poise/plan"].model_stamp)
            model = Model(**{"robot": "cartpole", "kind": "rigid_body", **names, **changes})
            model.header.stamp.sec, model.header.stamp.nanosec = stamp, 123_456_789
            publisher.publish(model)
            client.wait_for(lambda reason=reason: poise.output.count(reason) >= 2, 20)
        client.wait_for(lambda: client.newest["poise/plan"].model_stamp == model.header.stamp, 20)
        poise.interrupt()
        assert poise.process.wait(20) == 0
    estimates = replay(tmp_path / "bag").estimates
    assert estimates.identical == estimates.compared > 0
    assert Recording(tmp_path / "bag").manifest.learned == (tmp_path / FILE).read_bytes()
