"""What the learners of policies do when a step goes wrong, and what they refuse."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

import poise
from poise.learning import sampled, taught
from poise.learning.checkpoint import Checkpoint
from poise.learning.folder import RunFolder
from poise.learning.learner import Options, Round
from poise.learning.methods import learner_for, rounds
from poise.learning.pool import draw_of
from poise.learning.runs import Runs
from poise.learning.trials import Trial
from poise.tasks.learned import Learned
from urdf_text import joint, link, write_robot

TASK, GOAL = "cartpole_balance", np.array([0, np.pi])
SHORT = ["learning={duration: 0.6, conditions: 2, samples: 2, hidden: [4]}"]
PLANNER = Options(teacher="planner")


def upside_down(network, *_):
    return replace(network, weights=(*network.weights[:-1], -network.weights[-1]))


def test_reinforce_undoes_a_step_that_does_harm():
    learner, random = learner_for("reinforce", TASK, SHORT), np.random.default_rng(0)
    learner.advance(3.0, random)
    good, progress = learner.result().to_bytes(), learner.progress
    progress.candidate = np.full_like(progress.good, 100.0)
    assert "got worse" in learner.advance(3.0, random).note
    assert learner.result().to_bytes() == good and progress.candidate is progress.good


def test_a_taught_network_that_does_worse_is_not_kept(monkeypatch):
    monkeypatch.setattr(taught, "_TRAINING_STEPS", 100)
    learner = learner_for("gps", TASK, SHORT, PLANNER)
    going = rounds(learner, 0.0, seed=0)
    next(going)
    good = learner.result().to_bytes()
    monkeypatch.setattr(taught, "regress", upside_down)
    assert "got worse" in next(going).note and learner.result().to_bytes() == good


def test_importance_sampling_does_not_judge_a_candidate_by_too_few_trials(monkeypatch):
    monkeypatch.setattr(sampled, "_CLONING_STEPS", 100)
    learner = learner_for("gps-importance", TASK, SHORT)
    going = rounds(learner, 100.0, seed=0)
    next(going)
    good, run = learner.result().to_bytes(), learner.arena.run
    monkeypatch.setattr(learner.arena, "run", lambda attempts, left: run(attempts[:1], left))
    assert "too few trials" in next(going).note and learner.result().to_bytes() == good


def test_a_cost_that_is_not_a_number_in_places_spoils_no_other_step(tmp_path):
    (file := tmp_path / "own.py").write_text("def f(robot, q, v, u): return (0.3 - q[0]) ** 0.5")
    cost = f"cost=[{{term: python, weight: 1, function: '{file}:f'}}]"
    learner = learner_for("reinforce", TASK, [cost])
    xs, us = np.tile(np.r_[GOAL, 0, 0], (5, 1)), np.zeros((4, 1))
    xs[2, 0] = 0.4
    assert (learner.rewards(xs, us, GOAL) > 0).tolist() == [True, True, False, True]
    draw = draw_of(Trial(xs, us, GOAL, 0.2, "", 0.0, 0.0), 4, learner.objective, idle=8.0)
    assert draw.taken.tolist() == [1, 1, 0, 0]
    np.testing.assert_allclose(draw.costs, 0.05 * 0.3 / 2 + np.array([0, 0, 2, 2]))


def test_a_round_that_diverged_is_still_json():
    run = Checkpoint({}, 0, 1.0, (Round(1.0, 1, math.inf, 0.5, cost=math.nan),))
    (row,) = json.loads(json.dumps(run.curve(), allow_nan=False))
    assert (row["distance"], row["angle"], row["cost"]) == (None, 0.5, None)


@pytest.mark.parametrize("method", ["local-lqr", "pegasus"])
@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["learning.dt=2"], r"learning\.dt: .* such as 0\.05"),
        (["learning.duration=0.2", "sensors.delay=0.3"], r"learning\.duration: .*sensors\.delay"),
    ],
)
def test_steps_and_trials_that_can_teach_nothing_are_refused(method, overrides, cause):
    with pytest.raises(poise.InputError, match=cause):
        learner_for(method, TASK, overrides)


def test_a_budget_that_is_too_short_is_told_what_would_do(tmp_path):
    def advance(budget):
        folder = RunFolder(tmp_path, several=False, overwrite=False, resume=False)
        return Runs("reinforce", TASK, SHORT, Options(), budget, [0], folder).advance()

    with pytest.raises(poise.InputError, match=r"Give at least 2\.4\.$"):
        next(advance(2.3))
    assert next(advance(2.4)).result is not None


def test_a_result_for_the_same_joints_in_another_order_is_refused(tmp_path):
    branches = [joint(name, "base", name) + link(name) for name in ("left", "right")]
    (task := tmp_path / "task.yaml").write_text(
        "robot: {urdf: robot.urdf}\ngoal: {position: {left: 1}}"
    )
    write_robot(tmp_path, *branches)
    Learned.of(poise.load_task(task).robot).write(tmp_path)
    write_robot(tmp_path, *reversed(branches))
    with pytest.raises(poise.InputError, match=r"'left'.*'right'.*the task's are.*'right'.*'left'"):
        poise.load_task(task, learned=tmp_path)
