"""Reads and writes the fields of a ROS 2 message. A malformed one raises `InputError`."""

import math
from array import array
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError, unknown_name
from poise.core.stamps import NANOSECONDS, to_nanoseconds, to_seconds


def set_time(time: Any, stamp: float) -> None:
    time.sec, time.nanosec = divmod(to_nanoseconds(stamp), NANOSECONDS)


def seconds(time: Any) -> float:
    """Return a Time or a Duration in seconds."""
    return to_seconds(time.sec * NANOSECONDS + time.nanosec)


def fill(ros: Any, **fields: Array) -> None:
    # rclpy copies an `array` as one block, and anything else number by number.
    for field, values in fields.items():
        setattr(ros, field, array("d", np.asarray(values, np.float64).tobytes()))


def table(ros: Any, field: str, *shape: int) -> Array:
    values: Sequence[float] = getattr(ros, field)
    if len(values) != math.prod(shape):
        raise InputError(
            f"{field} holds {len(values)} numbers, but the message's names and sizes call for "
            f"{math.prod(shape)}."
        )
    return np.array(values, np.float64).reshape(shape)


def joined(ros: Any, first: str, second: str, *shape: int) -> Array:
    return np.concatenate((table(ros, first, *shape), table(ros, second, *shape)), axis=-1)


def choice(ros: Any, field: str, choices: Any) -> Any:
    """Return the field's value, if it is one of the `Literal` type `choices`."""
    value = getattr(ros, field)
    if value not in get_args(choices):
        raise InputError(unknown_name(field, value, get_args(choices)))
    return value
