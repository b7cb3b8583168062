"""A first task for a robot, from nothing but its description."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from poise.advice.draft import Draft
from poise.advice.guesses import complete_robot
from poise.advice.motion import choose_goal, choose_start
from poise.core.errors import InputError
from poise.model.packages import PACKAGE_SCHEME, find_urdf, is_file, locate
from poise.model.robot import Robot
from poise.model.settings import load_tree
from poise.tasks.ends import start_of
from poise.tasks.reading import apply_overrides, validated
from poise.tasks.schema import TaskSettings
from poise.tasks.task import Task

_MOST_FOLDERS_UP = 2


def first_task(
    urdf: str, out: Path, overrides: Sequence[str], seed: int, *, fixed_base: bool
) -> Draft:
    """Return a task that loads from the file `out`. `overrides` go into it, and are not guessed.

    `urdf` starts from the current folder, and a path in an override from the task's.
    """
    path = find_urdf(urdf, Path())
    draft = Draft({"robot": {}, "start": {}, "goal": {}})
    apply_overrides(draft.data, overrides)
    if not isinstance(draft.data.get("robot"), dict) or "urdf" in draft.data["robot"]:
        raise InputError("--set: the robot is the file that you gave. Set only its other keys.")
    draft.data["robot"] = {"urdf": str(path), **draft.data["robot"]}
    given = _without_goal(draft)
    try:
        complete_robot(draft, fixed_base=fixed_base)
        robot = Robot(load_tree(_without_goal(draft).robot, Path()))
        choose_start(draft, robot)
        start = start_of(_without_goal(draft).start, robot)
        choose_goal(draft, robot, start, seed)
        rate = Task(validated(draft.data, TaskSettings), out).rate
    except InputError as error:
        if "robot." not in str(error).removeprefix(str(path)):
            raise
        raise InputError(f"{error} Give such a key as --set robot.KEY=VALUE.") from None
    if "sensors" not in given.model_fields_set:
        text = f"Positions and velocities come at {rate:g} Hz, with no noise or delay."
        draft.assumptions.append(("sensors", text))
    draft.data["robot"]["urdf"] = _address(urdf, path, out.parent.resolve())
    return draft


def _without_goal(draft: Draft) -> TaskSettings:
    """Return the draft as checked settings, with a stand-in for what its goal still lacks."""
    goal: Any = draft.data.get("goal", {})
    if isinstance(goal, dict):
        posed = draft.wants_pose or isinstance(goal.get("spread"), list)
        goal = ({"frame": "", "xyz": [0, 0, 0]} if posed else {"position": {"": 0}}) | goal
    return validated(draft.data | {"goal": goal}, TaskSettings)


def _address(given: str, path: Path, folder: Path) -> str:
    """Return how a task in `folder` names `path`, so that it survives a move where it can."""
    place = locate(given, Path())
    if place and not is_file(place) and not (folder / given).exists():
        return given
    there = locate(given, folder)
    if given.startswith(PACKAGE_SCHEME) and there and there.resolve() == path:
        return given
    relative = Path(os.path.relpath(path, folder))
    if relative.parts.count("..") > _MOST_FOLDERS_UP or relative.parts[0][0] == "~":
        return str(path)
    return str(relative)
