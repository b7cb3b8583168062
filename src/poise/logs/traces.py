"""What every format of log is read into: each quantity of each joint, in the order of the file."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from poise.core.arrays import Array
from poise.core.errors import InputError

Quantity: TypeAlias = Literal["position", "velocity", "effort"]
QUANTITIES: tuple[Quantity, ...] = ("position", "velocity", "effort")

MOST_ROWS = 20_000_000
"""Rows of a CSV file, or messages of the robot in a bag: over five hours at 1 kHz."""
MOST_BYTES = 20 * 10**9
# Times beyond this are dates. They are counted from the log's start, to keep their precision.
DATE_SECONDS = 1e7


class Trace(NamedTuple):
    """Finite values in SI units. Traces may share their `rows` and `times`."""

    rows: NDArray[np.int64]
    """Increasing places in the file."""
    times: Array
    """The instant that each value describes, in any order."""
    values: Array


Traces: TypeAlias = dict[tuple[str, Quantity], Trace]
"""By joint and quantity. A quantity without a value has no entry."""


def measured(rows: NDArray[np.int64], times: Array, values: Array) -> Trace:
    """Return the trace of the values that are not NaN."""
    known = ~np.isnan(values)
    kept = slice(None) if known.all() else known
    return Trace(rows[kept], times[kept], values[kept])


def check_size(amount: int, most: int, unit: str) -> None:
    if amount > most:
        raise InputError(f"is larger than the limit of {most:,} {unit}. Give a part of it.")
