"""The solver's buffers, and the trajectories that it tries.

Several step lengths are rolled out at once, one in each lane of the processor's vectors.
"""

from typing import NamedTuple

from poise.compiler.linalg import copy
from poise.compiler.primitives import run
from poise.compiler.routine import compiled
from poise.core.arrays import Array

# Entries of `Work.options` and of `Work.report`.
MOST_ITERATIONS, TOLERANCE, MOST_ROUNDS, FIRST_STIFFNESS, BOLD = range(5)
COST, ITERATIONS, VIOLATION = range(3)


class Trajectory(NamedTuple):
    xs: Array
    us: Array
    costs: Array
    """The task's cost and the limits' penalty at each knot."""
    multipliers: Array
    """What each multiplier should become, given this trajectory."""
    final: Array
    """The expansion of the last knot's cost. The plan's is the Riccati pass's `final`."""


class Fan(NamedTuple):
    """The step lengths that are tried at once, and their trajectories with a last axis for them."""

    steps: Array
    xs: Array
    us: Array
    costs: Array
    multipliers: Array


class End(NamedTuple):
    """The last knot of the trajectory that was last judged."""

    x: Array
    final: Array
    costs: Array
    multipliers: Array


class Work(NamedTuple):
    """A problem's kernels, by address, and the buffers that they work on."""

    rollout_kernel: int
    expansion_kernel: int
    final_kernel: int
    plan: Trajectory
    x0: Array
    fan: Fan
    end: End
    x_references: Array
    u_references: Array
    multipliers: Array
    table: Array
    """`LinearSteps.table`, or empty rows."""
    parameters: Array
    stiffness: Array
    limit: Array
    unit: Array
    options: Array
    report: Array


@compiled
def restart(work: Work, gains: Array) -> float:
    """Replace the plan by its own rollout, and return its merit."""
    roll_out(work, gains, 0.0)
    merit = judge(work, 0)
    accept(work, 0)
    return merit


@compiled
def roll_out(work: Work, gains: Array, step: float) -> None:
    """Fill the fan for `step`, its half, its quarter and so on."""
    plan, fan = work.plan, work.fan
    for lane in range(len(fan.steps)):
        fan.steps[lane] = step
        step *= 0.5
        for i in range(len(work.x0)):
            fan.xs[0, i, lane] = work.x0[i]
    inputs = (fan.xs, plan.xs, plan.us, gains)
    references = (work.x_references, work.u_references, work.multipliers, work.table)
    shared = (work.parameters, work.stiffness, fan.steps)
    outputs = (fan.us, fan.xs[1], fan.costs, fan.multipliers)
    run(work.rollout_kernel, len(gains), inputs + references + shared + outputs)


@compiled
def judge(work: Work, lane: int) -> float:
    """Fill `work.end` for one of the fan's trajectories, and return its merit."""
    fan, end, steps = work.fan, work.end, len(work.fan.us)
    merit = 0.0
    for i in range(len(end.x)):
        end.x[i] = fan.xs[steps, i, lane]
        merit += 0.0 * end.x[i]  # A state that is not finite, whether or not it costs.
    last = (end.x, work.x_references[steps], work.multipliers[steps])
    shared = (work.parameters, work.stiffness)
    run(work.final_kernel, 1, last + shared + (end.final, end.costs, end.multipliers))
    # No effort can mend a limit that the first knot passes.
    fan.costs[0, 1, lane] = 0.0
    for t in range(steps):
        merit += fan.costs[t, 0, lane] + fan.costs[t, 1, lane]
    return merit + (end.costs[0] + end.costs[1])


@compiled
def accept(work: Work, lane: int) -> None:
    """Make the trajectory that was last judged the plan, and report its cost."""
    plan, fan, end, steps = work.plan, work.fan, work.end, len(work.fan.us)
    _pick(plan.xs, fan.xs, lane)
    _pick(plan.us, fan.us, lane)
    _pick(plan.costs, fan.costs, lane)
    _pick(plan.multipliers, fan.multipliers, lane)
    copy(plan.costs[steps], end.costs)
    copy(plan.multipliers[steps], end.multipliers)
    copy(plan.final, end.final)
    for i in range(len(end.x)):
        plan.multipliers[0, i] = 0.0
    cost = 0.0
    for t in range(steps + 1):
        cost += plan.costs[t, 0]
    work.report[COST] = cost


@compiled
def _pick(out: Array, fanned: Array, lane: int) -> None:
    target, source, lanes = out.flat, fanned.flat, fanned.shape[2]
    for i in range(fanned.shape[0] * fanned.shape[1]):
        target[i] = source[i * lanes + lane]
