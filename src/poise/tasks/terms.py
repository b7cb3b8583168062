"""A task file's `cost` block as cost terms."""

import runpy
from pathlib import Path

import numpy as np

from poise.core.errors import InputError, located, unknown_name
from poise.model import costs
from poise.model.robot import Robot
from poise.model.settings import per_joint
from poise.tasks import schema


def build_terms(
    settings: schema.TaskSettings, robot: Robot, frame: str, folder: Path
) -> tuple[costs.Term, ...]:
    """Return the terms. Frame terms are for `frame`, and Python files are found from `folder`."""
    terms = []
    for i, term in enumerate(settings.cost or ()):
        with located(f"cost.{i}"):
            if term.term == "frame_orientation" and settings.goal.xyz and not settings.goal.rpy:
                raise InputError("the goal has no orientation. Give goal.rpy, or drop this term.")
            terms.append(_build(term, robot, frame, folder))
    if terms and not any(term.weight.any() for term in terms):
        raise InputError("cost: every weight is 0, so no plan is better than another. Raise one.")
    return tuple(terms)


def _build(term: schema.TermSettings, robot: Robot, frame: str, folder: Path) -> costs.Term:
    match term:
        case schema.StateTerm():
            factors = [per_joint(f, robot.joint_names, 1.0) for f in (term.position, term.velocity)]
            return costs.state(term.weight * np.concatenate(factors), term.target)
        case schema.EffortTerm():
            return costs.effort(term.weight, term.target)
        case schema.FramePositionTerm():
            return costs.frame_position(term.weight * np.array(term.axes), frame)
        case schema.FrameOrientationTerm():
            return costs.frame_orientation(term.weight, frame)
        case schema.LimitsTerm():
            lower, upper = (robot.lower, -robot.velocity_limit), (robot.upper, robot.velocity_limit)
            return costs.limits(term.weight, np.concatenate(lower), np.concatenate(upper))
        case schema.PythonTerm():
            return costs.custom(term.weight, robot, _load_function(term.function, folder))


def _load_function(reference: str, folder: Path) -> costs.UserResidual:
    file, _, name = reference.rpartition(":")
    if not (folder / file).is_file():
        raise InputError(f"'{reference}' names no file in {folder}. Write file.py:function.")
    try:
        names = runpy.run_path(str(folder / file))
    except Exception as error:
        raise InputError(f"{folder / file} failed: {type(error).__name__}: {error}") from None
    functions = {key: value for key, value in names.items() if callable(value)}
    if name not in functions:
        raise InputError(f"{folder / file}: {unknown_name('function', name, functions)}")
    return functions[name]
