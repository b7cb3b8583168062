"""A stream of numbers, summed up in constant memory."""

from dataclasses import dataclass, replace


@dataclass
class Tally:
    count: int = 0
    total: float = 0.0
    worst: float = 0.0

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value
        self.worst = max(self.worst, value)

    def take(self) -> "Tally":
        """Return the tally so far, and start again."""
        taken = replace(self)
        self.count, self.total, self.worst = 0, 0.0, 0.0
        return taken

    @property
    def mean(self) -> float:
        return self.total / max(self.count, 1)

    def in_milliseconds(self, name: str) -> dict[str, str | float]:
        """Return a tally of seconds as labelled values."""
        return {f"{name} mean (ms)": 1e3 * self.mean, f"{name} worst (ms)": 1e3 * self.worst}
