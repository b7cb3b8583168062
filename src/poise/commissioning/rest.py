"""Where a robot at rest must really be: where gravity leaves it, or where the user says."""

import numpy as np

from poise.advice.finding import Finding
from poise.commissioning.evidence import Anchor, Evidence
from poise.commissioning.session import Session, Trace
from poise.commissioning.words import amount
from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.model.robot import Robot
from poise.tasks.task import Task

# In units: how well a joint hangs straight, and how well a hand places it.
_HANGING, _PLACED = 0.05, 0.07
# The share of its limit that a driven joint's friction may take, unknown to the URDF.
_FRICTION = 0.15


def holds_itself(task: Task, pose: Array) -> Array:
    """Return the effort on each driven joint that its drive must be sent, to stay at `pose`.

    A swinging robot that needs none at its start gets none: a wrong offset would make it a shove.
    """
    robot, hardware = task.robot, task.settings.hardware
    weight = robot.gravity(pose)[robot.driven] * (hardware is None or not hardware.adds_gravity)
    if not isinstance(task.derived.strategy, Swing):
        return weight
    share = np.abs(robot.gravity(task.start)[robot.driven]) / robot.effort_limit
    return np.where((share > _FRICTION) & (share < 1), weight, 0.0)


def hanging(session: Session, trace: Trace) -> dict[int, Anchor]:
    """Return an anchor for each joint that hangs freely, unless it is held at the task's start."""
    task, robot = session.task, session.task.robot
    reading, sway = _middle(session, trace)
    strength = np.zeros(robot.n)
    strength[robot.driven] = robot.effort_limit
    free = strength == 0
    if isinstance(task.derived.strategy, Swing):
        free[robot.driven] = holds_itself(task, task.start) == 0
    rest = _settled(robot, reading, free & ~robot.prismatic)
    stiffness = np.diag(robot.statics(rest[None])[2][0])
    pulled = stiffness > 0.01 * task.derived.envelope.frequency**2 * np.diag(
        robot.mass_matrix(rest)
    )
    at_start = np.abs(robot.difference(reading, task.start)) < 3 * _PLACED
    at_start &= np.abs(robot.difference(rest, task.start)) > 3 * _PLACED
    anchors = {}
    for j in np.flatnonzero(free & pulled & ~robot.prismatic & ~at_start).tolist():
        if robot.lower[j] < rest[j] < robot.upper[j]:
            friction = robot.tree.moving[j].friction + _FRICTION * strength[j]
            tolerance = _HANGING + sway[j] + friction / stiffness[j]
            anchors[j] = Anchor(reading[j], round(rest[j], 3), tolerance, "gravity lets it rest")
    return anchors


def placed(session: Session, trace: Trace) -> dict[int, Anchor]:
    """Return the anchors of a robot that the user has put at the task's start."""
    reading, sway = _middle(session, trace)
    rows = zip(reading, session.task.start, _PLACED * session.unit + sway, strict=True)
    return {j: Anchor(*row, "you have put it") for j, row in enumerate(rows)}


def outside_limits(session: Session, evidence: Evidence, reading: Array) -> list[Finding]:
    robot, findings = session.robot, []
    pose, slack = evidence.pose(reading), session.jitter[0] + 0.02 * session.unit
    for j in np.flatnonzero((pose < robot.lower - slack) | (pose > robot.upper + slack)).tolist():
        joint = robot.tree.moving[j]
        at, lower, upper = (amount(joint, x) for x in (pose[j], joint.lower, joint.upper))
        findings.append(
            Finding(
                "offset",
                f"'{joint.name}' reads {at}, outside its limits of {lower} to {upper}.",
                "Put the robot at the task's start, check again, and say that it is there. That "
                f"gives the line for hardware.actuators.{joint.name}.offset.",
            )
        )
    return findings


def _middle(session: Session, trace: Trace) -> tuple[Array, Array]:
    """Return the mean reading, and how far that may be from where a swaying joint would rest."""
    sway = np.maximum(np.ptp(trace.positions, axis=0) - session.jitter[0], 0.0)
    return trace.positions.mean(axis=0), sway


def _settled(robot: Robot, q: Array, free: Array) -> Array:
    """Return where the `free` joints sink to. The nudge tips one that is balanced upright."""
    q = q + 0.01 * free
    for step in np.geomspace(0.3, 1e-4, 150):
        q = np.clip(q - step * free * np.sign(robot.gravity(q)), robot.lower, robot.upper)
    return q
