"""The course of the examination: listen, ask, and move each joint that the user allows."""

import math
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field

import numpy as np

from poise.advice.finding import Finding, listed
from poise.commissioning import bus, rest
from poise.commissioning.diagnosis import Diagnosis
from poise.commissioning.evidence import Evidence
from poise.commissioning.moves import Moves
from poise.commissioning.session import Halt, Pace, Session, User
from poise.commissioning.sight import note_travel
from poise.commissioning.words import amount, positive_way, users_unit
from poise.core.errors import InputError
from poise.loop.motors import Motors
from poise.tasks.task import Task

_LISTENING, _GLANCE = 1.0, 0.3


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    timing: bus.Timing | None = None
    positions: dict[str, float] = field(default_factory=dict)
    """As first read."""
    moved: list[str] = field(default_factory=list)
    strengths: dict[str, float] = field(default_factory=dict)
    """Each joint's answer to an effort, as a multiple of the model's."""


def examine_rig(
    task: Task, pace: Pace, user: User, before_off: Callable[[], object] = lambda: None
) -> Report:
    """Return what is wrong with the real robot of `task`, which is as `on_hardware` gives it."""
    task.robot.frame_pose(task.start, task.robot.tree.moving[0].child)
    try:
        motors = Motors(task)
    except InputError:
        if (finding := bus.too_slow_to_connect(task, pace)) is None:
            raise
        return Report([finding], ["All else: the driver refuses a bus that is this slow."])
    report, evidence, session = Report(), Evidence(task), Session(task, motors, pace, user)
    session.before_off = before_off
    with closing(motors):
        try:
            _examine(session, evidence, report)
        except InputError as refusal:
            mend = "Do as it says, and check again."
            report.findings.append(Finding("drive", f"The motors stay off: {refusal}", mend))
        except Halt as cause:
            if not user.stopped:
                mend = "Mend what else was found. If nothing was, measure the joints by hand."
                report.findings.append(Finding("motion", f"The check stopped, as {cause}.", mend))
            report.unchecked.append(f"All that was still to come, as {cause}.")
    diagnosis = Diagnosis(evidence)
    report.findings[:0], report.strengths = diagnosis.findings(), diagnosis.strengths()
    report.unchecked += diagnosis.unchecked()
    return report


def _examine(session: Session, evidence: Evidence, report: Report) -> None:
    task, motors = session.task, session.motors
    trace, timing = bus.listen(session, _LISTENING)
    if silent := bus.unheard(session, trace):
        report.findings.append(silent)
        return
    session.note_noise(trace)
    report.timing = timing
    report.positions = dict(zip(task.robot.joint_names, session.q.tolist(), strict=True))
    report.findings += filter(None, [bus.slow_bus(task, timing)])
    if fault := motors.fault or motors.reading.fault:
        report.unchecked.append(f"Whether this has passed, which arming tells: {fault}.")
    if motors.unhomed and not _home(session):
        report.unchecked.append(f"The pose and all motion: {listed(motors.unhomed)} is not homed.")
        return
    trace = session.watch(_GLANCE)
    evidence.anchors = rest.hanging(session, trace)
    joints = task.robot.tree.moving
    start = ", ".join(f"{j.name} {amount(j, q)}" for j, q in zip(joints, task.start, strict=True))
    if session.confirms(f"Put the robot at its start: {start}. Is it there?"):
        evidence.anchors = rest.placed(session, session.watch(_GLANCE))
    report.findings += rest.outside_limits(session, evidence, session.q)
    if session.confirms("Will you move joints by hand, to check their signs and gears?"):
        for j in range(task.robot.n):
            report.findings += filter(None, [_by_hand(session, evidence, j)])
    if report.findings:
        report.unchecked.append("All motion: mend what was found first.")
        return
    moves = Moves(session, evidence)
    try:
        moves.run()
    finally:
        report.moved, report.unchecked = moves.moved, report.unchecked + moves.unchecked


def _home(session: Session) -> bool:
    task, hardware = session.task, session.task.settings.hardware
    assert hardware is not None
    homes = [
        f"{joint.name} {amount(joint, home)}"
        for joint in task.robot.tree.moving
        if joint.name in hardware.actuators
        if (home := hardware.actuators[joint.name].home) is not None
    ]
    if session.confirms(
        f"Put these joints at their homes: {', '.join(homes)}. Do they rest there?"
    ):
        with suppress(InputError):
            session.motors.home()
            session.q[:] = math.nan
    return not session.motors.unhomed


def _by_hand(session: Session, evidence: Evidence, j: int) -> Finding | None:
    joint, before = session.robot.tree.moving[j], session.watch(_GLANCE).positions.mean(axis=0)
    way = positive_way(session.task, j, evidence.pose(before))
    answer = session.ask(
        f"Move '{joint.name}' {way}, and keep it there. How many {users_unit(joint)[0]} was that? "
        "[Enter skips]"
    )
    travel = session.watch(_GLANCE).positions.mean(axis=0) - before
    if note_travel(session, evidence, j, float(travel[j]), answer):
        return None
    others = np.abs(travel) > 0.05 * session.unit
    moved = listed(np.array(session.robot.joint_names)[others])
    return Finding(
        "silent",
        f"The reading of '{joint.name}' did not change{moved and f', but {moved} moved'}.",
        "Check its encoder, its coupling and its id.",
    )
