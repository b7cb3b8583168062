"""What is to be learned and how, in a form that can be compared, and sent to another machine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from poise.learning.checkpoint import Checkpoint, advanced
from poise.learning.learner import Learner, Options
from poise.learning.methods import chosen, flag_of, learner_for
from poise.learning.parcel import Copy, Parcel, digest
from poise.learning.state import to_bytes
from poise.tasks.task import load_task

# A worker keeps the learners of this many seeds. Any other is built again.
_MOST_LEARNERS = 16


@dataclass(frozen=True)
class Course:
    method: str
    task: Parcel
    options: dict[str, Any]
    """Those that the method uses, with a `Copy` for each path."""

    @classmethod
    def of(
        cls, method: str, source: str | Path, overrides: Sequence[str], options: Options
    ) -> "Course":
        names = [name for name in chosen(method, options).options if name != "workers"]
        packed = {name: _swapped(getattr(options, name), Path, Copy.of) for name in names}
        if options.arena is not None:
            packed |= {"arena": True, "learned": _swapped(options.learned, Path, Copy.of)}
        return cls(method, Parcel.of(load_task(source, overrides, weighed=False)), packed)

    def identity(self) -> dict[str, Any]:
        """Return all that decides the result, by the names that a user knows."""
        options = {
            flag_of(name): _swapped(value, Copy, lambda c: digest(to_bytes([*c.files.values()])))
            for name, value in self.options.items()
        }
        return {"--method": self.method, **options, **self.task.identity()}

    def build(self, folder: Path) -> Callable[[int], Learner]:
        """Return what gives the learner of a seed."""
        path, options = self.task.unpack(folder), Options()
        for name, value in self.options.items():
            unpacked = _swapped(value, Copy, lambda copy: copy.unpack(Path(mkdtemp(dir=folder))))
            options = replace(options, **{name: unpacked})
        return lru_cache(_MOST_LEARNERS)(lambda _: learner_for(self.method, path, (), options))


def advanced_by(learners: Callable[[int], Learner], last: Checkpoint) -> Checkpoint | None:
    """Do a round in a worker that has built a `Course`."""
    return advanced(learners(last.seed), last)


def _swapped(value: Any, kind: type, swap: Callable[[Any], Any]) -> Any:
    if isinstance(value, tuple):
        return tuple(_swapped(each, kind, swap) for each in value)
    return swap(value) if isinstance(value, kind) else value
