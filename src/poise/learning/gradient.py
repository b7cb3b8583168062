"""REINFORCE's estimate of a payoff's gradient: Σₜ ∇ log π(uₜ|xₜ) × (what followed − a baseline)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr
from scipy.special import softmax

from poise.core.arrays import Array
from poise.core.laws import Network
from poise.learning.direct import layers_in, sizes_of, unit_of
from poise.model.robot import Robot
from poise.policies.actor import NetworkActor

# The baseline's regression is damped by this share of its data.
_RIDGE = 1e-2
_FOLDS, _ITERATIONS = 10, 30


def scores(
    network: Network, robot: Robot, frame: str, xs: Array, goals: Array, us: Array
) -> LinearOperator:
    """Return the matrix with ∇ log π(u|x) in each row, over the parameters of `direct.moved`.

    `us` are as they were sampled, before any clipping. A layer's part of a row is an outer
    product, so only its two factors are stored.
    """
    actor = NetworkActor(network, robot, frame, rows=len(xs))
    outputs, support = actor.evaluate(xs, goals)
    if len(levels := network.levels):
        logits = np.hstack([np.zeros_like(us), outputs]).reshape(len(us), *levels.shape)
        taken = np.abs((us - support)[:, None] - levels).argmin(axis=1)
        chosen = taken[:, None] == np.arange(len(levels))[:, None]
        slope = (chosen - softmax(logits, axis=1))[:, 1:].reshape(outputs.shape)
    else:
        slope = np.linalg.solve(network.noise @ network.noise.T, (us - support - outputs).T).T
    units, spans = actor.layers.units, [slice(*ends) for ends in pairwise(actor.layers.edges)]
    factors, back = [(units, slope @ unit_of(network))], slope @ network.weights[-1].T
    for k in reversed(range(len(spans) - 1)):
        inner = back[:, spans[k + 1]] * (1 - units[:, spans[k + 1]] ** 2)
        back[:, spans[k]] += inner @ network.weights[k].T
        factors.insert(0, (units[:, spans[k]], inner))
    factors = [(np.column_stack([a, np.ones(len(a))]), b) for a, b in factors]

    def along(step: Array) -> Array:
        layers = zip(factors, layers_in(network, step), strict=True)
        return np.sum([(a @ layer * b).sum(axis=1) for (a, b), layer in layers], axis=0)

    def weighted(weights: Array) -> Array:
        return np.concatenate([(a.T @ (weights.reshape(-1, 1) * b)).ravel() for a, b in factors])

    shape = len(xs), sum(sizes_of(network))
    return LinearOperator(shape, matvec=along, rmatvec=weighted, dtype=np.float64)


def payoffs(rewards: Sequence[Array]) -> Array:
    """Return the plain estimator's weight for each step of each trial: the whole trial's payoff."""
    return np.concatenate([np.full(len(each), each.sum()) for each in rewards])


def advantages(rewards: Sequence[Array], errors: Sequence[Array], discount: float) -> Array:
    """Return for each step of each trial the reward to go, less what others got from there.

    The baseline is quadratic in the step's `errors` and its time. It is fitted to other trials
    than the one that it serves, so it adds no bias.
    """
    targets = np.concatenate([_to_go(each, discount) for each in rewards])
    times = np.concatenate([np.arange(len(each)) for each in rewards])
    folds = np.concatenate([np.full(len(each), i % _FOLDS) for i, each in enumerate(rewards)])
    linear = np.column_stack([np.vstack(errors), times / (times.max() + 1), np.ones(len(times))])
    first, second = np.triu_indices(linear.shape[1])
    features = linear[:, first] * linear[:, second]
    features /= np.sqrt(np.mean(features**2, axis=0)) + 1e-12
    gram, moment, result = features.T @ features, features.T @ targets, targets.copy()
    gram += np.diag(np.r_[np.full(len(gram) - 1, _RIDGE * len(times)), 1e-9])
    for fold in np.unique(folds):
        own = features[rows := folds == fold]
        result[rows] -= own @ np.linalg.solve(gram - own.T @ own, moment - own.T @ targets[rows])
    return result


def natural(rows: LinearOperator, weights: Array, damping: float) -> tuple[Array, float]:
    """Return the gradient `rows`ᵀ·`weights` in the policy's own metric, and that step's divergence.

    With Fisher's matrix as the mean of the rows' outer products, it is a least-squares solution.
    Raising `damping` turns it towards the gradient itself.
    """
    # The last parameter is an output's bias, whose information falls as choices become certain.
    damping *= float(np.mean((rows @ np.eye(1, rows.shape[1])[0, ::-1]) ** 2))
    step = lsqr(rows, weights, np.sqrt(damping * len(weights)), iter_lim=_ITERATIONS)[0]
    return step, float(np.mean((rows @ step) ** 2) / 2)


def _to_go(rewards: Array, discount: float) -> Array:
    result = rewards.copy()
    for t in reversed(range(len(result) - 1)):
        result[t] += discount * result[t + 1]
    return result
