"""The one angle difference, for costs, filters and feedback."""

import math
from collections.abc import Callable

from poise.core.arrays import Expression


def wrapped(
    difference: Expression, circular: Expression, floor: Callable[[Expression], Expression]
) -> Expression:
    """Return `difference` moved by whole turns into [−π, π) where `circular` is 1, not 0.

    `floor` is NumPy's for arrays and inside routines, and CasADi's for expressions.
    """
    return difference - circular * math.tau * floor(difference / math.tau + 0.5)
