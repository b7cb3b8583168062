"""The methods of `poise learn`, and the loop that runs one within its budget."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from poise.core.errors import InputError, require, unknown_name
from poise.learning.learner import Learner, Options, Round
from poise.learning.weighing import Weighing, floats
from poise.tasks.schema import MAX_DURATION
from poise.tasks.task import Task, load_task

# Each round that gives no data costs no robot time either, so these would go on for ever.
_MOST_IDLE_ROUNDS = 3


class Method(NamedTuple):
    module: str
    """In this package. It is imported on use, as some need torch."""
    learner: str
    inertials: Literal["always", "never", "to carry the weight"]
    """When it may see the URDF's."""
    torch: bool = False


METHODS = {
    "mpc": Method("model_based", "Correcting", "always"),
    "mpc-no-model": Method("model_based", "FromNothing", "never"),
    "local-lqr": Method("local_lqr", "LocalLQR", "to carry the weight"),
    "gps": Method("guided", "Guided", "to carry the weight", torch=True),
}
TEACHERS = {"planner": Method("taught", "Taught", "always", torch=True)}
"""What `gps` becomes with each."""


def learner_for(
    method: str, source: str | Path, overrides: Sequence[str] = (), options: Options | None = None
) -> Learner:
    """Return the learner of this method, which gets only what it may see of the task."""
    if method not in METHODS:
        raise InputError(f"--method: {unknown_name('method', method, METHODS)}")
    options = options or Options()
    module, name, inertials, torch = _chosen(method, options)
    if torch:
        # Its matrices are small, and results must not depend on the number of cores.
        require("torch", "learn").set_num_threads(1)
    kind = getattr(import_module(f"poise.learning.{module}"), name)
    make: Callable[[Task], Learner] = partial(kind, options=options)
    if inertials != "always":
        blind = load_task(source, overrides, weighed=False)
        if inertials == "never":
            return make(blind)
        if floats(blind):
            return Weighing(blind, make)
    return make(load_task(source, overrides, options.learned))


def _chosen(method: str, options: Options) -> Method:
    """Return the method, unless it would ignore one of `options`."""
    chosen = METHODS[method]
    if options.teacher is not None:
        if options.teacher not in TEACHERS:
            raise InputError(f"--teacher: {unknown_name('teacher', options.teacher, TEACHERS)}")
        if method != "gps":
            raise InputError(f"--teacher: {method} takes none. Use --method gps.")
        chosen = TEACHERS[options.teacher]
    if (options.demos or options.columns) and method != "gps-importance":
        raise InputError(f"--demos, --column: {method} takes none. Use --method gps-importance.")
    if options.learned is not None and (chosen.inertials != "always" or method == "mpc"):
        raise InputError(f"--learned: {method} starts from no fitted model. Leave it out.")
    return chosen


def rounds(learner: Learner, budget: float, seed: int) -> Iterator[Round]:
    """Yield each round of learning, until no other fits into `budget` seconds of robot time."""
    if not 0 < budget <= MAX_DURATION:
        raise InputError(f"--budget must be from 0 to {MAX_DURATION:g} seconds, not {budget:g}.")
    spent, idle = 0.0, 0
    for index in count():
        done = learner.advance(budget - spent, np.random.default_rng([seed, index]))
        if done is None:
            return
        spent, idle = spent + done.seconds, 0 if done.seconds or done.done else idle + 1
        yield done
        if idle >= _MOST_IDLE_ROUNDS:
            return
