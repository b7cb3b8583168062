"""How far a policy's inputs have been from those that it was trained on."""

import numpy as np

from poise.core.arrays import Array
from poise.core.messages import Policy

# An input is far from its training if it is outside the range seen by this share of that range.
_FAR = 0.25


class Novelty:
    def __init__(self, policy: Policy, names: list[str]) -> None:
        self._names, self._middle = names, (policy.lowest + policy.highest) / 2
        # An input that never varied is new as soon as it differs by a millimetre or so.
        self._span = np.maximum(policy.highest - policy.lowest, 0.004)
        self._most, self._strangest = 0.0, ""

    def add(self, inputs: Array) -> None:
        outside = np.abs(inputs - self._middle) / self._span - 0.5
        if outside[worst := int(outside.argmax())] > self._most:
            self._most, self._strangest = float(outside[worst]), self._names[worst]

    def take(self) -> tuple[float, str]:
        """Return the most since the last call, as a share of its range, and any warning."""
        most, self._most = self._most, 0.0
        warning = f"Far from what the policy was trained on: {self._strangest}"
        return most, warning if most > _FAR else ""
