"""The search for a good plan among the local minima."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np

from poise.control.rollouts import COST, VIOLATION
from poise.control.solver import Solver
from poise.core.arrays import Array

_FIRST_GUESSES = 24
_ITERATIONS, _TOLERANCE, _ROUNDS = 60, 1e-3, 6
# A plan that passes a limit by a tenth of its scale counts as twice as costly.
_VIOLATION_PRICE, _NOTABLE_VIOLATION = 10.0, 0.05
_WORTH_CATCHING = 0.9


def find_first_plan(solver: Solver) -> None:
    """Start again from the best of LQR along the reference and the strategy's guesses."""
    problem = solver.problem
    solver.regulate()
    solver.improve(_ITERATIONS, _TOLERANCE, _ROUNDS)
    search(solver, islice(problem.strategy.guesses(problem.horizon, problem.dt), _FIRST_GUESSES))


def search(solver: Solver, guesses: Iterable[Array], advantage: float = 1.0) -> None:
    """Descend from each guess, and keep one whose cost beats the plan's by `advantage`.

    A descent cannot undo a whole turn, so a plan that swings through the goal and comes round
    again is also tried with the regulator catching it the first time.
    """
    if (knot := _knot_to_catch(solver)) is not None:
        with _keeping_best(solver, 1.0) as consider:
            solver.hand_to_regulator(knot)
            consider()
    with _keeping_best(solver, advantage) as consider:
        for us in guesses:
            solver.guess(us)
            consider()
            if (knot := _knot_to_catch(solver)) is not None:
                solver.hand_to_regulator(knot)
                consider()


def mend_limits(solver: Solver) -> None:
    """If the plan is well past a limit, try LQR along the reference too, and keep the better."""
    if solver.work.report[VIOLATION] > _NOTABLE_VIOLATION:
        with _keeping_best(solver, 1.0) as consider:
            solver.regulate()
            consider()


def _knot_to_catch(solver: Solver) -> int | None:
    """Return the knot from which the regulator promises to do better than the plan, if any."""
    if solver.regulator is None or solver.status == "failed":
        return None
    plan = solver.work.plan
    errors = solver.problem.robot.difference(plan.xs, solver.work.x_references)
    spent = np.cumsum(plan.costs[:, 0]) - plan.costs[:, 0]
    totals = spent + 0.5 * ((errors @ solver.regulator.cost_to_go) * errors).sum(axis=1)
    knot = int(np.argmin(totals))
    return knot if totals[knot] < _WORTH_CATCHING * totals[-1] else None


@contextmanager
def _keeping_best(solver: Solver, advantage: float) -> Iterator[Callable[[], None]]:
    """Yield a call that descends from the present guess, and end with the best plan of all."""
    work = solver.work
    buffers = (*work.plan, solver.riccati.gains, work.multipliers, work.report)
    best, status, kept = _merit(solver) / advantage, solver.status, [b.copy() for b in buffers]

    def consider() -> None:
        nonlocal best, status, kept
        solver.improve(_ITERATIONS, _TOLERANCE, _ROUNDS)
        if _merit(solver) < best:
            best, status, kept = _merit(solver), solver.status, [b.copy() for b in buffers]

    yield consider
    solver.status = status
    for buffer, values in zip(buffers, kept, strict=True):
        buffer[:] = values


def _merit(solver: Solver) -> float:
    if solver.status == "failed":
        return np.inf
    report = solver.work.report
    return float(report[COST] * (1 + _VIOLATION_PRICE * report[VIOLATION]))
