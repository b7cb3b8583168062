"""The methods of `poise learn`, and the loop that runs one within its budget."""

import math
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from poise.control.swing import Swing
from poise.core.errors import InputError, require, unknown_name
from poise.learning.attended import Attended
from poise.learning.learner import Learner, Options, Round
from poise.learning.remote import Remote
from poise.learning.search import PolicySearch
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
    options: tuple[str, ...] = ()
    """The fields of `Options` that it uses. With "device" it needs torch."""

    @property
    def on_model(self) -> bool:
        """Whether it learns on the model alone, and so takes no robot time."""
        return "learned" in self.options and "workers" not in self.options


METHODS = {
    "mpc": Method("model_based", "Correcting", "always"),
    "mpc-no-model": Method("model_based", "FromNothing", "never"),
    "local-lqr": Method("local_lqr", "LocalLQR", "to carry the weight", ("workers",)),
    "gps": Method("guided", "Guided", "to carry the weight", ("workers", "device", "teacher")),
    "gps-importance": Method(
        "sampled", "Sampled", "always", ("workers", "device", "learned", "demos", "columns")
    ),
    "reinforce": Method(
        "reinforce", "Reinforce", "to carry the weight", ("workers", "policy", "plain")
    ),
    "pegasus": Method("pegasus", "Pegasus", "always", ("learned", "policy")),
}
TEACHERS = {"planner": Method("taught", "Taught", "always", ("device", "teacher", "learned"))}
"""What `gps` becomes with each."""

_FLAGS = {
    "arena": "--ros",
    "columns": "--column",
    "workers": "--jobs or --backend, without --seeds,",
}


def flag_of(option: str) -> str:
    """Return the name on the command line of a field of `Options`."""
    return _FLAGS.get(option, f"--{option}")


def chosen(method: str, options: Options, given: Iterable[str] = ()) -> Method:
    """Return the method, unless it would ignore an option that is set, or named in `given`."""
    if method not in METHODS:
        raise InputError(f"--method: {unknown_name('method', method, METHODS)}")
    found, name = METHODS[method], method
    if options.teacher is not None and "teacher" in found.options:
        if options.teacher not in TEACHERS:
            raise InputError(f"--teacher: {unknown_name('teacher', options.teacher, TEACHERS)}")
        found, name = TEACHERS[options.teacher], f"{method} --teacher {options.teacher}"
    defaults: dict[str, Any] = vars(Options())
    changed = [key for key, value in vars(options).items() if value != defaults[key]]
    remote = "arena" in (*given, *changed)
    for option in (*given, *changed):
        if option not in (*found.options, "arena", *["learned"] * remote):
            every = METHODS | {f"gps --teacher {key}": each for key, each in TEACHERS.items()}
            users = ", ".join(key for key, each in every.items() if option in each.options)
            raise InputError(
                f"{flag_of(option)} is of no use to {name}. Leave it out, or use: {users}."
            )
    return found


def learner_for(
    method: str, source: str | Path, overrides: Sequence[str] = (), options: Options | None = None
) -> Learner:
    """Return the learner of this method, which gets only what it may see of the task."""
    options = options or Options()
    module, name, inertials, used = chosen(method, options)
    if "device" in used:
        # Its matrices are small, and results must not depend on the number of cores.
        require("torch", "learn").set_num_threads(1)
        import_module("poise.learning.training").device_of(options.device)
    kind = getattr(import_module(f"poise.learning.{module}"), name)

    def make(task: Task) -> Learner:
        if issubclass(kind, PolicySearch):
            _check_steps(task)
        learner: Learner = kind(task, options)
        return learner

    if isinstance(options.arena, Remote):
        # The loop's nodes go by the task's model, so the learner does too.
        return Attended(make(load_task(source, overrides, options.learned)), options.arena)
    if inertials != "always":
        blind = load_task(source, overrides, weighed=False)
        if inertials == "never":
            return make(blind)
        if floats(blind):
            return Weighing(blind, make)
    return make(load_task(source, overrides, options.learned))


def _check_steps(task: Task) -> None:
    """Raise `InputError` if no policy could be learned with the task's steps and trials."""
    settings, strategy = task.settings.learning, task.derived.strategy
    # With less than two steps in a swing, a policy cannot even tell which way it goes.
    if isinstance(strategy, Swing) and (settings.dt or 0.0) * strategy.frequency > math.pi:
        raise InputError(
            f"{task.path}: learning.dt: the robot swings over within {settings.dt:g} s. Give much "
            f"less, such as {task.derived.dt:.3g}."
        )
    if settings.duration is not None and settings.duration < 2 * task.settings.sensors.delay:
        raise InputError(
            f"{task.path}: learning.duration: a trial of {settings.duration:g} s is over before "
            "the sensors show much of it. Give at least twice sensors.delay."
        )


def check_budget(budget: float) -> None:
    if not 0 <= budget <= MAX_DURATION:
        raise InputError(f"--budget must be from 0 to {MAX_DURATION:g} seconds, not {budget:g}.")


def rounds(
    learner: Learner, budget: float, seed: int, past: Sequence[Round] = ()
) -> Iterator[Round]:
    """Yield each round after those `past`, until no other fits into `budget` seconds in all."""
    check_budget(budget)
    past = list(past)
    while len(past) < _MOST_IDLE_ROUNDS or any(
        each.seconds or each.done for each in past[-_MOST_IDLE_ROUNDS:]
    ):
        left = budget - sum(each.seconds for each in past)
        done = learner.advance(left, np.random.default_rng([seed, len(past)]))
        if done is None:
            return
        past.append(done)
        yield done
