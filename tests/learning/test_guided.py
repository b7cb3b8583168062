"""`local-lqr` and `gps` against PyBullet. Success rates over many seeds are in benchmarks/."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

import poise
from poise.core.paths import share_dir
from poise.learning.bounded import next_bound
from poise.learning.methods import learner_for, rounds
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup
from urdf_text import joint, link, write_robot

FLOATING = ["simulator.adds_gravity=true", "success.tolerance=0.02", "duration=3"]
SHORT = ["learning.duration=0.5"]


def test_gps_reaches_unseen_goals_and_scrambled_inertials_change_nothing(tmp_path):
    overrides = [*FLOATING, "goal.spread=0.1"]
    learner = learner_for("gps", "arm_reach", overrides)
    done = list(rounds(learner, 65.0, seed=0))
    assert 60 < sum(each.seconds for each in done) <= 65
    learner.result().write(tmp_path)
    task = poise.load_task("arm_reach", overrides, tmp_path)
    assert [run_episode(Setup(task, seed, "policy")).reason for seed in range(3)] == [""] * 3

    def scramble(inertial):
        return re.sub(r"-?\d[\d.e-]*", lambda number: f"{1 + 3 * float(number[0])}", inertial[0])

    text = (share_dir() / "urdf/arm.urdf").read_text()
    text = re.sub(r"<inertial>.*?</inertial>|<dynamics.*?>", scramble, text, flags=re.S)
    (tmp_path / "arm.urdf").write_text(text)
    other = [*overrides, f"robot.urdf={tmp_path / 'arm.urdf'}", "simulator.urdf=arm"]
    again = rounds(learner_for("gps", "arm_reach", other), 65.0, seed=0)
    assert [next(again) for _ in range(3)] == done[:3]


def test_local_lqr_reaches_its_goal_and_undoes_a_step_that_does_harm(tmp_path):
    learner = learner_for("local-lqr", "arm_reach", FLOATING)
    list(rounds(learner, 60.0, seed=0))
    good = learner.result()
    good.write(tmp_path)
    task = poise.load_task("arm_reach", FLOATING, tmp_path)
    assert run_episode(Setup(task, 0, "policy")).reason == ""

    progress = learner.learner.progress
    law, bound = progress.candidate.law, progress.bound
    astray = np.vstack([law.xs[:1], law.xs[1:] + 0.3])
    progress.candidate = replace(progress.candidate, law=replace(law, xs=astray))
    progress.predicted = 0.01
    assert "got worse" in learner.advance(100.0, np.random.default_rng(0)).note
    assert learner.result().to_bytes() == good.to_bytes()
    assert progress.bound == pytest.approx(max(0.1 * bound, 0.2))


def test_local_lqr_finds_the_lqr_of_a_simulated_mass_that_it_was_not_told(tmp_path):
    limit = '<limit lower="-2" upper="2" effort="50" velocity="9"/>'
    write_robot(tmp_path, joint("z", "base", "a", "prismatic", limit, (0, 0, 1)), link("a", 2))
    (task := tmp_path / "task.yaml").write_text(
        "robot: {urdf: robot.urdf}\nstart: {spread: 0.2}\ngoal: {position: {z: 0.5}}\nrate: 20\n"
        "simulator: {adds_gravity: true}\nlearning: {dt: 0.05, duration: 2}\n"
        "cost: [{term: state, weight: 1, position: 100}, {term: effort, weight: 0.1}]"
    )
    learner = learner_for("local-lqr", task)
    list(rounds(learner, 34.0, seed=0))
    A, B = np.array([[1, 0.05], [0, 1]]), np.array([[0.05**2 / 2], [0.05]]) / 2
    P = solve_discrete_are(A, B, np.diag([100, 1]), [[0.1]])
    gain, law = -B.T @ P @ A / (0.1 + B.T @ P @ B), learner.result().policy.law
    # Every trial begins at rest, so none shows the first step's gain on the velocity.
    np.testing.assert_allclose(law.gains[1:15], np.tile(gain, (14, 1, 1)), rtol=0.005)
    np.testing.assert_allclose(law.us[1:15], (law.xs[1:15] - [0.5, 0]) @ gain.T, atol=0.1)


@pytest.mark.parametrize(
    ("actual", "factor"), [(0.5, 1.0), (0.75, 2.0), (0.0, 0.5), (1.5, 5.0), (-100.0, 0.2)]
)
def test_the_bound_follows_how_much_of_the_predicted_gain_came(actual, factor):
    assert next_bound(1.0, predicted=1.0, actual=actual) == pytest.approx(factor)


def test_rounds_that_diverge_give_no_result_or_keep_the_last(monkeypatch):
    learner, random = learner_for("local-lqr", "cartpole_balance", SHORT), np.random.default_rng(0)
    with monkeypatch.context() as patch:
        patch.setattr(learner, "relative_cost", lambda _: np.nan)
        assert "of any use" in learner.advance(10, random).note and learner.result() is None
    models = learner.arena.local_models

    def spoilt(condition):
        return replace(fit := models(condition), state_matrix=np.nan * fit.state_matrix)

    monkeypatch.setattr(learner.arena, "local_models", spoilt)
    assert "diverged" in learner.advance(10, random).note
    assert learner.progress.candidate is learner.policy is not None
