"""The compiled policy against torch and its own densities, and the policies that are refused."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import poise
from poise.core.laws import Schedule
from poise.learning.networks import inputs_at, new_network, policy_of
from poise.learning.training import Trainable
from poise.policies.actor import NetworkActor, actor_of

TASK = poise.load_task("cartpole_swingup")
ROBOT, GOAL = TASK.running_problem.robot, np.array([0.0, np.pi])


def random_network(hidden=(64, 64), levels=None):
    random = np.random.default_rng(0)
    network = new_network(TASK, random, np.array([[0.5]]), hidden, levels)
    weights, biases = (
        tuple(0.3 * random.standard_normal(each.shape) for each in group)
        for group in (network.weights, network.biases)
    )
    return replace(network, weights=weights, biases=biases)


def stored(folder, law, dt=0.05):
    size = 6 if isinstance(law, Schedule) else len(law.mean)
    seen = np.array([-np.ones(size), 4 * np.ones(size)])
    TASK.with_policy(policy_of(TASK, law, dt, seen, explores=False)).learned.write(folder)
    return folder


@pytest.mark.parametrize("hidden", [(), (5,), (64, 64), (3, 70, 9)])
def test_the_compiled_network_agrees_with_torch(hidden):
    network, xs = random_network(hidden), np.random.default_rng(1).uniform(-5, 5, (11, 4))
    model = Trainable(network, np.eye(1), "cpu", torch.float64)
    wanted = model(model.standardised(inputs_at(TASK, network.inputs, xs, GOAL)[0]))
    got, _ = NetworkActor(network, ROBOT, TASK.frame, rows=11).evaluate(xs, GOAL)
    np.testing.assert_allclose(got, wanted.detach().numpy(), rtol=1e-12, atol=1e-12)


def test_a_network_sees_an_angle_that_wraps_as_its_sine_and_cosine():
    inputs = inputs_at(TASK, "waves", np.array([[0.2, 0.5 + 6 * np.pi, 1.0, 2.0]]), GOAL)[0][0]
    wanted = [0.2, -np.sin(0.5), 1, 2, -np.cos(0.5), 0, np.pi]
    np.testing.assert_allclose(inputs, wanted, atol=1e-12)


def test_levels_are_drawn_by_the_softmax_of_the_outputs():
    network, random = random_network((), np.array([[-2.0], [0.0], [5.0]])), np.random.default_rng(2)
    actor, x = actor_of(network, ROBOT, TASK.frame), np.array([0.1, 3.0, 0.2, -0.1])
    odds = np.exp(np.r_[0.0, actor.evaluate(x, GOAL)[0][0]])
    drawn = np.array([actor.effort(0, x, GOAL, random)[0] for _ in range(4000)])
    shares = [(drawn == level).mean() for level in (-2, 0, 5)]
    np.testing.assert_allclose(shares, odds / odds.sum(), atol=0.025)
    assert actor.effort(0, x, GOAL, None)[0] == (-2, 0, 5)[odds.argmax()]


def test_a_schedule_holds_each_effort_for_its_step_and_then_its_last(tmp_path):
    us = np.array([[1.0], [2.0], [-1.0]])
    law = Schedule(np.zeros((3, 4)), us, np.zeros((3, 1, 4)), np.ones((3, 1, 1)))
    controller = poise.Controller(TASK, stored(tmp_path, law, dt=0.1))
    efforts = [controller.step(k / 20, [1e-6 * k, 1e-6 * k], [0, 0])[0] for k in range(8)]
    assert efforts == pytest.approx([1, 1, 2, 2, -1, -1, -1, -1])


def test_a_policy_says_when_its_input_is_far_from_its_training(tmp_path):
    controller = poise.Controller(TASK, stored(tmp_path, random_network()))
    controller.step(0.0, [0.0, 0.0], [0.0, 0.0])
    assert controller.warning == ""
    controller.reset()
    controller.step(0.0, [0.0, 0.0], [0.0, -4.0])
    assert "the velocity of 'hinge'" in controller.warning


def test_a_policy_runs_without_torch(tmp_path):
    code = (
        "import sys, poise; task = poise.load_task('cartpole_swingup');"
        f"poise.Controller(task, {str(stored(tmp_path, random_network()))!r}).step(0, [0, 0]);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_policy_for_another_period_robot_or_shape_is_refused(tmp_path):
    network = random_network()
    stored(tmp_path, network)
    with pytest.raises(poise.InputError, match=r"period of 0\.05 s, and the task's is 0\.02 s"):
        poise.Controller(poise.load_task("cartpole_swingup", ["rate=50"]), tmp_path)
    with pytest.raises(poise.InputError, match="for the robot 'cartpole'"):
        poise.Controller(poise.load_task("pendulum_swingup"), tmp_path)
    stored(tmp_path, replace(network, weights=(*network.weights[:2], network.weights[2][1:])))
    with pytest.raises(poise.InputError, match="weights 2 must have shape"):
        poise.Controller(TASK, tmp_path)
    stored(tmp_path, replace(network, noise=np.array([[np.nan]])))
    with pytest.raises(poise.InputError, match="noise must be finite"):
        poise.Controller(TASK, tmp_path)
