"""A Gaussian process's covariance function, and its numbers by marginal likelihood.

k(a, b) = signal·exp(−½·|(a − b)/lengths|²) + linear·(a·b + 1), and each target has some `noise`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import minimize

from poise.core.arrays import Array

# For standardised data: the least, the first guess and the most of each number.
_LENGTH, _SIGNAL = (0.05, 2.0, 1e3), (1e-3, 1.0, 1e3)
_LINEAR, _NOISE = (1e-3, 0.1, 1e2), (1e-6, 0.05, 2.0)
_ITERATIONS, _TOLERANCE = 60, 1e-5


@dataclass(frozen=True)
class Covariance:
    lengths: Array
    signal: float
    linear: float
    noise: float

    def curved(self, a: Array, b: Array) -> Array:
        """Return the squared exponential between each row of `a` and each row of `b`."""
        a, b = a / self.lengths, b / self.lengths
        exponent = a @ b.T - (a**2).sum(axis=1)[:, None] / 2
        exponent -= (b**2).sum(axis=1) / 2
        # Smaller numbers mean nothing, and their products are slow.
        return self.signal * np.exp(np.maximum(exponent, -100.0, out=exponent))


def most_likely(inputs: Array, targets: Array) -> Covariance:
    """Return the covariance under which the exact process makes `targets` most likely."""
    count, size = inputs.shape
    products, diagonal = inputs @ inputs.T + 1, np.diag_indices(count)

    def unpacked(logarithms: Array) -> Covariance:
        return Covariance(np.exp(logarithms[:size]), *np.exp(logarithms[size:]))

    def surprise(logarithms: Array) -> tuple[float, Array]:
        """Return −log p(targets) up to a constant, and its gradient −½·tr((ααᵀ − K⁻¹)·∂K)."""
        k = unpacked(logarithms)
        curved = k.curved(inputs, inputs)
        matrix = curved + k.linear * products
        matrix[diagonal] += k.noise
        root = cholesky(matrix, lower=True, check_finite=False)
        alpha = cho_solve((root, True), targets, check_finite=False)
        half = lapack.dpotri(root, lower=True)[0]
        pull = np.outer(alpha, alpha) - half - half.T
        pull[diagonal] += half[diagonal]
        weighted, y = pull * curved, inputs / k.lengths
        totals = weighted.sum(axis=1)
        lengths = 2 * (totals @ y**2 - (y * (weighted @ y)).sum(axis=0))
        others = totals.sum(), k.linear * np.vdot(pull, products), k.noise * np.trace(pull)
        value = targets @ alpha / 2 + np.log(root[diagonal]).sum()
        return value, -np.r_[lengths, others] / 2

    least, first, most = np.log([*[_LENGTH] * size, _SIGNAL, _LINEAR, _NOISE]).T
    options = {"maxiter": _ITERATIONS, "ftol": _TOLERANCE}
    bounds = np.c_[least, most]
    return unpacked(minimize(surprise, first, jac=True, bounds=bounds, options=options).x)
