"""`gps-importance`, part by part. Success rates over many seeds are in benchmarks/."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm, solve_discrete_are
from typer.testing import CliRunner

import poise
from poise.cli.main import app
from poise.core.errors import InputError
from poise.core.laws import Network, Schedule
from poise.learning.adaptive import Adapter
from poise.learning.guides import first_guides
from poise.learning.importance import Estimator, Samples
from poise.learning.learner import Options
from poise.learning.methods import learner_for, rounds
from poise.learning.objective import Objective
from poise.learning.pool import Draw, Pool
from poise.learning.state import from_bytes, to_bytes
from poise.logs.reading import read_logs
from poise.logs.writing import write_log
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup

TASK = poise.load_task("cartpole_swingup")
UPRIGHT = np.array([0, np.pi, 0, 0])


def linear(gain, offset, noise):
    numbers = (np.array(gain, float)[:, None],), (np.array([offset], float),), np.array([[noise]])
    return Network("errors", np.zeros(4), np.ones(4), *numbers, np.zeros((0, 1)), supported=False)


def test_the_estimate_is_the_closed_form_cost_of_a_linear_gaussian_policy():
    # x' = 0.9·x + u at the cost x² + u², from x = 1. Neither sampler is the policy.
    steps, count, random, pool = 4, 20_000, np.random.default_rng(0), Pool(np.zeros(2))
    column = np.ones((steps, 1, 1))
    timed = Schedule(
        np.zeros((steps, 4)), 0.2 * column[:, 0], column * [-0.8, 0, 0, 0], 0.5 * column
    )
    for law, (k, b, s) in (
        (timed, (-0.8, 0.2, 0.5)),
        (linear([-0.2, 0, 0, 0], 0, 0.4), (-0.2, 0, 0.4)),
    ):
        xs, us, x = np.zeros((count, steps, 4)), np.zeros((count, steps, 1)), np.ones(count)
        for t in range(steps):
            xs[:, t, 0], us[:, t, 0] = x, k * x + b + s * random.standard_normal(count)
            x = 0.9 * x + us[:, t, 0]
        costs = xs[..., 0] ** 2 + us[..., 0] ** 2
        pool.add(TASK, law, list(map(Draw, xs, us, np.ones_like(costs), costs)))
    (k, b, s), mean, variance, expected = (-0.5, -0.1, 0.3), 1.0, 0.0, 0.0
    for _ in range(steps):
        expected += mean**2 + variance + (k * mean + b) ** 2 + k**2 * variance + s**2
        mean, variance = (0.9 + k) * mean + b, (0.9 + k) ** 2 * variance + s**2
    policy = linear([k, 0, 0, 0], b, s)
    samples = pool.samples(TASK, policy)
    weighed = Estimator(policy, samples).weighed()
    # About three standard errors. The samples' own mean is far outside that.
    assert weighed.cost == pytest.approx(expected, rel=0.01)
    assert samples.costs.sum(axis=1).mean() > 1.5 * expected
    assert np.exp(weighed.weights).mean() == pytest.approx(1, abs=0.03)
    assert 0.1 * count < weighed.size < count


def random_problem():
    """Return a network with two efforts, and samples whose weights underflow as plain numbers."""
    random = np.random.default_rng(1)
    weights = random.normal(size=(3, 4)), 0.1 * random.normal(size=(7, 2))
    numbers = weights, (random.normal(size=4), np.zeros(2)), np.array([[1.0, 0], [0.3, 0.7]])
    network = Network("errors", np.zeros(3), np.ones(3), *numbers, np.zeros((0, 2)), False)
    inputs, outputs, taken = (
        random.normal(size=(8, 5, 3)),
        random.normal(size=(8, 5, 2)),
        np.ones((8, 5)),
    )
    taken[0, 3:] = 0
    mixture = 2000 + random.normal(size=(8, 5))
    return network, Samples(inputs, outputs, taken, random.random((8, 5)), mixture)


@pytest.mark.parametrize("regulariser", [0.0, 0.01, 1.0])
def test_the_gradient_matches_finite_differences(regulariser):
    estimator, h = Estimator(*random_problem()), 1e-5
    estimator.objective(regulariser).backward()
    for parameter in estimator.model.parameters():
        entries, differences = parameter.detach().view(-1), []
        for i, entry in enumerate(entries.tolist()):
            values = []
            for moved in (entry + h, entry - h, entry):
                entries[i] = moved
                values.append(estimator.objective(regulariser).item())
            differences.append((values[0] - values[1]) / (2 * h))
        np.testing.assert_allclose(parameter.grad.view(-1), differences, rtol=1e-5, atol=1e-6)


def test_a_step_lowers_the_objective_and_stays_within_its_reach():
    network, samples = random_problem()
    before = Estimator(network, samples)
    after = Estimator(Estimator(network, samples).optimised(0.01, 10, 0.02), samples)
    assert after.objective(0.01) < before.objective(0.01)
    z = before.model.standardised(samples.inputs)
    assert 0.005 < (after.model(z) - before.model(z)).square().sum(-1).mean() / 2 <= 0.02


def test_an_adapted_guide_is_the_lqr_of_the_cost_and_the_network_s_surprise():
    dt, temperature, gain, noise = 0.05, 0.02, np.array([[5.0, 30, 5, 3]]), 1.0
    objective, robot = Objective(TASK, dt), TASK.robot
    resting = UPRIGHT, np.zeros(1), gain, np.eye(1)
    guide = Schedule(*(np.repeat(part[None], 80, axis=0) for part in resting))
    adapter = Adapter(TASK, dt, objective, UPRIGHT[:2], temperature)
    adapted, _ = adapter.adapted(linear(gain[0], 0, noise), guide)

    flow = np.eye(5, k=2) * [[1], [1], [0], [0], [0]]
    for i, z in enumerate(np.r_[UPRIGHT, 0] + 1e-6 * np.eye(5)):
        flow[2:4, i] = robot.acceleration(z[:2], z[2:4], z[4:]) / 1e-6
    A, B = np.split(expm(flow * dt)[:4], [4], axis=1)
    strategy = TASK.derived.strategy
    weight, surprise = dt * strategy.frequency / temperature, np.c_[-gain, 1] / noise
    L = np.diag(weight / np.r_[strategy.state_scale, strategy.effort_scale] ** 2)
    L += surprise.T @ surprise
    P = solve_discrete_are(A, B, L[:4, :4], L[4:, 4:], s=L[:4, 4:])
    curvature = L[4:, 4:] + B.T @ P @ B
    # The planner's integrator is of second order, and `expm` is exact.
    np.testing.assert_allclose(adapted.gains[0], -(L[4:, :4] + B.T @ P @ A) / curvature, rtol=0.04)
    np.testing.assert_allclose(adapted.noise[0] ** 2, 1 / curvature, rtol=0.04)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demos") / "swing"
    assert CliRunner().invoke(app, ["run", TASK.name, "--record", str(folder)]).exit_code == 0
    return folder


def changed(recording, path, change):
    (log,) = read_logs(recording, TASK.robot, TASK.settings.sensors)
    write_log(path, change(log), TASK.robot, TASK.settings.sensors)
    return path


def mirrored(log):
    return replace(log, positions=-log.positions, velocities=-log.velocities, efforts=-log.efforts)


def guides_from(*demos, **options):
    return first_guides(TASK, Options(demos=demos, **options), 0.05, 60, np.eye(1)).schedules


def test_each_guide_swings_the_way_of_its_demonstration(recording, tmp_path):
    path = changed(recording, tmp_path / "other.csv", mirrored)
    path.write_text(path.read_text().replace("hinge/position", "tilt"))
    (one,), (other,) = guides_from(recording), guides_from(path, columns={"hinge/position": "tilt"})
    (log,) = read_logs(recording, TASK.robot, TASK.settings.sensors)
    assert one.xs[-1, 1] == pytest.approx(log.positions[-1, 1], abs=0.1)
    np.testing.assert_allclose(other.xs, -one.xs, atol=0.05)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda log: log.part(0, 0.16), "lasts only"),
        (lambda log: log.part(0, 0.6), "does not reach the goal"),
        (lambda log: log.part(1.5, 3), "begins with 'hinge'"),
        (lambda log: replace(log, efforts=-log.efforts), "do not explain"),
        (lambda log: replace(log, efforts=0.2 * log.efforts), "do not explain"),
    ],
)
def test_a_bad_demonstration_is_refused_by_name(recording, tmp_path, change, cause):
    with pytest.raises(InputError, match=f"bad.csv: .*{cause}"):
        guides_from(recording, changed(recording, tmp_path / "bad.csv", change))


def test_another_robot_s_demonstration_is_refused_before_anything_is_written(tmp_path):
    path, out = tmp_path / "other.csv", tmp_path / "out"
    path.write_text("time,elbow/position,elbow/effort\n0,0,0\n1,1,1\n")
    with pytest.raises(InputError, match=r"other\.csv: .*slider"):
        words = f"learn {TASK.name} --method gps-importance --budget 90 --demos {path} --out {out}"
        CliRunner().invoke(app, words.split(), catch_exceptions=False)
    assert not out.exists()


def test_mirrored_demonstrations_give_a_network_that_swings_up(recording, tmp_path):
    demos = recording, changed(recording, tmp_path / "other.csv", mirrored), recording
    learner = learner_for("gps-importance", TASK.name, (), Options(demos=demos))
    assert not list(rounds(learner, 59, seed=0))
    done = []
    for each in rounds(learner, 149, seed=0):
        done.append(each)
        learner.restore(from_bytes(to_bytes(learner.state())))
    assert [each.seconds for each in done] == pytest.approx([60, 30, 30])
    counts = [re.search(r"effective sample size [\d.]+ of (\d+)", each.note)[1] for each in done]
    assert counts == ["20", "30", "40"] and any("improved" in each.note for each in done)
    task = TASK.with_policy(learner.result().policy)
    assert all(run_episode(Setup(task, seed, "policy")).verdict == "success" for seed in range(3))
