"""Per-step models, against NumPy, a known linear system and PyBullet."""

import sys
from dataclasses import replace

import numpy as np
import pytest

import poise
from exploring import rollout
from poise.fitting.conditioning import FLOOR, RIDGE, Prior, condition, scale_of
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

    mean = rows.mean(axis=1)
    apart, off = rows - mean[:, None], mean - means
    sigma = np.einsum("tni,tnj->tij", apart, apart) + prior
    sigma = (sigma + count / (count + 1) * off[:, :, None] * off[:, None]) / (count + 1)
    sigma += np.eye(size) * (RIDGE * sigma + FLOOR**2)
    slopes = np.linalg.solve(sigma[:, :inputs, :inputs], sigma[:, :inputs, inputs:])
    left = sigma[:, inputs:, inputs:] - sigma[:, inputs:, :inputs] @ slopes
    z, y = scale[:inputs], scale[inputs:, None]
    np.testing.assert_allclose(fit.means / scale, mean, atol=1e-12)
    np.testing.assert_allclose(fit.slopes * z / y, slopes.transpose(0, 2, 1), atol=1e-10)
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


def test_without_scikit_learn_the_error_names_the_extra(pendulum, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.mixture", None)
    with pytest.raises(poise.InputError, match=r"pip install .*\[learn\]'"):
        poise.fit_local(pendulum.robot, linear_rollouts(5))


def test_a_strong_prior_is_not_misled_by_a_robot_that_is_stuck_most_of_the_time(pendulum):
    fitter, free = poise.LocalFitter(pendulum.robot, samples=2, worth=10), STEPS // 3
    for each in linear_rollouts(20):
        each.xs[free:] = each.next_xs[free:] = each.next_xs[free - 1] * [1, 0]
        fitter.add(each)
    # Pooled with the steps in which no effort moves it, the slope would be a third of B.
    slopes = fitter.fit().steps.slopes[free + 1 :, 1, 2]
    np.testing.assert_allclose(slopes, B[1, 0], rtol=0.35)
