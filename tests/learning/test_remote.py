"""Learning on a loop that runs by itself, with that loop in lockstep."""

from dataclasses import replace

import numpy as np
import pytest

import poise
from learning.twin import Twin
from poise.core.laws import Schedule
from poise.core.messages import (
    Applied,
    Episode,
    Estimate,
    LocalModels,
    Measurement,
    Model,
    Policy,
    Status,
    Stop,
    Tryout,
)
from poise.learning.learner import Options
from poise.learning.methods import learner_for, rounds
from poise.learning.remote import Remote
from poise.learning.trials import Attempt
from regulators import regulator, timed_regulator


def arena_on(task, extras=None):
    twin = Twin(task, extras)
    arena = Remote(twin)
    arena.serve(task)
    return twin, arena


def learner_on(method, name, overrides=(), extras=None):
    twin = Twin(poise.load_task(name, overrides), extras)
    arena = Remote(twin)
    return twin, arena, learner_for(method, name, overrides, Options(arena=arena))


def test_gps_learns_to_reach_within_its_budget_and_the_arm_never_jumps():
    twin, arena, learner = learner_on("gps", "arm_reach", ["learning.conditions=4"])
    done = list(rounds(learner, 65.0, seed=0))
    assert done[-1].distance < 0.4 * done[0].distance and not arena.halt
    spent = sum(each.seconds for each in done)
    assert 50 < spent <= 65 and spent + arena.loop.standing == pytest.approx(twin.now)

    robot, measurements = poise.load_task("arm_reach").robot, twin.of(Measurement)
    positions = np.array([each.position for each in measurements])
    assert (np.abs(np.diff(positions, axis=0)) < 0.005 * robot.velocity_limit + 1e-3).all()
    # Whatever moved was paid for.
    moving = (np.abs([each.velocity for each in measurements]) > 0.1).any(axis=1)
    assert 0.005 * moving.sum() < spent
    stamps = [each.stamp for each in measurements]
    starts = positions[np.searchsorted(stamps, [each.stamp for each in twin.of(Episode)])]
    assert len(starts) >= 16 and np.abs(starts - positions[0]).max() < 0.01
    assert not twin.of(Model) and {each.guard for each in twin.of(Status)} != {"tripped"}
    assert arena.leave(learner.result().policy) and not twin.of(Policy)[-1].explores


def test_the_arm_goes_back_round_the_corner_that_it_came_round():
    task = poise.load_task("arm_reach")
    twin, arena = arena_on(task)
    policy = timed_regulator(task, 0.04)
    law = Schedule(*(np.repeat(part, 80, axis=0) for part in vars(policy.law).values()))
    law.xs[1:, 0] += 0.5
    law.xs[40:, 3] -= 0.4
    (trial,) = arena.run([Attempt(replace(policy, law=law), 80, seed=0)], 30.0)
    estimates = twin.of(Estimate)
    ended = max(each.stamp for each in estimates if each.in_charge == "tryout")
    tool = [task.robot.frame_pose(each.x[:7], "tool")[:3, 3] for each in estimates]
    back = np.array([each.stamp > ended for each in estimates])
    out, back = np.array(tool)[~back], np.array(tool)[back]
    assert np.linalg.norm(out[-1] - out[0]) > 0.2 and trial.seconds > 4
    assert np.linalg.norm(back[:, None] - out, axis=2).min(axis=1).max() < 0.01
    assert np.linalg.norm(back[-1] - out[0]) < 0.005


def test_a_swing_comes_to_rest_between_trials_and_each_is_what_the_robot_did():
    task = poise.load_task("cartpole_swingup")
    twin, arena = arena_on(task)
    policy = regulator(task, noise=3.0)
    attempts = [Attempt(policy, 20, seed, condition=seed // 2) for seed in range(68)]
    trials = arena.run(attempts, 1000.0)
    assert len(trials) == 68 and not arena.loop.stop
    assert max(np.abs(trial.xs[0]).max() for trial in trials) < 0.2
    applied = {each.stamp: each.effort for each in twin.of(Applied)}
    began = twin.of(Episode)[-1].stamp
    efforts = [applied[round(began + 0.05 * k, 9)] for k in range(20)]
    assert np.median(np.abs(trials[-1].us - efforts)) < 1e-9 and len(trials[-1].xs) == 21
    # More conditions than the fitter once had room for, and each from its own two trials.
    models = arena.local_models(33)
    mean = np.mean([trial.xs[:-1] for trial in trials[-2:]], axis=0)
    assert np.abs(task.robot.difference(models.mean_state, mean)).max() < 0.1
    assert len(twin.of(LocalModels)) == 34


def test_a_robot_with_late_and_noisy_positions_only_is_found_to_rest():
    task = poise.load_task("cartpole_swingup", ["sensors.velocity=false", "sensors.delay=0.07"])
    _, arena = arena_on(task)
    trials = arena.run([Attempt(regulator(task, noise=1.0), 10, seed) for seed in range(3)], 100.0)
    assert len(trials) == 3 and max(np.abs(trial.xs[0, :2]).max() for trial in trials) < 0.07


def test_a_trial_ends_where_it_passes_its_leash_and_the_planner_catches_the_pole():
    task = poise.load_task("cartpole_balance")
    _, arena = arena_on(task)
    policy = regulator(task)
    toppling = replace(policy, law=replace(policy.law, weights=(-policy.law.weights[0],)))
    leash = np.array([1.0, 0.2])
    short, whole = arena.run([Attempt(p, 60, 0, leash=leash) for p in (toppling, policy)], 100.0)
    assert len(short.us) < 40 and len(whole.us) == 60 and not arena.loop.stop
    assert abs(short.xs[-1, 1] - np.pi) > 0.2 > abs(short.xs[-2, 1] - np.pi) - 0.03


def test_an_attempt_that_might_not_fit_is_not_begun():
    task = poise.load_task("cartpole_swingup")
    twin, arena = arena_on(task)
    assert arena.run([Attempt(regulator(task), 20, 0)], 2.0) == []
    assert not twin.of(Tryout) and arena.loop.spent == 0


def test_an_episode_that_the_fitter_missed_is_repeated():
    task = poise.load_task("cartpole_swingup")
    twin, arena = arena_on(task)
    send, lost = twin.send, []
    twin.send = lambda m: lost.append(m) if isinstance(m, Episode) and not lost else send(m)
    policy = regulator(task, noise=1.0)
    trials = arena.run([Attempt(policy, 10, k, condition=k) for k in range(2)], 100.0)
    assert len(trials) == 2 and len(twin.of(Tryout)) == 3
    assert arena.local_models(0).stamp > arena.local_models(1).stamp
    assert sum(trial.seconds for trial in trials) == pytest.approx(arena.loop.spent)


def test_a_trip_ends_learning_with_the_last_good_policy_and_stays_latched():
    overrides = ["learning={samples: 2, duration: 1}"]
    twin, arena, learner = learner_on("local-lqr", "cartpole_swingup", overrides)
    going = rounds(learner, 100.0, seed=0)
    next(going)
    good, twin.extras[twin.periods + 10] = learner.result().to_bytes(), Stop("someone pressed stop")
    (last,) = going
    assert "someone pressed stop" in last.note and last.seconds > 0
    assert learner.result().to_bytes() == good
    assert arena.leave(learner.result().policy) and twin.of(Status)[-1].guard == "tripped"
