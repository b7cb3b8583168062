"""Gaussian clusters of rows, by k-means and expectation-maximisation.

Nearly every row belongs to one cluster alone, so each cluster's moments are taken over its own
rows. That makes a fit many times quicker than a general one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from poise.core.arrays import Array

RIDGE = 1e-8
_MOST_MOVES = 10
# A row's share in a cluster counts as none below e to this power.
_NEGLIGIBLE = -30.0


class Clusters(NamedTuple):
    weights: Array
    means: Array
    covariances: Array
    whitening: Array
    """For each cluster, the matrix that makes [row, 1] standard normal."""

    def shares(self, rows: Array) -> Array:
        """Return the probability that each row is from each cluster, (clusters, rows)."""
        padded, logs = np.column_stack([rows, np.ones(len(rows))]), []
        for matrix in self.whitening:
            white = padded @ matrix
            logs.append(np.einsum("ij,ij->i", white, white))
        volumes = np.log(np.diagonal(self.whitening, axis1=1, axis2=2)).sum(axis=1)
        densities = (np.log(self.weights) + volumes)[:, None] - np.array(logs) / 2
        densities -= densities.max(axis=0)
        shares = np.exp(densities, where=densities > _NEGLIGIBLE, out=np.zeros_like(densities))
        return shares / shares.sum(axis=0)


def fit_clusters(rows: Array, shares: Array, rounds: int) -> Clusters:
    """Return the clusters after `rounds` of expectation-maximisation from these `shares`."""
    clusters = _moments(rows, shares)
    for _ in range(rounds):
        clusters = _moments(rows, clusters.shares(rows))
    return clusters


def k_means(rows: Array, count: int, seed: int) -> Array:
    """Return shares of 0 or 1, (count, rows). The rows' entries should be of one scale."""
    centres, last = _spread_out(rows, count, np.random.default_rng(seed)), None
    for _ in range(_MOST_MOVES):
        labels = (rows @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        shares = (labels == np.arange(count)[:, None]).astype(np.float64)
        if last is not None and (labels == last).all():
            break
        centres, last = shares @ rows / np.maximum(shares.sum(axis=1), 1)[:, None], labels
    return shares


def _spread_out(rows: Array, count: int, random: np.random.Generator) -> Array:
    """Return rows that are far apart, by greedy k-means++ (Arthur and Vassilvitskii)."""
    squares = np.einsum("ij,ij->i", rows, rows)

    def distances(picks: NDArray[np.int64]) -> Array:
        return np.maximum(squares[picks, None] - 2 * rows[picks] @ rows.T + squares, 0.0)

    first = random.integers(len(rows), size=1)
    chosen, nearest = [first[0]], distances(first)[0]
    for _ in range(count - 1):
        totals = nearest.cumsum()
        picks = totals.searchsorted(totals[-1] * random.random(2 + int(math.log(count))))
        tried = np.minimum(nearest, distances(picks))
        best = tried.sum(axis=1).argmin()
        chosen.append(picks[best])
        nearest = tried[best]
    return rows[chosen]


def _moments(rows: Array, shares: Array) -> Clusters:
    # The offset leaves an empty cluster finite, and of no weight.
    counts = shares.sum(axis=1) + 1e-15
    means, covariances = shares @ rows / counts[:, None], []
    for share, mean, count in zip(shares, means, counts, strict=True):
        (own,) = (share > 0).nonzero()
        apart = (rows[own] - mean) * np.sqrt(share[own, None] / count)
        covariances.append(apart.T @ apart)
    regular = np.array(covariances) + RIDGE * np.eye(rows.shape[1])
    inverse = np.linalg.inv(np.linalg.cholesky(regular)).swapaxes(1, 2)
    whitening = np.concatenate([inverse, -means[:, None] @ inverse], axis=1)
    return Clusters(counts / counts.sum(), means, regular, whitening)
