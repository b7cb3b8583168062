"""One thing that is wrong with a task, and the words that findings share."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from poise.model.tree import Joint


@dataclass(frozen=True)
class Finding:
    kind: str
    """One word, for programs, such as inertia, limit, weak or sign."""
    problem: str
    mend: str


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def effort_unit(joint: Joint) -> str:
    return "N" if joint.kind == "prismatic" else "N·m"


def rounded_up(value: float) -> float:
    """Return the least number of two digits that is not below `value`, which is positive."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / step - 1e-9) * step:.2g}")
