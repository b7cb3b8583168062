"""Least squares over bodies that could exist.

A body has 13 numbers, in the order of `NUMBERS`. It could exist if its pseudo-inertia, the second
moments of its mass in homogeneous coordinates, is positive semi-definite (Wensing, Kim and Slotine,
2018), and its joint's armature, damping and friction are not negative. The three lie on the
diagonal after the pseudo-inertia, so one 7×7 matrix S, linear in the numbers, holds both.
"""

import numpy as np

from poise.core.arrays import Array
from poise.model.inertials import ENTRIES

NUMBERS = (
    "mass",
    *(f"centre {axis}" for axis in "xyz"),
    *(f"i{axes}" for axes in ("xx", "yy", "zz", "xy", "xz", "yz")),
    "armature",
    "damping",
    "friction",
)


def _basis() -> Array:
    basis = np.zeros((13, 7, 7))
    basis[[0, 10, 11, 12], [3, 4, 5, 6], [3, 4, 5, 6]] = 1
    basis[[1, 2, 3], [0, 1, 2], 3] = basis[[1, 2, 3], 3, [0, 1, 2]] = 1
    for k, (i, j) in enumerate(zip(*ENTRIES, strict=True), start=4):
        basis[k, i, j] = basis[k, j, i] = -1
        basis[k, :3, :3] += (i == j) * np.eye(3) / 2
    return basis


_BASIS = _basis()
_FLAT = _BASIS.reshape(13, 49)
_INVERSE = np.linalg.pinv(_FLAT)


def matrices(numbers: Array) -> Array:
    """Return S for numbers of shape (..., 13)."""
    return (numbers @ _FLAT).reshape(*numbers.shape[:-1], 7, 7)


def numbers_of(matrix: Array) -> Array:
    """Return the numbers that `matrices` turns into `matrix`."""
    return matrix.reshape(*matrix.shape[:-2], 49) @ _INVERSE


def is_possible(numbers: Array) -> bool:
    """Return whether every body could exist, to rounding error."""
    values = np.linalg.eigvalsh(matrices(numbers)[..., :4, :4])
    return bool((values[..., 0] >= -1e-13 * values[..., -1]).all() and numbers[..., 10:].min() >= 0)


def nearest_possible(
    information: Array, pull: Array, centre: Array, spread: Array, inside: Array
) -> Array:
    """Return the x that minimises ½·xᵀ·information·x − pullᵀ·x, with every body possible.

    Body b has the numbers centre[b] + spread[b]·x[13b : 13b + 13], and later entries of x are free.
    `inside` is strictly possible. This is a primal-dual interior-point method, with duals Z.
    """
    bodies, size = len(centre), centre.size
    basis = matrices(spread.transpose(0, 2, 1))
    flat, own = basis.reshape(bodies, 13, 49), np.arange(size).reshape(bodies, 13)
    x = np.zeros(len(pull))
    x[:size] = np.linalg.solve(spread, (inside - centre)[..., None]).ravel()
    s = matrices(inside)
    away = x - np.linalg.solve(information, pull)
    z = np.linalg.inv(s) * (1 + away @ information @ away / (7 * bodies))
    length = 0.0
    for _ in range(100):
        gap = np.sum(s * z) / (7 * bodies)
        if gap < 1e-6:
            break
        try:
            roots = np.linalg.inv(np.linalg.cholesky(np.concatenate([s, z])))
        except np.linalg.LinAlgError:
            break  # It is as near to the boundary as rounding lets it come.
        inverse = roots[:bodies].transpose(0, 2, 1) @ roots[:bodies]
        target = gap * max(0.02, 0.5 * (1 - length)) * inverse
        curvature = (z[:, None] @ basis @ inverse[:, None]).reshape(bodies, 13, 49)
        matrix, right = information.copy(), pull - information @ x
        matrix[own[:, :, None], own[:, None]] += flat @ curvature.transpose(0, 2, 1)
        right[:size] += (flat @ target.reshape(bodies, 49, 1)).ravel()
        dx = np.linalg.solve(matrix, right)
        ds = (dx[:size].reshape(bodies, 1, 13) @ flat).reshape(bodies, 7, 7)
        dz = target - z - z @ ds @ inverse
        dz = (dz + dz.transpose(0, 2, 1)) / 2
        shrink = -np.linalg.eigvalsh(roots @ np.concatenate([ds, dz]) @ roots.transpose(0, 2, 1))
        length = 0.95 / max(shrink.max(), 0.95)
        x, s, z = x + length * dx, s + length * ds, z + length * dz
    return x
