"""`local-lqr` and `gps` against PyBullet. Success rates over many seeds are in benchmarks/."""

import re
from dataclasses import replace

import numpy as np
import pytest

import poise
from poise.core.paths import share_dir
from poise.learning.bounded import next_bound
from poise.learning.methods import learner_for, rounds
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup

FLOATING = ["simulator.adds_gravity=true", "success.tolerance=0.02", "duration=3"]


def test_gps_reaches_unseen_goals_and_scrambled_inertials_change_nothing(tmp_path):
    overrides = [*FLOATING, "goal.spread=0.1"]
    learner = learner_for("gps", "arm_reach", overrides)
    done = list(rounds(learner, 80.0, seed=0))
    assert 75 < sum(each.seconds for each in done) <= 80
    learner.result().write(tmp_path)
    task = poise.load_task("arm_reach", overrides, tmp_path)
    assert [run_episode(Setup(task, seed, "policy")).reason for seed in range(3)] == [""] * 3

    def scramble(inertial):
        return re.sub(r"-?\d[\d.e-]*", lambda number: f"{1 + 3 * float(number[0])}", inertial[0])

    text = (share_dir() / "urdf/arm.urdf").read_text()
    text = re.sub(r"<inertial>.*?</inertial>|<dynamics.*?>", scramble, text, flags=re.S)
    (tmp_path / "arm.urdf").write_text(text)
    other = [*overrides, f"robot.urdf={tmp_path / 'arm.urdf'}", "simulator.urdf=arm"]
    again = rounds(learner_for("gps", "arm_reach", other), 80.0, seed=0)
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


@pytest.mark.parametrize(
    ("actual", "factor"), [(0.5, 1.0), (0.75, 2.0), (0.0, 0.5), (1.5, 5.0), (-100.0, 0.2)]
)
def test_the_bound_follows_how_much_of_the_predicted_gain_came(actual, factor):
    assert next_bound(1.0, predicted=1.0, actual=actual) == pytest.approx(factor)
