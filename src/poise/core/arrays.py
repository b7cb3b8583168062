"""The array type, and its check at the Python boundary."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from poise.core.errors import InputError

Array: TypeAlias = NDArray[np.float64]

Expression: TypeAlias = Any
"""A CasADi `SX` matrix, or numbers that combine with one."""

_SHORT = 32


def is_finite(array: Array) -> bool:
    """Return whether no entry is NaN or infinite, several times as fast as `all` would."""
    if array.ndim == 1 and len(array) < _SHORT and math.isfinite(sum(array.tolist())):
        return True
    return np.count_nonzero(np.isfinite(array)) == array.size


def checked(name: str, value: ArrayLike, shape: tuple[int, ...], *, finite: bool = True) -> Array:
    """Return `value` as a float array of `shape`, in which -1 stands for any length."""
    try:
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    if array.shape != shape and (
        array.ndim != len(shape)
        or any(wanted not in (-1, got) for wanted, got in zip(shape, array.shape, strict=True))
    ):
        expected = str(shape).replace("-1", "any")
        raise InputError(f"{name} must have shape {expected}, not {array.shape}.")
    if finite and not is_finite(array):
        raise InputError(f"{name} must be finite, but holds NaN or infinity.")
    return array
