"""Stamps as ROS 2 carries them: whole seconds and nanoseconds."""

import math

NANOSECONDS = 10**9


def to_nanoseconds(seconds: float) -> int:
    # The whole seconds go first: times 10⁹, a wall-clock stamp would lose its last digits.
    whole = math.floor(seconds)
    return whole * NANOSECONDS + round((seconds - whole) * NANOSECONDS)


def to_seconds(stamp_ns: int) -> float:
    """Return a stamp that survives the way to nanoseconds and back bit for bit."""
    whole, rest = divmod(stamp_ns, NANOSECONDS)
    return whole + rest / NANOSECONDS
