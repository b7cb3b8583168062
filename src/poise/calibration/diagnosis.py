"""Tells a wrong URDF from a wrong log, by fitting the log as it is and as it might be meant."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from poise.calibration import signs
from poise.calibration.joints import wrong_joint
from poise.calibration.trial import MOST_SCALE, Trial, try_out
from poise.core.errors import InputError, located
from poise.fitting.log import Log
from poise.fitting.rows import Held
from poise.model.robot import Robot

Efforts: TypeAlias = Literal["whole", "without-gravity"]

_MOST_CHECKED = 20
_SHORTEST, _TELLING = 0.5, 2.0
_MOST_NOTES = 8
_NOTABLE = 0.06


def diagnose(
    robot: Robot,
    logs: Sequence[Log],
    *,
    adds_gravity: bool,
    efforts: Efforts | None,
    scaled: bool,
    anyway: bool,
) -> tuple[Held, list[str]]:
    """Return the weight that the logs' efforts lack, and notes. A wrong log raises `InputError`.

    If the unit of the efforts is declared, they are `scaled`, and the robot may weigh anything. If
    the logs are to be fitted `anyway`, what only seems wrong becomes a note.
    """
    for log in logs:
        with located(log.name):
            signs.check_numbers(robot, log)
    longest = sorted(logs, key=lambda log: -log.duration)[:_MOST_CHECKED]
    least = np.clip(longest[0].duration, _SHORTEST, _TELLING)
    excerpts = [signs.excerpt(log) for log in longest if log.duration >= least]
    if not excerpts:
        raise InputError(
            f"{longest[0].name}: lasts only {longest[0].duration:.3g} s without a gap. Give some "
            "seconds of motion."
        )
    lively = [log for log in excerpts if signs.moving(robot, log).any()]
    if not lively:
        raise InputError(
            f"{longest[0].name}: the robot is at rest, which shows nothing of its dynamics. Log a "
            "motion of every joint, as `poise excite` makes."
        )
    notes = [
        f"{log.name}: the robot is at rest, so this adds little."
        for log in excerpts
        if not signs.moving(robot, log).any()
    ]
    held: Held = "nothing"
    if efforts == "without-gravity" or (adds_gravity and efforts is None):
        held = _held(robot, lively[0], may_be_whole=efforts is None)
        notes.append(_HELD[held])
    most_scale = math.inf if scaled else MOST_SCALE
    for log in lively:
        try:
            signs.check_velocities(robot, log)
            found = list(_check(robot, log, held, most_scale, closely=log is lively[0]))
        except InputError as error:
            if not anyway:
                raise InputError(
                    f"{log.name}: {error} If the log is right, add --anyway."
                ) from None
            found = [str(error)]
        notes += [f"{log.name}: {note}" for note in found]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"There are {len(notes) - _MOST_NOTES} more notes on the logs."]
    return held, notes


_HELD = {
    "nothing": "The drives add gravity, and the logged efforts include it.",
    "all": "The logged efforts lack gravity. The drives are taken to hold the robot's true weight.",
    "described": "The logged efforts lack gravity. The drives are taken to hold the URDF's weight.",
}


def _held(robot: Robot, log: Log, may_be_whole: bool) -> Held:
    choices: tuple[Held, Held] = ("described", "all")
    errors = {held: try_out(robot, log, held).error for held in choices}
    best = min(choices, key=errors.__getitem__)
    if may_be_whole and (whole := try_out(robot, log)).is_sound():
        return "nothing" if whole.error < 1.5 * errors[best] else best
    return best


def _check(robot: Robot, log: Log, held: Held, most_scale: float, closely: bool) -> Iterator[str]:
    """Yield what is doubtful about a log, and raise what is wrong with it."""
    if not log.efforts.any():
        raise InputError("the robot moves, but every effort is 0, which shows no mass.")
    given, outside = try_out(robot, log, held), signs.outside_limits(robot, log)
    if math.isinf(given.error):
        return
    sound = given.is_sound(most_scale)
    # A log that makes sense as it is counts as right unless another reading is far better.
    margin = 0.4 if sound else 1.2
    best, share = "", margin * given.unexplained
    for cause, other, other_held in _readings(robot, log, held, given.upturned):
        trial = try_out(robot, other, other_held)
        if trial.is_sound() and trial.unexplained < share and trial.error < margin * given.error:
            best, share = cause, trial.unexplained
    if not best and closely:
        best = wrong_joint(robot, log, held, given)
    if best or not sound:
        raise InputError(best or _why_unsound(robot, given))
    if given.upturned:
        yield (
            f"it puts the weight on '{given.upturned}' on the other side than the URDF does. If "
            "the log's zero is half a turn from the URDF's, add π to its angles and fit again."
        )
    if outside:
        yield f"'{outside[0]}' goes far past its limits. Check its zero, its unit and its limits."
    if given.unexplained > _NOTABLE:
        yield (
            f"the best fit leaves {given.unexplained:.0%} of the efforts unexplained, most on "
            f"'{given.worst}'. It may be of another robot, or hold contact, play or much noise."
        )
    if math.isfinite(most_scale) and not 0.8 < given.scale < 1.25:
        yield (
            f"it makes the robot {given.scale:.2g} times as heavy as the URDF says. Efforts in "
            "amperes, or a log of another robot of this shape, would look just the same. If they "
            "are currents, set sensors.effort_scale and fit again."
        )


def _readings(robot: Robot, log: Log, held: Held, upturned: str) -> Iterator[tuple[str, Log, Held]]:
    """Yield each usual mistake, and the log as it would be without it."""

    radians = np.where(robot.prismatic, 1.0, signs.DEGREE)
    # Shrunk to almost nothing, any motion is explained by a robot that stands still.
    wide = np.ptp(log.positions, axis=0) > 4
    if wide[~robot.prismatic].any():
        cause = "its angles seem to be in degrees. Give them in radians."
        yield cause, signs.rescaled(log, radians), held
    if wide[robot.prismatic].any():
        cause = "its distances seem to be in millimetres. Give them in metres."
        yield cause, signs.rescaled(log, np.where(robot.prismatic, 1e-3, 1.0)), held
    cause = "its efforts contradict gravity and the motion, and agree with the opposite sign."
    yield f"{cause} Negate them.", replace(log, efforts=-log.efforts), held
    if upturned:
        turn = math.pi * (np.array(robot.joint_names) == upturned)
        cause = f"the zero of '{upturned}' seems to be half a turn from the URDF's. Add π to it."
        yield cause, replace(log, positions=log.positions + turn), held
    elif held == "nothing":
        yield (
            "its efforts do not hold the robot against gravity. If the drives add that, say so "
            "with hardware.adds_gravity. If the efforts are in amperes, set sensors.effort_scale.",
            log,
            "all",
        )


def _why_unsound(robot: Robot, given: Trial) -> str:
    if given.is_sound(math.inf):
        return (
            f"its efforts contradict gravity and inertia: they are {given.scale:.2g} times what "
            "the URDF needs. If they are in amperes or another unit, give the N·m or N for each "
            f"with --set sensors.effort_scale=NUMBER (about {1 / given.scale:.2g}). If the URDF's "
            "masses really are that wrong, set it to 1. Or the log is of another robot."
        )
    return (
        f"seems to be of another robot: no possible masses for '{robot.tree.name}' explain it, "
        f"least of all on '{given.worst}'. If it is of this one, check each joint's column, sign "
        "and zero, that nothing is in degrees, milliseconds or amperes, and that the robot moved "
        "freely and well above the noise."
    )
