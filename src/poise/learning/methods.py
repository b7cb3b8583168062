"""The methods of `poise learn`, and the loop that runs one within its budget."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from poise.core.errors import InputError, unknown_name
from poise.learning.learner import Learner, Round
from poise.learning.model_based import Correcting, FromNothing
from poise.tasks.schema import MAX_DURATION
from poise.tasks.task import Task, load_task

# Each round that gives no data costs no robot time either, so these would go on for ever.
_MOST_IDLE_ROUNDS = 3


class Method(NamedTuple):
    learner: Callable[[Task], Learner]
    weighed: bool
    """Whether it may see the URDF's inertials."""


METHODS = {
    "mpc": Method(Correcting, weighed=True),
    "mpc-no-model": Method(FromNothing, weighed=False),
}


def learner_for(method: str, source: str | Path, overrides: Sequence[str] = ()) -> Learner:
    """Return the learner of this method, which gets only what it may see of the task."""
    if method not in METHODS:
        raise InputError(f"--method: {unknown_name('method', method, METHODS)}")
    return METHODS[method].learner(load_task(source, overrides, weighed=METHODS[method].weighed))


def rounds(learner: Learner, budget: float, seed: int) -> Iterator[Round]:
    """Yield each round of learning, until no other fits into `budget` seconds of robot time."""
    if not 0 < budget <= MAX_DURATION:
        raise InputError(f"--budget must be from 0 to {MAX_DURATION:g} seconds, not {budget:g}.")
    spent, idle = 0.0, 0
    for index in count():
        done = learner.advance(budget - spent, np.random.default_rng([seed, index]))
        if done is None:
            return
        spent, idle = spent + done.seconds, 0 if done.seconds else idle + 1
        yield done
        if idle >= _MOST_IDLE_ROUNDS:
            return
