"""Per-step models, against NumPy, a known linear system and PyBullet."""

from dataclasses import replace

import numpy as np
import pytest

import gps_oracle
import poise
from exploring import rollout
from poise.fitting.clusters import k_means
from poise.fitting.conditioning import Prior, condition, scale_of
from poise.fitting.local import LocalModel
from poise.fitting.model import FittedModel

DT, STEPS = 0.05, 30
A, B, C = np.array([[0.98, 0.05], [-0.3, 0.9]]), np.array([[0.01], [0.2]]), np.array([0.01, -0.05])
COST = "cost=[{term: state, weight: 10, velocity: 0.1}, {term: effort, weight: 0.5}]"


@pytest.fixture(scope="module")
def pendulum():
    return poise.load_task("pendulum_swingup")


def linear_rollouts(count, turns=0):
    random, rollouts = np.random.default_rng(0), []
    for _ in range(count):
        xs, us = [random.normal(0, 0.2, 2)], random.normal(0, 1, (STEPS, 1))
        for u in us:
            xs.append(A @ xs[-1] + B @ u + C)
        xs = np.array(xs)
        xs[:, 0] += 2 * np.pi * random.integers(-turns, turns + 1, STEPS + 1)
        rollouts.append(poise.Transitions(xs[:-1], us, xs[1:], DT))
    return rollouts


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (14, 7), (21, 14)])
def test_the_compiled_regression_is_numpy_s_at_wildly_different_scales(inputs, outputs):
    random, size, count = np.random.default_rng(0), inputs + outputs, 5
    scale = 10.0 ** random.uniform(-6, 6, size)
    rows, means = random.normal(size=(9, count, size)), random.normal(size=(9, size))
    root = random.normal(size=(9, size, 2 * size))
    prior = root @ root.transpose(0, 2, 1) / size
    scaled = Prior(means * scale, prior * np.outer(scale, scale))
    fit = condition(rows * scale, inputs, scaled, scale)

    mean, slopes, left = gps_oracle.regression(rows, inputs, means, prior, 1.0)
    z, y = scale[:inputs], scale[inputs:, None]
    np.testing.assert_allclose(fit.means / scale, mean, atol=1e-12)
    np.testing.assert_allclose(fit.slopes * z / y, slopes, atol=1e-10)
    np.testing.assert_allclose(fit.covariances / y / y.T, left, atol=1e-10)


@pytest.mark.parametrize("turns", [0, 2])
def test_it_recovers_a_linear_system_however_its_angle_wraps(pendulum, turns):
    model = poise.fit_local(pendulum.robot, linear_rollouts(5, turns))
    mean, jacobian, covariance = model.predict(np.zeros((STEPS, 2)), np.zeros((STEPS, 1)))
    np.testing.assert_allclose(jacobian, np.tile(np.c_[A, B], (STEPS, 1, 1)), atol=1e-5)
    np.testing.assert_allclose(mean, np.tile(C, (STEPS, 1)), atol=1e-5)
    assert 0 < np.linalg.eigvalsh(covariance).min() <= covariance.max() < 1e-6


def test_an_effort_that_never_changes_gets_no_slope(pendulum):
    rollouts = [replace(r, us=np.full((STEPS, 1), 0.1)) for r in linear_rollouts(5)]
    model = poise.fit_local(pendulum.robot, rollouts)
    assert np.abs(model.steps.slopes[..., 2]).max() < 1e-6


def test_ilqr_on_it_gives_lqr():
    task = poise.load_task("pendulum_swingup", [COST, "goal.position.hinge=0"])
    model, x0 = poise.fit_local(task.robot, linear_rollouts(5, 2)), np.array([0.3, -0.2])
    plan = poise.ILQR(task.with_robot(model.robot)).solve(x0 + np.array([4 * np.pi, 0]))

    F, Q = np.block([[A, C[:, None]], [0, 0, 1]]), np.diag([10.0, 1, 0])
    G, P, gains = np.r_[B, [[0]]], Q, []
    for _ in range(STEPS):
        gains.insert(0, -np.linalg.solve(0.5 * DT + G.T @ P @ G, G.T @ P @ F))
        P = DT * Q + F.T @ P @ (F + G @ gains[0])
    assert (plan.status, plan.dt) == ("converged", DT)
    assert plan.cost == pytest.approx(np.r_[x0, 1] @ P @ np.r_[x0, 1] / 2, rel=1e-4)
    np.testing.assert_allclose(plan.gains, np.array(gains)[..., :2], atol=1e-3)


class Written(FittedModel):
    def doubt(self, xs, us):
        return np.zeros((len(xs), self.robot.n, self.robot.n))


def test_with_a_prior_five_rollouts_of_the_cart_pole_suffice():
    task = poise.load_task("cartpole_swingup")

    def run(seed):
        random = np.random.default_rng(seed)
        return rollout(
            task, lambda t, x: random.normal([4 * np.cos(3 * t) - 5 * x[0] - 4 * x[2]]), 2, seed
        )

    def miss_of(model):
        return np.sqrt(np.mean([(model.predict(r.xs, r.us).mean - r.next_xs) ** 2 for r in unseen]))

    seen, unseen = [run(seed) for seed in range(5)], [run(seed) for seed in range(5, 9)]
    rows = np.stack([np.c_[r.xs, r.us, r.next_xs - r.xs] for r in seen], axis=1)
    nothing = Prior(rows.mean(axis=1), np.zeros((len(rows), 9, 9)))
    bare = LocalModel(task.robot, DT, condition(rows, 5, nothing, scale_of(rows)), 5)
    written = Written(task.robot, DT, 2e-4 * np.eye(4))
    mixed, guided = (poise.fit_local(task.robot, seen, prior) for prior in (None, written))
    # The true model misses by the sensors' noise.
    assert max(miss_of(mixed), miss_of(guided)) < 2 * miss_of(written) < miss_of(bare) / 2
    # With the default cost too, which ends with the regulator of the robot as it is written.
    assert poise.ILQR(task.with_robot(mixed.robot)).solve(seen[0].xs[0]).status == "converged"


def test_each_start_has_its_own_newest_rollouts(pendulum):
    fitter, rollouts = poise.LocalFitter(pendulum.robot, samples=2), linear_rollouts(5)
    for each, start in zip(rollouts, "aabab", strict=True):
        fitter.add(each, start)
    np.testing.assert_allclose(fitter.fit("a").steps.us, (rollouts[1].us + rollouts[3].us) / 2)
    with pytest.raises(poise.InputError, match="no rollout from the start 'c'"):
        fitter.fit("c")
    with pytest.raises(poise.InputError, match=r"29 steps, and the others .* have 30"):
        fitter.add(rollouts[0][1:], "a")
    with pytest.raises(poise.InputError, match=r"steps of 0\.1 s"):
        fitter.add(replace(rollouts[0], dt=0.1), "c")


def test_a_receding_horizon_refuses_it(pendulum):
    model = poise.fit_local(pendulum.robot, linear_rollouts(5))
    with pytest.raises(poise.InputError, match="receding horizon cannot use it"):
        poise.Controller(pendulum.with_robot(model.robot))


def test_rows_that_are_all_alike_give_a_prior(pendulum):
    still = poise.Transitions(np.ones((STEPS, 2)), np.ones((STEPS, 1)), np.ones((STEPS, 2)), DT)
    assert not poise.fit_local(pendulum.robot, [still] * 5).steps.slopes.any()


def test_k_means_finds_separate_groups():
    random = np.random.default_rng(0)
    groups = random.integers(6, size=300)
    shares = k_means(10 * np.eye(6)[groups] + random.normal(size=(300, 6)), 6, seed=0)
    np.testing.assert_array_equal(shares.T @ shares, groups[:, None] == groups)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_whole_iteration_agrees_with_numpy_and_scikit_learn():
    robot = poise.load_task("cartpole_swingup").robot
    job = gps_oracle.job(robot, steps=20, conditions=3)
    for ours, theirs in zip(gps_oracle.with_poise(job), gps_oracle.with_numpy(job), strict=True):
        np.testing.assert_allclose(ours.gains, theirs.gains, atol=1e-6)
        np.testing.assert_allclose(ours.covariances, theirs.covariances, atol=1e-6)
