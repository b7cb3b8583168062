"""A task file in the making."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Draft:
    data: dict[str, Any]
    assumptions: list[tuple[str, str]] = field(default_factory=list)
    """A key's path, and what was assumed for it."""

    @property
    def wants_pose(self) -> bool:
        """Whether the goal has a key that only a frame's goal can have."""
        goal = self.data.get("goal", {})
        return "position" not in goal and not {"frame", "xyz", "rpy", "error"}.isdisjoint(goal)

    def assume(self, block: str, key: str, value: Any, why: str) -> None:
        """Set a key, or add to its mapping. What is there already wins."""
        keys = self.data.setdefault(block, {})
        given = keys.get(key)
        keys[key] = value if given is None else given
        if isinstance(given, dict):
            keys[key] = value | given
        self.assumptions.append((f"{block}.{key}", why))
