"""Covariance matrices at the Python boundary."""

import numpy as np
from numpy.typing import ArrayLike

from poise.core.arrays import Array, checked
from poise.core.errors import InputError

_ROUNDING = 1e-9


def checked_covariance(name: str, value: ArrayLike, size: int) -> Array:
    """Return a copy of `value`, which must be symmetric and positive semidefinite."""
    matrix = checked(name, value, (size, size))
    slack = _ROUNDING * np.abs(matrix).max(initial=0.0)
    if (np.abs(matrix - matrix.T) > slack).any() or (np.linalg.eigvalsh(matrix) < -slack).any():
        raise InputError(f"{name} must be a covariance: symmetric, with no negative eigenvalue.")
    return matrix.copy()


def root(covariance: Array) -> Array:
    """Return U with Uᵀ·U = `covariance`, even where something is known exactly."""
    try:
        return np.asarray(np.linalg.cholesky(covariance).T, dtype=np.float64)
    except np.linalg.LinAlgError:
        variances, axes = np.linalg.eigh(covariance)
        return (axes * np.sqrt(np.maximum(variances, 0.0))).T
