"""Says in words what went wrong in a recording."""

import numpy as np
from numpy.typing import NDArray

from poise.control.swing import Swing
from poise.reports.history import History
from poise.reports.page import Finding
from poise.reports.tracks import Spells

# A fault is lasting if it holds for the first share of the time, or for the second share and
# these seconds. A knock is over sooner.
_LASTING, _RECURRING, _RECURRING_SECONDS = 0.3, 0.05, 3.0
# The shares of the time from which saturation is told: after a failure, and in any reach.
_SATURATED, _ALWAYS_SATURATED = 0.05, 0.25
_LATE = 0.05
# Periods, or steps of the plan, beyond which even one delay is told.
_VERY_LATE = 5
# A normalised innovation of ten standard deviations.
_KNOCK = 100.0


def findings_of(history: History) -> list[Finding]:
    """Return what went wrong: a trip first, then causes before their effects."""
    model = _wrong_model(history) or _misfit(history) or _knock(history)
    checks = _trip, _never_let_go, _silence, _late_plans, _late_commands, _saturation
    found = [*(check(history) for check in checks), model, _outside(history), _limiting(history)]
    return [finding for finding in found if finding]


def _trip(history: History) -> Finding | None:
    if not (count := int(history.trips.count[0])):
        return None
    again = f" It tripped {count} times in all." * (count > 1)
    return Finding(
        "trip",
        "The guard tripped",
        f"At {history.since_release(history.trips.first[0]):.2f} s it took over with its safe "
        f"action: {history.first_trip}.{again}",
    )


def _never_let_go(history: History) -> Finding | None:
    if history.released is not None:
        return None
    return Finding(
        "never_let_go",
        "The robot was never let go",
        "The recording holds no applied effort. Every part of the loop must run, and hardware "
        "must be armed.",
    )


def _silence(history: History) -> Finding | None:
    longest = history.silence.peak[0]
    if not longest > min(_VERY_LATE * history.period, history.task.derived.timeout):
        return None
    return Finding(
        "silent_sensors",
        "Measurements paused",
        f"For up to {1e3 * longest:.0f} ms some joint was not measured, and the period is "
        f"{1e3 * history.period:.3g} ms. Check the sensors' rate, and the computer's load.",
    )


def _late_plans(history: History) -> Finding | None:
    oldest, due = history.plan_age.peak[0], history.plan_due
    late = history.late_plans
    if not (late.share[0] > _LATE or (late.count[0] and oldest > _VERY_LATE * due)):
        return None
    return Finding(
        "late_planner",
        "The planner was late",
        f"A new plan is due every {1e3 * due:.3g} ms, but none had come {_when(history, late)}. "
        f"The oldest in use was {1e3 * oldest:.0f} ms old. The planner was too slow, had stopped, "
        "or found no finite plan. Lower planner.horizon or planner.iterations, raise planner.dt, "
        "or give it a core of its own.",
    )


def _late_commands(history: History) -> Finding | None:
    worst, late = history.latency.peak[0], history.late_commands
    if not (late.share[0] > _LATE or worst > _VERY_LATE * history.period):
        return None
    return Finding(
        "late_commands",
        "Commands were late",
        f"They followed their measurement by more than the period, {1e3 * history.period:.3g} ms, "
        f"{_when(history, late)}, and by {1e3 * worst:.0f} ms at worst. Lower rate, or take load "
        "off the computer.",
    )


def _saturation(history: History) -> Finding | None:
    robot, saturated = history.task.robot, history.saturated
    j = int(saturated.count.argmax())
    if history.verdict is not None and history.verdict.verdict == "failure":
        enough = _SATURATED
    else:
        # A swing uses all that its motors give, on purpose.
        swings = isinstance(history.task.derived.strategy, Swing)
        enough = 2 * _ALWAYS_SATURATED if swings else _ALWAYS_SATURATED
    if saturated.share[j] < enough:
        return None
    key = "guard.cap" if history.effort_limit[j] < robot.effort_limit[j] else "robot.effort_limit"
    return Finding(
        "saturation",
        "A motor was in saturation",
        f"'{robot.driven_names[j]}' was at its effort limit of {history.effort_limit[j]:.4g} "
        f"{history.effort_unit(j)} {_when(history, saturated, j)}."
        f"{_others(robot.driven_names, saturated.share >= enough, j)} If the motor can give more, "
        f"raise {key}. Otherwise lighten the load, or choose an easier goal.",
    )


def _wrong_model(history: History) -> Finding | None:
    names, lasting = history.task.robot.driven_names, _lasting(history, history.mismatched)
    if not lasting.any():
        return None
    errors = history.unexplained.usual
    j = int(np.argmax(lasting * errors))
    mend = "Fit it with `poise fit TASK RECORDING --out DIR`"
    if history.models:
        mend = "The fitter has sent corrections. To keep them, run `poise fit` on this recording"
    return Finding(
        "wrong_model",
        "The model is wrong",
        f"On '{names[j]}' it left {errors[j]:.3g} {history.effort_unit(j)} unexplained on average, "
        f"beside a mean effort of {history.efforts.usual[j]:.3g}. That showed "
        f"{_when(history, history.mismatched, j)}.{_others(names, lasting, j)} Masses or friction "
        f"are off, or the robot carried or touched something. {mend}.",
    )


def _misfit(history: History) -> Finding | None:
    if not _lasting(history, history.surprised)[0]:
        return None
    return Finding(
        "wrong_model",
        "The model is wrong, or the sensors' settings",
        f"The measurements did not fit the filter's predictions "
        f"{_when(history, history.surprised)}: the normalised innovation averaged "
        f"{history.innovation.usual[0]:.3g}, and should be 1 or less. Check the noise and the "
        "delay under sensors, and fit the model with `poise fit TASK RECORDING --out DIR`.",
    )


def _knock(history: History) -> Finding | None:
    times, values = history.innovation.line(0)
    if not (history.surprised.count[0] and values.max() > _KNOCK) or history.outside.count.any():
        return None
    return Finding(
        "knock",
        "Something knocked the robot",
        f"At {history.since_release(times[values.argmax()]):.2f} s the measurements were "
        f"{np.sqrt(values.max()):.0f} standard deviations from the filter's prediction, though "
        "they fit for most of the time. That is a push, a collision or a sensor's glitch.",
    )


def _outside(history: History) -> Finding | None:
    names, outside = history.task.robot.joint_names, history.outside
    if not outside.count.any():
        return None
    j = int(outside.count.argmax())
    return Finding(
        "position_limit",
        "A joint passed its position limit",
        f"'{names[j]}' was outside its range {_when(history, outside, j)}."
        f"{_others(names, outside.count > 0, j)}",
    )


def _limiting(history: History) -> Finding | None:
    if history.limiting.share[0] < 0.5:
        return None
    return Finding(
        "limiting",
        "The guard held the controller back",
        f"It changed the command {_when(history, history.limiting)}, to keep within the limits of "
        "position, velocity and effort. Is the goal at a limit, or guard.cap too low?",
    )


def _lasting(history: History, spells: Spells) -> NDArray[np.bool_]:
    long = spells.count * history.period > _RECURRING_SECONDS
    return np.asarray((spells.share > _LASTING) | (long & (spells.share > _RECURRING)))


def _when(history: History, spells: Spells, j: int = 0) -> str:
    first, last = history.since_release(spells.first[j]), history.since_release(spells.last[j])
    return (
        f"for {max(spells.share[j], 0.001):.1%} of the time, between {first:.2f} and {last:.2f} s"
    )


def _others(names: list[str], affected: NDArray[np.bool_], told: int) -> str:
    others = [f"'{name}'" for j, name in enumerate(names) if affected[j] and j != told]
    return f" The same goes for {', '.join(others)}." if others else ""
