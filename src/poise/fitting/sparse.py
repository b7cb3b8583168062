"""Bayesian linear regression that finds the few terms that matter, from differenced readings.

Each weight has a prior variance γ of its own, which is set to maximise the evidence (Tipping's
sparse Bayesian learning). A penalty log(1 + γ/γ₀) on top lets the plainer of two terms win where
the data cannot tell them apart.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, cholesky_banded, solve_banded

from poise.core.arrays import Array

_PENALTY = 2.0
_ROUNDS, _STEPS = 3, 12
# A term whose prior has shrunk to this share of its first is dropped.
_NEGLIGIBLE = 1e-7
# The model errors that are tried, as multiples of the typical residual.
_ERRORS = np.geomspace(0.03, 2.0, 9)
_OUTLIER = 3.0
# Without noise, rounding would outweigh the prior on terms that the data cannot tell apart.
_RIDGE = 1e-11


class Posterior(NamedTuple):
    weights: Array
    kept: NDArray[np.intp]
    """The indices of the terms whose weight is not zero."""
    covariance: Array
    """Of the kept weights."""
    error: float
    """The deviation of a row's target that neither the terms nor the sensors' noise explain."""


def regress(rows: Array, targets: Array, noise: Array, prior: Array) -> Posterior:
    """Return the weights for which `rows` @ weights ≈ `targets`.

    `noise[d, k]` is the covariance of the sensors' noise in targets k and k + d: differences of
    readings share it. `prior` is each weight's expected size.
    """
    rows, weights = rows * prior, np.zeros(len(prior))
    # The first fit takes a tenth of the motion for error. Later ones know better.
    residuals = 0.1 * targets
    for _ in range(_ROUNDS):
        root, error = _noise_root(residuals, noise)
        white = solve_banded((len(noise) - 1, 0), root, np.column_stack([rows, targets]))
        moments = white[:, :-1].T @ white
        weights, kept, covariance = _most_evident(moments[:, :-1], moments[:, -1])
        # What the fit leaves of its own data flatters it, by the share of the freedom that it used.
        used = np.trace(covariance @ moments[np.ix_(kept, kept)])
        residuals = (targets - rows @ weights) / np.sqrt(max(1 - used / len(rows), 0.1))
    return Posterior(weights * prior, kept, covariance * np.outer(prior[kept], prior[kept]), error)


def _noise_root(residuals: Array, noise: Array) -> tuple[Array, float]:
    """Return the banded Cholesky factor of the likeliest covariance, and its model error."""
    typical = 1.5 * float(np.median(np.abs(residuals))) + 1e-12
    # A knock, such as on an end stop, is no part of the dynamics.
    wild = np.where(np.abs(residuals) > _OUTLIER * typical, residuals**2 / _OUTLIER, 0.0)
    tried = []
    for error in typical * _ERRORS:
        band = noise.copy()
        band[0] += error**2 + wild
        root = cholesky_banded(band, lower=True)
        white = solve_banded((len(noise) - 1, 0), root, residuals)
        tried.append((white @ white / 2 + np.log(root[0]).sum(), float(error), root))
    _, error, root = min(tried, key=lambda each: each[0])
    return root, error


def _most_evident(gram: Array, right: Array) -> tuple[Array, NDArray[np.intp], Array]:
    """Return the weights, those kept and their covariance, for unit noise and γ₀ = 1."""
    kept, variance = np.arange(len(right)), np.ones(len(right))
    gram = gram + _RIDGE * np.diag(np.diag(gram))
    for step in range(_STEPS + 1):
        scale = np.sqrt(variance)
        precision = gram[np.ix_(kept, kept)] * np.outer(scale, scale) + np.eye(len(kept))
        inverse = cho_solve(cho_factor(precision, check_finite=False), np.eye(len(kept)))
        mean = scale * (inverse @ (scale * right[kept]))
        if step < _STEPS:
            determined = 1 - np.diag(inverse)
            variance = mean**2 / (determined + _PENALTY * variance / (1 + variance) + 1e-300)
            alive = variance >= min(_NEGLIGIBLE, variance.max())
            kept, variance = kept[alive], np.maximum(variance[alive], _NEGLIGIBLE)
    weights = np.zeros(len(right))
    weights[kept] = mean
    return weights, kept, inverse * np.outer(scale, scale)
