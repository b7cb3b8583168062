"""The fitter in lockstep. The true state and the simulator's settings are only for judging."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from poise import InputError, load_task
from poise.core.messages import (
    Aim,
    Applied,
    Episode,
    JointGoal,
    LocalModels,
    Measurement,
    Model,
    ModelInUse,
    Status,
    Stop,
    TrajectoryGoal,
)
from poise.fitting.series import ignorant
from poise.loop.fitter import Fitter
from poise.loop.lockstep import Lockstep, run_episode
from poise.loop.wiring import ALL_PARTS, PARTS, Setup
from poise.recording.replay import replay
from poise.recording.writer import LockstepRecorder

PAYLOAD = "simulator.payload={mass: 2, time: 1, until: 4}"


def of(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


def swinging(task):
    """Return a trajectory on which each joint reaches 70% of its velocity limit."""
    robot, times = task.robot, np.linspace(0, 7, 351)[:, None]
    rates, ramp = np.linspace(3.2, 5.6, robot.n), np.minimum(np.minimum(times, 7 - times), 1)
    qs = ramp**2 * (3 - 2 * ramp) * 0.7 * robot.velocity_limit / rates * np.sin(rates * times)
    vs = np.gradient(qs, times[:, 0], axis=0) * (ramp > 0)
    return TrajectoryGoal(tuple(robot.joint_names), times[:, 0], task.start + qs, vs)


def follow(overrides, parts, seconds=6, leave=None):
    """Return the arm's RMS error by half seconds, and the messages. The fitter dies at `leave`."""
    task, errors, sent = load_task("arm_reach", overrides), [], []
    with Lockstep(Setup(task), parts) as loop:
        sent += loop.step() + loop.step([swinging(task)]) + loop.step() + loop.step() + loop.step()
        (aim,) = of(Aim, sent)
        for k in range(5, 200 * seconds + 5):
            if leave and k == 200 * leave:
                del loop.components["fitter"]
            sent += loop.step()
            wanted = aim.target.sample(np.array([k / 200]))[0][0]
            errors.append(loop.components["plant"].plant.true_state()[:7] - wanted)
    return np.sqrt(np.mean(np.reshape(errors, (2 * seconds, -1)) ** 2, axis=1)), sent


def messages_of(name, overrides, seed=0, parts=ALL_PARTS):
    sent = []
    run_episode(Setup(load_task(name, overrides), seed), sent.append, parts)
    return sent


def answers_to(fitter, messages):
    return [answer for message in messages for answer in fitter.receive(0.0, message)]


@pytest.fixture(scope="module")
def carried():
    return follow([PAYLOAD], ALL_PARTS)


@pytest.fixture(scope="module")
def heavy_cart():
    """What the plant of a cart-pole with twice the mass sent."""
    sent = messages_of("cartpole_swingup", ["simulator.mass_scale=2"], parts=PARTS)
    return of(Measurement | Applied, sent)


def test_a_payload_is_found_within_two_seconds_and_forgotten_once_it_is_put_down(carried):
    (errors, sent), (frozen, _) = carried, follow([PAYLOAD], PARTS)
    assert (errors[5:8] < frozen[5:8] / 3).all()
    first, last = of(ModelInUse, sent)[0].model, of(ModelInUse, sent)[-1].model
    assert 1 < first.stamp < 2.5 and last.parameters == {}
    assert first.parameters["mass"][-1] == pytest.approx(0.6 + 2, abs=0.1)
    assert errors[-1] < 1.1 * frozen[-1] and of(Status, sent)[-1].guard != "tripped"


def test_a_payload_that_is_put_down_after_the_fitter_has_died_leaves_the_arm_stable(carried):
    errors, sent = follow([PAYLOAD], ALL_PARTS, leave=3)
    assert len(of(ModelInUse, sent)) > 1 and errors[-1] < 1.1 * carried[0][-1]


def test_a_recording_with_models_replays_bit_for_bit(carried, tmp_path):
    setup = Setup(load_task("arm_reach", [PAYLOAD]))
    with closing(LockstepRecorder(setup, tmp_path / "bag")) as recorder:
        for message in carried[1]:
            recorder.write(message)
    report = replay(tmp_path / "bag")
    assert report.identical and report.notes == []


def test_a_fitter_that_restarts_goes_on_from_the_model_in_use(carried):
    sent = carried[1]
    in_use, stream = of(ModelInUse, sent)[0], of(Measurement | Applied, sent)
    for start, end, expected in ((2.5, 4, []), (4.5, 6, [{}])):
        heard = [in_use, *(message for message in stream if start < message.stamp < end)]
        models = answers_to(Fitter(load_task("arm_reach")), heard)
        assert [model.parameters for model in models] == expected


@pytest.mark.parametrize(
    ("name", "override"),
    [
        ("cartpole_swingup", "duration=5"),
        ("cartpole_swingup", "sensors.velocity=false"),
        ("cartpole_swingup", "sensors.delay=0.05"),
        ("cartpole_balance", "simulator.effort_noise=1"),
        (
            "cartpole_balance",
            "simulator.pushes=[{time: 3, duration: 1, joint: hinge, effort: 0.1}]",
        ),
        ("pendulum_swingup", "duration=8"),
    ],
)
def test_a_correct_model_is_left_alone(name, override):
    assert not any(of(Model, messages_of(name, [override], seed)) for seed in range(2))


def test_a_correct_arm_costs_no_fit_and_a_push_changes_nothing():
    push = "simulator.pushes=[{time: 2, duration: 1, frame: tool, force: [15, 0, -30]}]"
    sent, fitter = follow([push], PARTS, 4)[1], Fitter(load_task("arm_reach"))
    stream = of(Measurement | Applied, sent)
    answers_to(fitter, [message for message in stream if message.stamp < 2])
    assert fitter.health().values["fits"] == 0 < fitter.health().values["model error"]
    assert not answers_to(fitter, [message for message in stream if message.stamp >= 2])
    assert fitter.health().values["fits"] > 0


def test_a_cart_pole_with_twice_the_mass_is_corrected():
    own = load_task("cartpole_swingup").robot
    sent = messages_of("cartpole_swingup", ["simulator.mass_scale=2"])
    fitted = own.with_parameters(**of(Model, sent)[-1].parameters)
    assert fitted.mass_matrix([0, 0]) == pytest.approx(2 * own.mass_matrix([0, 0]), rel=0.15)
    assert of(Status, sent)[-1].verdict == "success"


@pytest.mark.parametrize("seed", [2, 6])
@pytest.mark.parametrize("error", ["mass_scale=0.5", "mass_error=0.3"])
def test_a_short_swing_gives_no_model_that_balances_off_the_goal(error, seed):
    sent = messages_of("cartpole_swingup", [f"simulator.{error}", "duration=4"], seed)
    assert of(Status, sent)[-1].verdict == "success"


@pytest.mark.parametrize("jump", [-500.0, 5.0, 1e9])
def test_it_starts_afresh_after_a_jump_of_the_clock(heavy_cart, jump):
    before = [replace(message, stamp=1000 + message.stamp) for message in heavy_cart[:40]]
    after = [replace(message, stamp=1001 + jump + message.stamp) for message in heavy_cart]
    models = answers_to(Fitter(load_task("cartpole_swingup")), before + after)
    assert models and 1 < models[0].stamp - 1001 - jump < 3


def test_it_learns_nothing_while_the_guard_is_tripped_and_goes_on_after_a_reset(heavy_cart):
    fitter, status = (
        Fitter(load_task("cartpole_swingup")),
        Status(0, 0, 0, 0, "tripped", "running", ""),
    )
    assert not answers_to(fitter, [status, *heavy_cart])
    later = [replace(message, stamp=4 + message.stamp) for message in heavy_cart]
    assert answers_to(fitter, [replace(status, guard="active"), *later])


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_absurd_measurements_give_no_model(heavy_cart, value):
    spoilt = [
        replace(m, position=m.position + value) if isinstance(m, Measurement) else m
        for m in heavy_cart
    ]
    assert not answers_to(Fitter(load_task("cartpole_swingup")), spoilt)


def test_each_episode_gives_local_models_that_predict_it_and_the_loop_ignores_them():
    task = load_task("cartpole_balance", ["sensors={position_noise: 0.001, velocity_noise: 0.001}"])
    episodes, sent, random = (
        [Episode(1.0 + k, 3, 20, 0.05) for k in range(6)],
        [],
        np.random.default_rng(0),
    )
    with Lockstep(Setup(task), ALL_PARTS) as loop:
        sent += loop.step(episodes)
        for k in range(145):
            goal = JointGoal(("slider",), random.uniform(-0.3, 0.3, 1))
            sent += loop.step([] if k % 3 else [goal])
    local = of(LocalModels, sent)
    assert [(each.stamp, each.condition) for each in local] == [(2 + k, 3) for k in range(6)]
    assert not of(Model | ModelInUse, sent)
    # The last episode, which the models before it have not seen.
    xs = np.array([[*m.position, *m.velocity] for m in of(Measurement, sent)[120:141]])
    us = np.array([m.effort for m in of(Applied, sent) if 5.99 < m.stamp < 6.99])
    models, change = local[-2], np.diff(xs, axis=0).std(axis=0)

    def error(us):
        mean = models.state_matrix @ xs[:-1, :, None] + models.effort_matrix @ us[..., None]
        return ((mean[..., 0] + models.offset - xs[1:]).std(axis=0) / change).max()

    # Efforts that were paired with the wrong step would be worse than no model.
    assert error(us) < 1 / 3 and error(np.roll(us, 1, axis=0)) > 1
    assert np.abs(models.mean_state - xs[:-1])[:, 1].max() < 0.5
    assert np.linalg.eigvalsh(models.covariance).min() > 0


@pytest.mark.parametrize(
    ("episode", "reason"),
    [
        (Episode(1.0, 0, 0, 0.05), "from 2 to"),
        (Episode(1.0, 0, 10**9, 0.05), "from 2 to"),
        (Episode(1.0, 0, 10, np.nan), "nan"),
        (Episode(1.0, 0, 10, 0.001), "at least 0.05 s"),
        (Episode(1e9, 0, 10, 0.05), "from now"),
    ],
)
def test_a_bad_episode_is_refused(heavy_cart, episode, reason):
    with pytest.raises(InputError, match=reason):
        answers_to(Fitter(load_task("cartpole_swingup")), [*heavy_cart[:9], episode])


@pytest.mark.parametrize(("stamp", "reason"), [(-1.0, "not measured"), (0.5, "tripped")])
def test_an_episode_that_did_not_run_whole_is_left_out_with_a_warning(stamp, reason):
    with Lockstep(Setup(load_task("cartpole_balance")), ALL_PARTS) as loop:
        extras = {1: [Episode(stamp, 0, 25, 0.05)], 20: [Stop("test")]}
        sent = [message for k in range(40) for message in loop.step(extras.get(k, ()))]
        assert not of(LocalModels, sent) and reason in loop.components["fitter"].health().warning


def test_the_fitter_loads_neither_scikit_learn_nor_torch():
    script = (
        "import sys, poise; from poise.loop.fitter import Fitter;"
        "Fitter(poise.load_task('cartpole_swingup'));"
        "assert not {'sklearn', 'torch'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_model_that_is_not_of_rigid_bodies_is_left_alone(heavy_cart):
    task = load_task("cartpole_swingup")
    assert of(Model, answers_to(Fitter(task), heavy_cart))
    fitter = Fitter(task.with_robot(ignorant(task.robot)))
    assert not answers_to(fitter, heavy_cart) and not fitter.health().warning
