"""Where a run stands between two rounds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any

from pydantic import ValidationError

from poise.core.errors import InputError
from poise.learning.learner import Learner, Round
from poise.learning.methods import rounds
from poise.learning.state import DAMAGED, from_bytes, to_bytes
from poise.tasks.schema import TaskSettings

_MOST_DIFFERENCES_SHOWN = 3


@dataclass(frozen=True)
class Checkpoint:
    identity: dict[str, Any]
    """All that decides the result, but for the seed and the budget."""
    seed: int
    budget: float
    rounds: tuple[Round, ...] = ()
    state: bytes | None = None
    """The learner's, after those rounds."""
    result: bytes | None = None
    """The file of a `Learned`."""

    @property
    def robot_seconds(self) -> float:
        return min(round(sum(done.seconds for done in self.rounds), 9), self.budget)

    def curve(self) -> list[dict[str, Any]]:
        """Return each round's fields, with the robot time up to its end.

        A number that is not finite becomes None, as JSON cannot hold it.
        """
        spent, rows = 0.0, []
        for done in self.rounds:
            spent = min(round(spent + done.seconds, 9), self.budget)
            lost = [k for k, v in vars(done).items() if isinstance(v, float) and not isfinite(v)]
            rows.append({"robot_seconds": spent, **vars(done), **dict.fromkeys(lost)})
        return rows

    def continued(self, wanted: "Checkpoint") -> "Checkpoint":
        """Return this run with the budget of `wanted`, or name how else the two differ."""
        then, now = ({**_completed(run.identity), "--seed": run.seed} for run in (self, wanted))
        if found := list(_differences("", then, now))[:_MOST_DIFFERENCES_SHOWN]:
            raise InputError(
                f"it is of another run: {'; '.join(found)}. Repeat its command with --resume, "
                "or give a new --out."
            )
        if wanted.budget < self.budget:
            raise InputError(f"its --budget was {self.budget:g}. Give at least that.")
        return replace(self, budget=wanted.budget)


def advanced(learner: Learner, last: Checkpoint) -> Checkpoint | None:
    """Return the checkpoint after the next round, or None if the run is over."""
    # An unbroken run reads its state back too. Otherwise an array could lie in memory in another
    # order than after a break, and the order of a sum decides its last bit.
    if last.state is not None:
        learner.restore(from_bytes(last.state))
    done = next(rounds(learner, last.budget, last.seed, last.rounds), None)
    if done is None:
        return None
    state, result = to_bytes(learner.state()), learner.result()
    stored = result.to_bytes() if result else None
    return replace(last, rounds=(*last.rounds, done), state=state, result=stored)


def _completed(identity: dict[str, Any]) -> dict[str, Any]:
    """Return it with the default of each key that task files have gained since it was written."""
    keys = {key: value for key, value in identity.items() if key in TaskSettings.model_fields}
    try:
        return identity | TaskSettings.model_validate(keys).model_dump(mode="json")
    except ValidationError:
        raise InputError(DAMAGED) from None


def _differences(key: str, then: Any, now: Any) -> Iterator[str]:
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        then, now = dict(enumerate(then)), dict(enumerate(now))
    if isinstance(then, dict) and isinstance(now, dict):
        for name in then | now:
            yield from _differences(f"{key}{key and '.'}{name}", then.get(name), now.get(name))
    elif then != now:
        then, now = ("not set" if each is None else each for each in (then, now))
        yield f"{key} was {then} and is now {now}"
