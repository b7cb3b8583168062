"""The ONNX file, run by onnxruntime, against the actor that the loop runs."""

import json
from dataclasses import replace

import numpy as np
import pytest
from onnxruntime import InferenceSession
from typer.testing import CliRunner

import poise
from poise.cli.main import app
from poise.core.errors import InputError
from poise.core.laws import Schedule
from poise.learning.networks import likely_states, new_network, policy_of
from poise.policies.actor import actor_of
from poise.policies.export import to_onnx

ROWS = 200


def random_network(task, random, hidden, choices):
    levels = random.normal(size=(choices, task.robot.m))
    law = new_network(task, random, np.eye(task.robot.m), hidden, levels)
    weights, biases = (
        tuple(random.normal(0, 0.3, each.shape) for each in group)
        for group in (law.weights, law.biases)
    )
    return replace(law, weights=weights, biases=biases)


def compare(task, law, random, content=None):
    robot, (xs, goals) = task.running_problem.robot, likely_states(task, random, ROWS)
    xs += 2 * np.pi * robot.circular * random.integers(-2, 3, xs.shape)
    content = content or to_onnx(policy_of(task, law, 0.05, xs, explores=False), robot, {})
    feeds = {"position": xs[:, : robot.n], "velocity": xs[:, robot.n :], "goal": goals}
    feeds = {name: value.astype(np.float32) for name, value in feeds.items()}
    steps = random.integers(12, size=ROWS)
    if isinstance(law, Schedule):
        feeds["step"] = steps
    (got,) = InferenceSession(content).run(["effort"], feeds)
    actor = actor_of(law, robot, task.frame)
    wanted = np.array([actor.effort(*row, None) for row in zip(steps, xs, goals, strict=True)])
    assert wanted.std(axis=0).max() > 0.05
    # Single precision, with inputs that are divided by scales of a centimetre.
    np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=5e-4)


@pytest.mark.parametrize("choices", [0, 2, 4], ids=["gaussian", "logistic", "softmax"])
@pytest.mark.parametrize(
    ("name", "hidden"),
    [("cartpole_balance", ()), ("cartpole_swingup", (8, 5)), ("arm_reach", (16,))],
)
def test_a_network_gives_the_actor_s_efforts(name, hidden, choices):
    task, random = poise.load_task(name), np.random.default_rng(0)
    compare(task, random_network(task, random, hidden, choices), random)


def test_the_weight_that_is_added_is_the_fitted_model_s():
    task, random = poise.load_task("pendulum_swingup"), np.random.default_rng(0)
    heavy = task.robot.with_parameters()
    task = task.with_robot(heavy.with_parameters(moment=1.3 * heavy.parameters["moment"]))
    compare(task, replace(random_network(task, random, (), 0), supported=True), random)


def test_a_schedule_takes_the_step_and_its_last_step_lasts():
    task, random = poise.load_task("cartpole_balance"), np.random.default_rng(0)
    shapes = (4,), (1,), (1, 4), (1, 1)
    compare(task, Schedule(*(random.normal(size=(8, *shape)) for shape in shapes)), random)


def test_the_command_writes_the_policy_with_its_metadata_and_overwrites_nothing(tmp_path):
    task, random = poise.load_task("cartpole_balance"), np.random.default_rng(0)
    law, out = random_network(task, random, (), 2), tmp_path / "policy.onnx"
    task.with_policy(policy_of(task, law, 0.1, np.zeros((1, 4)), explores=False)).learned.write(
        tmp_path
    )

    def export(*options, name="cartpole_balance"):
        arguments = ["export", str(tmp_path), name, "--out", str(out), *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    assert export().exit_code == 0
    compare(task, law, random, content := out.read_bytes())
    stored = InferenceSession(content).get_modelmeta().custom_metadata_map
    found = [json.loads(stored[key]) for key in ("joint_names", "driven_names", "period", "step")]
    assert found == [["slider", "hinge"], ["slider"], 0.05, 0.1]
    out.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        export()
    with pytest.raises(InputError, match=r"period of 0\.05 s"):
        export("--overwrite", "--set", "rate=40")
    with pytest.raises(InputError, match="for the robot 'cartpole'"):
        export("--overwrite", name="pendulum_swingup")
    assert out.read_text() == "mine"
    assert export("--overwrite").exit_code == 0 and out.read_bytes() == content
