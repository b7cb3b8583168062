"""The iLQR iteration, as one routine around a problem's three kernels.

Limits on the state are an augmented Lagrangian: a penalty of stiffness ρ on the distance past a
limit, shifted by a multiplier that grows until the limit holds.

The backward pass bounds each effort as if the state did not change. Far from the optimum that
clamps, and so takes the feedback from, many efforts that the step would never bring to a limit.
A bold descent heeds only the limits that the plan is near, unless its last step had to be short. It
also takes half of a step where that gains more, and is slower to damp, as damping weakens the
feedback too. On an arm that halves the number of steps.
"""

import math

from poise.compiler.linalg import copy
from poise.compiler.primitives import run
from poise.compiler.routine import compiled
from poise.control.riccati import Riccati, backward
from poise.control.rollouts import (
    BOLD,
    COST,
    FIRST_STIFFNESS,
    ITERATIONS,
    MOST_ITERATIONS,
    MOST_ROUNDS,
    TOLERANCE,
    VIOLATION,
    Work,
    accept,
    judge,
    restart,
    roll_out,
)
from poise.core.arrays import Array
from poise.core.messages import PlanStatus

STATUSES: tuple[PlanStatus, ...] = ("converged", "max_iterations", "stalled", "failed")
_CONVERGED, _MAX_ITERATIONS, _STALLED, _FAILED = range(4)

_LINE_SEARCH_STEPS = 9
_SUFFICIENT_DECREASE = 1e-3
_LEAST_DAMPING, _MOST_DAMPING = 1e-4, 1e8
_STIFFENING = 5.0
# In units of the limit's scale; less than the margin that the planner keeps.
_ALLOWED_VIOLATION = 1e-3
_LOOSENESS = 0.01
_NEAR, _SHORT = 0.9, 0.2


@compiled
def descend(work: Work, riccati: Riccati) -> int:
    """Improve `work.plan` from the state `work.x0`; return an index into `STATUSES`.

    The first guess is the plan's efforts with the feedback of `riccati.gains` about its states.
    """
    plan, stiffness, report = work.plan, work.stiffness, work.report
    steps, rounds = len(plan.us), int(work.options[MOST_ROUNDS])
    stiffness[0], report[ITERATIONS], report[VIOLATION] = 1.0, 0.0, 0.0
    merit = restart(work, riccati.gains)
    if not math.isfinite(merit):
        return _FAILED
    # What it costs to end a large move away: a scale that does not vanish at the goal.
    scale = 0.0
    for i in range(len(work.unit)):
        scale += riccati.final[i, i] * work.unit[i] ** 2 / len(work.unit)
    stiffness[0] = work.options[FIRST_STIFFNESS] * (report[COST] + scale) / steps + 1e-300

    status, last_violation = _CONVERGED, math.inf
    for _ in range(max(rounds, 1)):
        if rounds > 0 and _is_pressed(work):
            merit = restart(work, riccati.gains)
        status = _minimise(work, riccati, merit, 1e-9 * scale)
        report[VIOLATION] = violation = _violation(work)
        copy(work.multipliers, plan.multipliers)
        if violation <= _ALLOWED_VIOLATION or status in (_MAX_ITERATIONS, _FAILED):
            return status
        if violation > 0.25 * last_violation:
            stiffness[0] *= _STIFFENING
        last_violation = violation
    return _STALLED


@compiled
def _minimise(work: Work, riccati: Riccati, merit: float, negligible: float) -> int:
    plan, report, most = work.plan, work.report, work.options[MOST_ITERATIONS]
    steps, damping, moved = len(plan.us), 0.0, True
    bold, step = work.options[BOLD] > 0.0, 1.0
    while damping <= _MOST_DAMPING:
        if moved:
            inputs = (plan.xs, plan.us, work.x_references, work.u_references, work.multipliers)
            model = (work.table, work.parameters, work.stiffness)
            run(work.expansion_kernel, steps, inputs + model + (riccati.dynamics, riccati.costs))
        moved = False
        riccati.qp.near[0] = _NEAR if bold and step > _SHORT else -math.inf
        definite = backward(riccati, plan.us, work.limit, damping)
        riccati.qp.near[0] = -math.inf
        if not definite:
            if damping * 10.0 > _MOST_DAMPING:
                return _FAILED
            damping = max(10.0 * damping, _LEAST_DAMPING)
            continue
        slope, bend = riccati.change[0], riccati.change[1]
        if not math.isfinite(slope + bend):
            return _FAILED
        # There is no gain in precision while the multipliers are still wrong.
        tolerance = work.options[TOLERANCE] + _LOOSENESS * min(_violation(work), 1.0)
        if -(slope + bend) <= tolerance * merit + negligible:
            return _CONVERGED if damping <= 1.0 else _STALLED
        if report[ITERATIONS] >= most:
            return _MAX_ITERATIONS

        step, lowered = _search_line(work, riccati.gains, merit, slope, bend)
        if step > 0.0:
            merit, moved = lowered, True
            report[ITERATIONS] += 1.0
            if report[ITERATIONS] >= most:
                return _MAX_ITERATIONS
        if step >= 0.5:
            damping = 0.1 * damping if damping > _LEAST_DAMPING else 0.0
        elif step < (0.01 if bold else 0.1):
            damping = max(10.0 * damping, _LEAST_DAMPING)
    return _STALLED


@compiled
def _search_line(
    work: Work, gains: Array, merit: float, slope: float, bend: float
) -> tuple[float, float]:
    """Halve the step until it gains enough, and accept it. Return it, and the plan's merit."""
    step, lanes = 1.0, len(work.fan.steps)
    for i in range(_LINE_SEARCH_STEPS):
        lane = i % lanes
        if lane == 0:
            roll_out(work, gains, step)
        tried = judge(work, lane)
        if tried - merit < _SUFFICIENT_DECREASE * step * (slope + step * bend):
            # Only its half is looked at, as every processor has that in the same rollout.
            if work.options[BOLD] and lane % 2 == 0 and judge(work, lane + 1) < tried:
                lane, step = lane + 1, 0.5 * step
            tried = judge(work, lane)
            accept(work, lane)
            return step, tried
        step *= 0.5
    return 0.0, merit


@compiled
def _violation(work: Work) -> float:
    """Return how far the plan is past a limit, or from one that its multiplier presses on."""
    old, new, worst = work.multipliers, work.plan.multipliers, 0.0
    for t in range(len(old) if work.options[MOST_ROUNDS] > 0 else 0):
        for i in range(old.shape[1]):
            worst = max(worst, abs(new[t, i] - old[t, i]))
    return worst / work.stiffness[0]


@compiled
def _is_pressed(work: Work) -> bool:
    """Return whether the plan's merit depends on the stiffness."""
    old, new = work.multipliers.flat, work.plan.multipliers.flat
    pressed = False
    for i in range(work.multipliers.size):
        pressed |= old[i] != 0.0 or new[i] != 0.0
    return pressed
