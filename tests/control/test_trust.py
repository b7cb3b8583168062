"""The KL-bounded step, against LQR and against sampled trajectories."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import poise
from poise.control.trust import LinearGaussian, LocalProblem, improve

STEPS, NX, M = 12, 3, 2


def problem_and_controller(seed):
    random = np.random.default_rng(seed)
    dynamics = 0.3 * random.standard_normal((STEPS, NX, NX + 1 + M)) + np.eye(NX, NX + 1 + M)
    roots = random.standard_normal((STEPS + 1, NX + 1 + M, NX + 1 + M))
    costs = roots @ roots.swapaxes(1, 2) + 0.1 * np.eye(NX + 1 + M)
    mean = np.r_[random.standard_normal(NX), 1.0]
    start = np.outer(mean, mean) + np.diag([0.04] * NX + [0.0])
    noise = np.tile(0.01 * np.eye(NX), (STEPS, 1, 1))
    problem = LocalProblem(dynamics, noise, costs[:-1], costs[-1, : NX + 1, : NX + 1], start)
    spread = np.tile([[0.5, 0.1], [0.1, 0.3]], (STEPS, 1, 1))
    return problem, LinearGaussian(0.1 * random.standard_normal((STEPS, M, NX + 1)), spread)


def sampled(problem, new, old, count=40_000):
    """Return the mean cost of `new`, and its mean log ratio of densities to `old`."""
    random, cost, ratio = np.random.default_rng(0), 0.0, 0.0
    x = problem.start[:NX, NX] + 0.2 * random.standard_normal((count, NX))
    for t in range(STEPS):
        x1 = np.column_stack([x, np.ones(count)])
        u = x1 @ new.gains[t].T + random.multivariate_normal(np.zeros(M), new.covariances[t], count)
        for sign, law in ((1, new), (-1, old)):
            density = multivariate_normal(cov=law.covariances[t])
            ratio += sign * density.logpdf(u - x1 @ law.gains[t].T).mean()
        z = np.hstack([x1, u])
        cost += np.mean(np.sum(z @ problem.costs[t] * z, axis=1)) / 2
        x = z @ problem.dynamics[t].T + 0.1 * random.standard_normal((count, NX))
    x1 = np.column_stack([x, np.ones(count)])
    return cost + np.mean(np.sum(x1 @ problem.final * x1, axis=1)) / 2, ratio


@pytest.mark.parametrize("keep_noise", [False, True])
@pytest.mark.parametrize(("seed", "bound"), [(0, 0.2), (1, 1.0), (2, 2.0)])
def test_a_step_s_divergence_is_within_a_tenth_of_its_bound(seed, bound, keep_noise):
    problem, old = problem_and_controller(seed)
    step = improve(problem, old, bound * STEPS, keep_noise=keep_noise)
    cost, divergence = sampled(problem, step.controller, old)
    # The samples' own error is about 1%.
    assert step.divergence == pytest.approx(divergence, rel=0.03)
    assert step.divergence == pytest.approx(bound * STEPS, rel=0.1)
    assert step.cost == pytest.approx(cost, rel=0.03) and step.cost < step.old_cost
    assert step.old_cost == pytest.approx(sampled(problem, old, old)[0], rel=0.03)
    assert np.array_equal(step.controller.covariances, old.covariances) == keep_noise


def test_repeated_steps_reach_lqr_and_each_keeps_its_bound():
    problem, controller = problem_and_controller(3)
    for _ in range(25):
        step = improve(problem, controller, 2.0 * STEPS)
        assert step.divergence == pytest.approx(2.0 * STEPS, rel=0.1)
        controller = step.controller
        if np.abs(controller.covariances).max() < 1e-7:
            break
    (A, f, B), L, x, u = (
        np.split(problem.dynamics, [NX, NX + 1], 2),
        problem.costs,
        slice(NX),
        slice(NX + 1, None),
    )
    linear = {"N": L[:, x, u], "q": L[:, x, NX], "r": L[:, u, NX], "f": f[..., 0]}
    ends = {"final": problem.final[x, x], "final_q": problem.final[x, NX]}
    best = poise.finite_horizon_lqr(A, B, L[:, x, x], L[:, u, u], STEPS, **linear, **ends)
    np.testing.assert_allclose(controller.gains[..., :NX], best.gains, atol=1e-4)
    np.testing.assert_allclose(controller.gains[..., NX], best.offsets, atol=1e-4)


def test_a_cost_without_a_minimum_still_gives_a_bounded_step():
    problem, old = problem_and_controller(4)
    problem.costs[:, NX + 1 :, NX + 1 :] -= 30 * np.eye(M)
    step = improve(problem, old, STEPS)
    assert step.divergence == pytest.approx(STEPS, rel=0.1)
    assert (np.linalg.eigvalsh(step.controller.covariances) > 0).all()


def test_dynamics_that_are_not_finite_are_refused():
    problem, old = problem_and_controller(5)
    problem.dynamics[3, 0, 0] = np.nan
    with pytest.raises(poise.InputError, match="not finite"):
        improve(problem, old, STEPS)
