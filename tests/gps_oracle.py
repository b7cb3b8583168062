"""One iteration of guided policy search's fitting and KL-bounded update, and the same in NumPy.

The NumPy version is batched over time steps wherever no step needs another, and its mixture is
scikit-learn's. Both start from the same k-means, and try the same values of η.
"""

from typing import NamedTuple

import numpy as np
from sklearn.mixture import GaussianMixture

import poise
from poise.control.dual import search_dual
from poise.control.trust import LinearGaussian, LocalProblem, improve
from poise.core.angles import wrapped
from poise.fitting import clusters
from poise.fitting.conditioning import FLOOR, RIDGE

SAMPLES, DT, NATS = 5, 0.02, 2.0


class Job(NamedTuple):
    robot: object
    rollouts: list
    """For each condition, its samples."""
    cost: np.ndarray
    old: LinearGaussian


def job(robot, steps, conditions):
    """Return rollouts of coupled pendulums under noisy efforts, with the robot's sizes."""
    random, n, m = np.random.default_rng(0), robot.n, robot.m
    mixing, rollouts = np.eye(n, m) + 0.2 * random.normal(size=(n, m)), []
    for start in random.uniform(-0.8, 0.8, (conditions, n)):
        rollouts.append([])
        for us in random.normal(size=(SAMPLES, steps, m)):
            xs = [np.r_[start, np.zeros(n)] + random.normal(0, 0.02, 2 * n)]
            for u in us:
                q, v = xs[-1].reshape(2, n)
                v = v + DT * (3 * mixing @ u - 9 * np.sin(q) - v * np.cos(np.roll(q, 1)))
                xs.append(np.r_[q + DT * v, v] + random.normal(0, 1e-3, 2 * n))
            rollouts[-1].append(poise.Transitions(np.array(xs[:-1]), us, np.array(xs[1:]), DT))
    cost = np.diag(np.r_[np.full(n, 10.0), np.ones(n), 0, np.full(m, 0.01)])
    old = LinearGaussian(np.zeros((steps, m, 2 * n + 1)), np.tile(np.eye(m), (steps, 1, 1)))
    return Job(robot, rollouts, cost, old)


def with_poise(job):
    """Return the new controller of each condition."""
    fitter, controllers = poise.LocalFitter(job.robot, samples=SAMPLES), []
    for condition, rollouts in enumerate(job.rollouts):
        for rollout in rollouts:
            fitter.add(rollout, condition)
    for condition in range(len(job.rollouts)):
        model = fitter.fit(condition)
        steps = model.steps
        problem = problem_of(
            job, np.c_[steps.xs, steps.us, steps.changes], steps.slopes, model.noise
        )
        controllers.append(improve(problem, job.old, NATS * len(steps)).controller)
    return controllers


def with_numpy(job):
    tables = [np.stack([np.c_[r.xs, r.us, r.next_xs - r.xs] for r in rs]) for rs in job.rollouts]
    inputs, flat = 2 * job.robot.n + job.robot.m, np.vstack(np.vstack(tables))
    centre, circular = flat.mean(axis=0), np.r_[job.robot.circular, np.zeros(inputs)] > 0
    centre[circular] = np.angle(np.exp(1j * flat[:, circular]).sum(axis=0))
    scale = flat.std(axis=0)
    mixture, controllers = mixture_of(wrapped(flat - centre, circular, np.floor) / scale), []
    for table in tables:
        rows = table.swapaxes(0, 1)
        shares = mixture.predict_proba(np.vstack((rows - centre) / scale))
        weights = shares.reshape(len(rows), SAMPLES, -1).mean(axis=1)
        means = weights @ mixture.means_
        apart = (mixture.means_ - means[:, None]) * np.sqrt(weights)[..., None]
        spread = np.tensordot(weights, mixture.covariances_, 1) + apart.swapaxes(1, 2) @ apart
        prior = centre + scale * means, np.outer(scale, scale) * spread
        fit = regression(rows, inputs, *prior, rows.std(axis=(0, 1)))
        controllers.append(bounded_step(problem_of(job, *fit), job.old, NATS * len(rows)))
    return controllers


def mixture_of(rows):
    count = min(len(rows) // max(40, 4 * rows.shape[1]), 20)
    groups = [rows[share > 0] for share in clusters.k_means(rows, count, 0)]
    ridge = clusters.RIDGE * np.eye(rows.shape[1])
    precisions = np.linalg.inv([np.cov(group.T, bias=True) + ridge for group in groups])
    return GaussianMixture(
        count,
        reg_covar=clusters.RIDGE,
        max_iter=3,
        tol=0,
        weights_init=[len(group) / len(rows) for group in groups],
        means_init=[group.mean(axis=0) for group in groups],
        precisions_init=(precisions + precisions.swapaxes(1, 2)) / 2,
    ).fit(rows)


def regression(rows, inputs, prior_means, prior_covariances, scale):
    """Return each step's mean, slopes and noise, under a normal-inverse-Wishart prior."""
    count, mean = rows.shape[1], rows.mean(axis=1, keepdims=True)
    off = np.sqrt(count / (count + 1)) * (mean - prior_means[:, None])
    apart = np.concatenate([rows - mean, off], axis=1)
    sigma = (apart.swapaxes(1, 2) @ apart + prior_covariances) / (count + 1)
    entries = np.arange(rows.shape[2])
    sigma[:, entries, entries] += RIDGE * sigma[:, entries, entries] + (FLOOR * scale) ** 2
    slopes = np.linalg.solve(sigma[:, :inputs, :inputs], sigma[:, :inputs, inputs:])
    left = sigma[:, inputs:, inputs:] - sigma[:, inputs:, :inputs] @ slopes
    return mean[:, 0], slopes.swapaxes(1, 2), left


def problem_of(job, means, slopes, noise):
    steps, nx, inputs = slopes.shape
    offset = means[:, inputs:, None] - slopes @ means[:, :inputs, None]
    dynamics = np.concatenate([slopes[..., :nx] + np.eye(nx), offset, slopes[..., nx:]], axis=2)
    first, costs = np.r_[means[0, :nx], 1.0], np.tile(job.cost, (steps, 1, 1))
    return LocalProblem(
        dynamics, noise, costs, job.cost[: nx + 1, : nx + 1], np.outer(first, first)
    )


def bounded_step(problem, old, bound):
    steps, m, size = old.gains.shape
    F = np.concatenate([problem.dynamics, np.zeros((steps, 1, size + m))], axis=1)
    F[:, -1, size - 1] = 1.0
    noise = np.pad(problem.noise, ((0, 0), (0, 1), (0, 1)))
    errors = np.concatenate([-old.gains, np.tile(np.eye(m), (steps, 1, 1))], axis=2)
    precisions = np.linalg.inv(old.covariances)
    surprises, tried = errors.swapaxes(1, 2) @ precisions @ errors, []
    volume = np.linalg.slogdet(old.covariances)[1].sum()

    def divergence_at(eta):
        L, V = problem.costs / eta + surprises, problem.final / eta
        gains, covariances = map(np.empty_like, old)
        for t in reversed(range(steps)):
            Q = L[t] + F[t].T @ V @ F[t]
            covariances[t] = np.linalg.inv(Q[size:, size:])
            gains[t] = -covariances[t] @ Q[size:, :size]
            V = Q[:size, :size] + Q[:size, size:] @ gains[t]
            V = (V + V.T) / 2
        B = F[..., size:]
        closed, added = F[..., :size] + B @ gains, B @ covariances @ B.swapaxes(1, 2) + noise
        moments = [problem.start]
        for t in range(steps - 1):
            moments.append(closed[t] @ moments[-1] @ closed[t].T + added[t])
        apart = gains - old.gains
        spread = apart @ np.array(moments) @ apart.swapaxes(1, 2) + covariances
        tried.append(LinearGaussian(gains, covariances))
        shrunk = volume - np.linalg.slogdet(covariances)[1].sum()
        return (np.sum(precisions * spread) - steps * m + shrunk) / 2

    search_dual(divergence_at, bound, 1.0)
    return tried[-1]
