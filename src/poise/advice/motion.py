"""Chooses a first start and goal that a robot can hold, clear of its limits."""

import numpy as np

from poise.advice.anatomy import Anatomy
from poise.advice.balance import balanced, passive_of
from poise.advice.draft import Draft
from poise.advice.finding import effort_unit, listed
from poise.core.arrays import Array
from poise.core.errors import InputError, located
from poise.model.envelope import random_positions, size_of
from poise.model.robot import Robot
from poise.tasks.ends import neutral

_SAMPLES = 256
_EASY_LOAD = 0.6
# In rad, or for a joint that slides in robot lengths.
_CLEARANCE, _MOVE = 0.4, 0.6
_JOINTS_FOR_A_POINT, _LEAST_MOVE = 3, 0.02


def choose_start(draft: Draft, robot: Robot) -> None:
    """Add the pose nearest to zero in which motors have an easy load and passive joints hang."""
    low, high = _inner_range(robot)
    zero = np.clip([neutral(joint) for joint in robot.tree.moving], low, high)
    anywhere = np.clip(random_positions(robot, size_of(robot), _SAMPLES), low, high)
    qs = zero + np.linspace(0, 1, _SAMPLES)[:, None] * (anywhere - zero)
    if passive := passive_of(robot):
        qs[: _SAMPLES // 2, robot.driven] = zero[robot.driven]
        qs[1:, passive] = anywhere[1:, passive]
    qs = _at_rest(robot, qs.round(2))
    distance = np.linalg.norm(robot.difference(qs, zero), axis=1)
    start = qs[np.lexsort([distance, _strain(robot, qs).round(1), _topples(robot, qs)])[0]]
    if "position" not in draft.data.get("start", {}):
        why = "Near zero, clear of the limits, and easy to hold."
        draft.assume("start", "position", _by_name(robot, start), why)
    _note_weak_motors(draft, robot, anywhere)


def choose_goal(draft: Draft, robot: Robot, start: Array, seed: int) -> None:
    """Add a goal a short way from `start`: a point for an arm's tool, or else joint positions."""
    goal = draft.data.setdefault("goal", {})
    if "position" in goal:
        return
    frame = goal.get("frame") or Anatomy(robot.tree).tool()
    steps = np.random.default_rng(seed).choice([-1.0, 1.0], (_SAMPLES, robot.n))
    steps *= np.linspace(_MOVE, 0, _SAMPLES, endpoint=False)[:, None] * _unit(robot)
    steps[:, passive_of(robot)] = 0.0
    qs = _at_rest(robot, np.clip(start + steps, *_inner_range(robot)).round(2))
    strain = np.maximum(_strain(robot, qs), _strain(robot, (qs + start) / 2))
    distance = np.linalg.norm(robot.difference(qs, start) / _unit(robot), axis=1)
    end = qs[np.lexsort([-distance.round(1), strain.round(1)])[0]]
    with located("goal.frame"):
        here, there = (robot.frame_pose(q, frame)[:3, 3] for q in (start, end))
    is_arm = robot.n == robot.m >= _JOINTS_FOR_A_POINT
    if not (draft.wants_pose or (is_arm and np.linalg.norm(there - here) > _LEAST_MOVE)):
        why = "An example, in rad or m. Passive joints must be in balance there."
        draft.assume("goal", "position", _by_name(robot, end), why)
        return
    if "frame" not in goal:
        draft.assume("goal", "frame", frame, f"'{frame}' is the tool. Any link that moves will do.")
    if "xyz" not in goal:
        why = f"An example within reach, in metres from '{robot.tree.root}'."
        draft.assume("goal", "xyz", (there.round(3) + 0.0).tolist(), why)


def _note_weak_motors(draft: Draft, robot: Robot, qs: Array) -> None:
    most = np.abs(robot.statics(qs)[1]).max(axis=0)[robot.driven]
    for joint, need in zip(robot.tree.driven, most, strict=True):
        if need > joint.effort_limit:
            text = (
                f"'{joint.name}' really has only {joint.effort_limit:g} {effort_unit(joint)}, so "
                f"it cannot hold every pose: gravity takes up to {need:.2g}."
            )
            draft.assumptions.append(("robot.urdf", text))


def _unit(robot: Robot) -> Array:
    return np.where(robot.prismatic, size_of(robot), 1.0)


def _inner_range(robot: Robot) -> tuple[Array, Array]:
    clearance = np.minimum(_CLEARANCE * _unit(robot), (robot.upper - robot.lower) / 4)
    return robot.lower + clearance, robot.upper - clearance


def _at_rest(robot: Robot, qs: Array) -> Array:
    # Rounding must not carry a joint with a tiny range out of it.
    if len(rests := balanced(robot, np.clip(qs, *_inner_range(robot)))):
        return rests
    names = listed(robot.joint_names[i] for i in passive_of(robot))
    raise InputError(
        f"{robot.tree.path}: no motor drives {names}, and gravity pulls that to a limit. Give it a "
        "robot.effort_limit, or put it in robot.locked."
    )


def _strain(robot: Robot, qs: Array) -> Array:
    load = np.abs(robot.statics(qs)[1][:, robot.driven]) / robot.effort_limit
    return np.maximum(load.max(axis=1) - _EASY_LOAD, 0.0)


def _topples(robot: Robot, qs: Array) -> Array:
    passive = passive_of(robot)
    stiffness = robot.statics(qs)[2][:, passive][:, :, passive]
    return (np.linalg.eigvalsh(stiffness) < -1e-9).sum(axis=1)


def _by_name(robot: Robot, q: Array) -> dict[str, float]:
    return dict(zip(robot.joint_names, (q.round(4) + 0.0).tolist(), strict=True))
