"""The planner as a teacher: its plan, with gains and precisions, from any state."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from poise.control.search import find_first_plan, search
from poise.control.solver import Solver
from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.core.targets import Target
from poise.learning.imagination import Efforts
from poise.tasks.task import Task

_ITERATIONS, _TOLERANCE, _ROUNDS = 40, 1e-4, 6
# The pupil's way is kept unless another is this many times cheaper.
_WORTH_SWITCHING = 1.2
# A swing that ends further from its goal, in the cost's scales, is a poor local minimum.
_ARRIVED, _FRESH_GUESSES = 0.5, 4


@dataclass(frozen=True)
class Advice:
    """At step t, u = us[t] + gains[t]·(x − xs[t]). An error e in it costs ½·eᵀ·precisions[t]·e."""

    xs: Array
    us: Array
    gains: Array
    precisions: Array


class Teacher:
    """No answer depends on an earlier one."""

    def __init__(self, task: Task, dt: float, horizon: int | None = None) -> None:
        """It plans in steps of `dt`, and by default as far ahead as the task's planner."""
        problem = task.running_problem
        self.horizon = horizon or max(math.ceil(problem.horizon * problem.dt / dt - 1e-6), 2)
        self._problem = replace(problem, dt=dt, horizon=self.horizon)
        self._solver = Solver(self._problem)
        self.swings = isinstance(problem.strategy, Swing)
        self.aim(task.target)

    def aim(self, target: Target) -> Array:
        """Set the goal, and return its joint positions."""
        self._solver.aim(target, self._problem.start)
        return self._solver.parameters["goal"][: self._problem.robot.n].copy()

    def afresh(self, x: Array) -> Advice | None:
        """Return the best plan from first guesses, or None if none is finite."""
        self._solver.start_at(x)
        if self.swings:
            find_first_plan(self._solver)
        else:
            self._solver.regulate()
        return self._finished()

    def advice(self, x: Array, example: Advice, own: Array | None = None) -> Advice | None:
        """Return the plan from `x`, or None if it gets nowhere. A swing joins `example`'s path.

        Mirrored swings are equally good, and a network that is taught both learns neither. So the
        plan that descends from the pupil's `own` efforts is preferred.
        """
        if not self.swings:
            return self.afresh(x)
        first = int(self._distances(example.xs, x).argmin())
        return self._following(x, Advice(*(array[first:] for array in vars(example).values())), own)

    def imitating(self, x: Array, xs: Array, us: Array) -> Advice | None:
        """Return the plan that descends from a demonstration, which is tracked by LQR at first."""
        solver, known = self._solver, len(us)
        work, riccati = solver.work, solver.riccati
        solver.start_at(x)
        work.x_references[:known], work.u_references[:known] = xs, us
        solver.regulate()
        tracked = Advice(xs, us, riccati.gains[:known, :, :-1].copy(), riccati.curvatures[:known])
        return self._following(x, tracked, None)

    def astray(self, x: Array, example: Advice) -> float:
        """Return how far `x` is from a swing's path, in the cost's scales. A reach needs none."""
        q, robot = x[: len(x) // 2], self._problem.robot
        if not (np.isfinite(x).all() and (q.clip(robot.lower, robot.upper) == q).all()):
            return math.inf
        return float(self._distances(example.xs, x).min()) if self.swings else 0.0

    def efforts_of(self, plans: Sequence[Advice]) -> Efforts:
        """Return the feedback of a plan for each row. Its last step lasts."""
        xs, us, gains = (np.array([vars(p)[name] for p in plans]) for name in ("xs", "us", "gains"))

        def efforts(t: int, states: Array) -> Array:
            t = min(t, self.horizon - 1)
            errors = self._problem.robot.difference(states, xs[:, t])
            return us[:, t] + (gains[:, t] @ errors[..., None])[..., 0]

        return efforts

    def _following(self, x: Array, example: Advice, own: Array | None) -> Advice | None:
        solver, plan = self._solver, self._solver.work.plan
        known = min(len(example.us), self.horizon)
        solver.start_at(x)
        solver.regulate()
        plan.xs[:known], plan.us[:known] = example.xs[:known], example.us[:known]
        solver.riccati.gains[:known, :, :-1] = example.gains[:known]
        solver.improve(_ITERATIONS, _TOLERANCE, _ROUNDS)
        search(solver, () if own is None else (own,), 1 / _WORTH_SWITCHING)
        if own is not None and not self._arrives():
            guesses = self._problem.strategy.guesses(self.horizon, self._problem.dt)
            search(solver, islice(guesses, _FRESH_GUESSES))
        return self._finished() if self._arrives() else None

    def _distances(self, xs: Array, x: Array) -> Array:
        strategy = self._problem.strategy
        scale = strategy.state_scale if isinstance(strategy, Swing) else 1.0
        return np.linalg.norm(self._problem.robot.difference(xs, x) / scale, axis=-1)

    def _arrives(self) -> bool:
        if not self.swings or self._problem.terms:
            return True
        end, goal = self._solver.work.plan.xs[-1], self._solver.parameters["goal"]
        return bool(self._distances(end, goal) < _ARRIVED)

    def _finished(self) -> Advice | None:
        solver = self._solver
        solver.improve(_ITERATIONS, _TOLERANCE, _ROUNDS, warm=True)
        plan, precisions = solver.plan(0.0), solver.riccati.curvatures
        precisions = (precisions + precisions.swapaxes(1, 2)) / 2
        if plan.status == "failed" or not (np.linalg.eigvalsh(precisions) > 0).all():
            return None
        return Advice(plan.xs[:-1], plan.us, plan.gains, precisions)
