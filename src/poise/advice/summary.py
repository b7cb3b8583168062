"""How a task was understood and what is wrong with it, for people and for programs."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from poise.advice.finding import Finding
from poise.model.tree import Joint
from poise.tasks.defaults import why_it_swings
from poise.tasks.task import Task


def as_fields(task: Task, seed: int, findings: Sequence[Finding]) -> dict[str, object]:
    tree = task.robot.tree
    return {
        "task": task.name,
        "robot": tree.name,
        **{role: [joint.name for joint in joints] for role, joints in _roles(task).items()},
        "followers": {
            joint.name: {"follows": joint.mimic.joint, "coupled": joint.role == "mimic"}
            for joint in tree.joints
            if joint.mimic
        },
        "frame": task.frame,
        "start": task.draw_start(seed).tolist(),
        "strategy": _strategy(task),
        "swings_because": why_it_swings(task.robot, task.start, task.target),
        **{key: getattr(task.derived, key) for key in ("rate", "duration", "horizon", "dt")},
        "problems": [asdict(finding) for finding in findings],
    }


def as_lines(task: Task, findings: Sequence[Finding]) -> Iterator[str]:
    tree, derived = task.robot.tree, task.derived
    yield f"Robot '{tree.name}', from {tree.path}"
    for role, joints in _roles(task).items():
        names = [f"{j.name} at {j.locked_at:g}" if role == "locked" else j.name for j in joints]
        yield f"  {role + ':':9}{', '.join(names) or 'none'}"
    for joint in tree.joints:
        if mimic := joint.mimic:
            rule = f"{mimic.multiplier:g} * {mimic.joint} + {mimic.offset:g}"
            state = "coupled" if joint.role == "mimic" else "locked"
            yield f"  {joint.name} mimics {rule}, and is {state}"
    yield (
        f"Strategy '{_strategy(task)}' at {derived.rate:g} Hz for {derived.duration:g} s, planning "
        f"{derived.horizon} steps of {derived.dt:.3g} s. Pose goals are for '{task.frame}'."
    )
    if why := why_it_swings(task.robot, task.start, task.target):
        yield f"It swings because {why}."
    for finding in findings:
        yield f"Problem: {finding.problem}\n   Mend: {finding.mend}"
    if not findings:
        yield "Found nothing wrong."


def _roles(task: Task) -> dict[str, list[Joint]]:
    return {
        role: [joint for joint in task.robot.tree.joints if joint.role == role]
        for role in ("driven", "passive", "locked", "mimic")
    }


def _strategy(task: Task) -> str:
    return type(task.derived.strategy).__name__.lower()
