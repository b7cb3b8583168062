"""Compares recorded messages with replayed ones that have the same stamp."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from poise.core.arrays import Array
from poise.core.messages import Command, Estimate, Plan
from poise.core.stamps import to_nanoseconds

Output: TypeAlias = Estimate | Plan | Command

# A message that has found no partner among this many has none.
_MOST_WAITING = 500


@dataclass
class Differences:
    """How the messages of one type differ."""

    recorded: int = 0
    replayed: int = 0
    compared: int = 0
    """Pairs with the same stamp."""
    identical: int = 0
    """Pairs whose arrays agree bit for bit."""
    first_difference: float | None = None
    """The stamp of the first pair that does not."""
    largest: dict[str, float] = field(default_factory=dict)
    """The largest difference in any joint, for each quantity. For plans, at the first knot."""

    @property
    def none(self) -> bool:
        return self.recorded == self.replayed == self.identical


class Comparison:
    """Pairs up the messages of one type, whichever of a pair comes first."""

    def __init__(self) -> None:
        self.differences = Differences()
        self._recorded: OrderedDict[int, Output] = OrderedDict()
        self._replayed: OrderedDict[int, Output] = OrderedDict()

    def add_recorded(self, message: Output) -> None:
        self.differences.recorded += 1
        self._pair(message, self._recorded, self._replayed)

    def add_replayed(self, message: Output) -> None:
        self.differences.replayed += 1
        self._pair(message, self._replayed, self._recorded)

    def _pair(
        self, message: Output, own: OrderedDict[int, Output], other: OrderedDict[int, Output]
    ) -> None:
        key = to_nanoseconds(message.stamp)
        if key in other:
            self._compare(message, other.pop(key))
            return
        own[key] = message
        if len(own) > _MOST_WAITING:
            own.popitem(last=False)

    def _compare(self, one: Output, other: Output) -> None:
        found, theirs = self.differences, _quantities(other)
        found.compared += 1
        if _bits(one) == _bits(other):
            found.identical += 1
        elif found.first_difference is None:
            found.first_difference = one.stamp
        for name, values in _quantities(one).items():
            gaps = np.abs(values - theirs[name])
            so_far = found.largest.get(name, 0.0)
            found.largest[name] = float(gaps.max(initial=so_far, where=np.isfinite(gaps)))


def _bits(message: Output) -> list[bytes]:
    values = (getattr(message, name) for name in message.__slots__)
    return [value.tobytes() for value in values if isinstance(value, np.ndarray)]


def _quantities(message: Output) -> dict[str, Array]:
    if isinstance(message, Estimate):
        n = len(message.disturbance)
        return {"position": message.x[:n], "velocity": message.x[n:]}
    return {"effort": message.us[0] if isinstance(message, Plan) else message.effort}
