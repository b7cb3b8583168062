"""What the rows of `bench.py` share: a result, and timing in turns."""

import time
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    what: str
    ours: str
    peer: str = ""
    figure: float | None = None
    """None if it could not be measured. `ours` then says why."""
    target: float = 0.0
    unit: str = "×"
    at_most: bool = False

    @property
    def margin(self):
        """At least 1 if the target is met."""
        return self.target / self.figure if self.at_most else self.figure / self.target


def speedup(what, ours, theirs, peer, target):
    return Row(what, shown(ours), f"{shown(theirs)}, {peer}", theirs / ours, target)


def shown(seconds):
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{scale * seconds:.3g} {unit}"


def timed(call, repeats=1):
    """Return the processor time of one call, in all threads."""
    began = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - began) / repeats


def in_turns(calls, rounds, repeats=1):
    """Return the median time of each call."""
    return np.median([[timed(call, repeats) for call in calls] for _ in range(rounds)], axis=0)


def agree(what, ours, theirs, tolerance):
    """Stop unless the answers differ by at most `tolerance` times the peer's largest entry."""
    if not np.abs(np.subtract(ours, theirs)).max() <= tolerance * np.abs(theirs).max():
        raise SystemExit(f"{what}: Poise and its peer disagree.\n{ours}\n{theirs}")
