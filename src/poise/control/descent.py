"""The iLQR iteration, as one routine around a problem's three kernels.

Limits on the state are an augmented Lagrangian: a penalty of stiffness ρ on the distance past a
limit, shifted by a multiplier that grows until the limit holds.
"""

import math
from typing import NamedTuple

from poise.compiler.linalg import copy
from poise.compiler.primitives import run
from poise.compiler.routine import compiled
from poise.control.riccati import Riccati, backward
from poise.core.arrays import Array
from poise.core.messages import PlanStatus

STATUSES: tuple[PlanStatus, ...] = ("converged", "max_iterations", "stalled", "failed")
_CONVERGED, _MAX_ITERATIONS, _STALLED, _FAILED = range(4)

# Entries of `Work.knobs`, of `Work.options` and of `Work.report`.
STEP, STIFFNESS = range(2)
MOST_ITERATIONS, TOLERANCE, MOST_ROUNDS, FIRST_STIFFNESS = range(4)
COST, ITERATIONS, VIOLATION = range(3)

_LINE_SEARCH_STEPS = 9
_SUFFICIENT_DECREASE = 1e-3
_LEAST_DAMPING, _MOST_DAMPING = 1e-4, 1e8
_STIFFENING = 5.0
# In units of the limit's scale; less than the margin that the planner keeps.
_ALLOWED_VIOLATION = 1e-3
_LOOSENESS = 0.01


class Trajectory(NamedTuple):
    xs: Array
    us: Array
    costs: Array
    """The task's cost and the limits' penalty at each knot."""
    multipliers: Array
    """What each multiplier should become, given this trajectory."""
    final: Array
    """The expansion of the last knot's cost. The plan's is the Riccati pass's `final`."""


class Work(NamedTuple):
    """A problem's kernels, by address, and the buffers that they work on."""

    rollout_kernel: int
    expansion_kernel: int
    final_kernel: int
    plan: Trajectory
    trial: Trajectory
    x_references: Array
    u_references: Array
    multipliers: Array
    table: Array
    """`LinearSteps.table`, or empty rows."""
    parameters: Array
    knobs: Array
    limit: Array
    unit: Array
    options: Array
    report: Array


@compiled
def descend(work: Work, riccati: Riccati) -> int:
    """Improve `work.plan` from the state `work.trial.xs[0]`; return an index into `STATUSES`.

    The first guess is the plan's efforts with the feedback of `riccati.gains` about its states.
    """
    plan, knobs, report = work.plan, work.knobs, work.report
    steps, rounds = len(plan.us), int(work.options[MOST_ROUNDS])
    knobs[STIFFNESS], report[ITERATIONS], report[VIOLATION] = 1.0, 0.0, 0.0
    merit = _try(work, riccati.gains, 0.0)
    report[COST] = _accept(work)
    if not math.isfinite(merit):
        return _FAILED
    # What it costs to end a large move away: a scale that does not vanish at the goal.
    scale = 0.0
    for i in range(len(work.unit)):
        scale += riccati.final[i, i] * work.unit[i] ** 2 / len(work.unit)
    knobs[STIFFNESS] = work.options[FIRST_STIFFNESS] * (report[COST] + scale) / steps + 1e-300

    status, last_violation = _CONVERGED, math.inf
    for _ in range(max(rounds, 1)):
        if rounds > 0:
            merit = _try(work, riccati.gains, 0.0)
            _accept(work)
        status = _minimise(work, riccati, merit, 1e-9 * scale)
        report[VIOLATION] = violation = _violation(work)
        copy(work.multipliers, plan.multipliers)
        if violation <= _ALLOWED_VIOLATION or status in (_MAX_ITERATIONS, _FAILED):
            return status
        if violation > 0.25 * last_violation:
            knobs[STIFFNESS] *= _STIFFENING
        last_violation = violation
    return _STALLED


@compiled
def _minimise(work: Work, riccati: Riccati, merit: float, negligible: float) -> int:
    plan, report, most = work.plan, work.report, work.options[MOST_ITERATIONS]
    steps, damping, moved = len(plan.us), 0.0, True
    while damping <= _MOST_DAMPING:
        if moved:
            inputs = (plan.xs, plan.us, work.x_references, work.u_references, work.multipliers)
            model = (work.table, work.parameters, work.knobs)
            run(work.expansion_kernel, steps, inputs + model + (riccati.dynamics, riccati.costs))
        moved = False
        if not backward(riccati, plan.us, work.limit, damping):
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

        step = 1.0
        for _ in range(_LINE_SEARCH_STEPS):
            tried = _try(work, riccati.gains, step)
            if tried - merit < _SUFFICIENT_DECREASE * step * (slope + step * bend):
                merit, moved = tried, True
                break
            step *= 0.5
        if moved:
            report[COST] = _accept(work)
            report[ITERATIONS] += 1.0
            if report[ITERATIONS] >= most:
                return _MAX_ITERATIONS
        if step >= 0.5:
            damping = 0.1 * damping if damping > _LEAST_DAMPING else 0.0
        elif step < 0.1:
            damping = max(10.0 * damping, _LEAST_DAMPING)
    return _STALLED


@compiled
def _violation(work: Work) -> float:
    """Return how far the plan is past a limit, or from one that its multiplier presses on."""
    old, new, worst = work.multipliers, work.plan.multipliers, 0.0
    for t in range(len(old) if work.options[MOST_ROUNDS] > 0 else 0):
        for i in range(old.shape[1]):
            worst = max(worst, abs(new[t, i] - old[t, i]))
    return worst / work.knobs[STIFFNESS]


@compiled
def _try(work: Work, gains: Array, step: float) -> float:
    """Roll out `work.trial` and return its merit."""
    plan, trial, steps = work.plan, work.trial, len(gains)
    work.knobs[STEP] = step
    shared = (work.parameters, work.knobs)
    inputs = (trial.xs, plan.xs, plan.us, gains)
    references = (work.x_references, work.u_references, work.multipliers, work.table)
    outputs = (trial.us, trial.xs[1], trial.costs, trial.multipliers)
    run(work.rollout_kernel, steps, inputs + references + shared + outputs)
    last = (trial.xs[steps], work.x_references[steps], work.multipliers[steps])
    ends = (trial.final, trial.costs[steps], trial.multipliers[steps])
    run(work.final_kernel, 1, last + shared + ends)
    # No effort can mend a limit that the first knot passes.
    merit = trial.costs[0, 1] = 0.0
    for i in range(trial.xs.shape[1]):
        trial.multipliers[0, i] = 0.0
    for t in range(steps + 1):
        merit += trial.costs[t, 0] + trial.costs[t, 1]
    for i in range(trial.xs.shape[1]):
        merit += 0.0 * trial.xs[steps, i]  # A state that is not finite, whether or not it costs.
    return merit


@compiled
def _accept(work: Work) -> float:
    """Make the trial the plan, and return its cost."""
    plan, trial = work.plan, work.trial
    copy(plan.xs, trial.xs)
    copy(plan.us, trial.us)
    copy(plan.multipliers, trial.multipliers)
    copy(plan.costs, trial.costs)
    copy(plan.final, trial.final)
    cost = 0.0
    for t in range(len(trial.costs)):
        cost += trial.costs[t, 0]
    return cost
