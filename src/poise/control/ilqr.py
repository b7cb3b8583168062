"""The iterative linear-quadratic regulator, for one whole solve."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from poise.control.entropy import GaussianController
from poise.control.problem import Problem
from poise.control.search import find_first_plan
from poise.control.solver import Solver
from poise.control.swing import Swing
from poise.core.arrays import checked
from poise.core.errors import InputError
from poise.core.messages import Plan

_TOLERANCE, _ROUNDS = 1e-7, 12


class HasProblem(Protocol):
    @property
    def problem(self) -> Problem: ...


class ILQR:
    """Plans for a task's robot, goal, cost and limits. All machine code is loaded on creation."""

    def __init__(self, task: HasProblem) -> None:
        self._solver = Solver(task.problem)
        self._problem = problem = self._solver.problem
        self._solver.aim(problem.target, problem.start)

    def solve(self, x0: ArrayLike, us: ArrayLike | None = None, max_iterations: int = 100) -> Plan:
        """Return the plan from x0 = [q, v]. No call depends on an earlier one.

        `us`, of shape (horizon, driven joints), is the first guess. Without it, the guess is LQR
        along the reference, or for a swing-up the best of a search from several guesses. With a
        model for each step, it is the episode that the model was fitted to.

        The plan's status is "converged", "max_iterations", "stalled" if no step helps or the
        state's limits cannot be kept, or "failed" if the numbers are not finite.
        """
        problem, solver = self._problem, self._solver
        if not max_iterations >= 0:
            raise InputError(f"max_iterations must be at least 0, not {max_iterations}.")
        solver.start_at(checked("x0", x0, (2 * problem.robot.n,)), lazily=True)
        if us is not None:
            solver.guess(checked("us", us, (problem.horizon, problem.robot.m)))
        elif (steps := problem.robot.steps) is not None:
            solver.regulate()
            solver.work.plan.xs[:-1], solver.work.plan.us[:] = steps.xs, steps.us
        elif isinstance(problem.strategy, Swing):
            find_first_plan(solver)
        else:
            solver.regulate()
        solver.improve(max_iterations, _TOLERANCE, _ROUNDS, bold=max_iterations > 0)
        return solver.plan(0.0)

    def maximum_entropy(self, plan: Plan, temperature: float = 1.0) -> GaussianController:
        """Return the controller about `plan` that minimises E[cost] − temperature·entropy.

        Raising `temperature` makes it explore more.
        """
        if not 0 < temperature < np.inf:
            raise InputError(f"temperature must be a positive number, not {temperature}.")
        local = self.solve(plan.xs[0], plan.us, max_iterations=0)
        if local.status == "failed":
            raise InputError("The plan is not finite, so there is no controller about it.")
        work = self._solver.riccati
        if not (np.linalg.eigvalsh(work.curvatures) > 0).all():
            raise InputError("An effort costs nothing, so its noise has no bound. Give it a cost.")
        covariances = temperature * np.linalg.inv(work.curvatures)
        # At a minimum k is zero. The pass above would lean on a limit that holds the plan back.
        means = local.us + (0.0 if plan.status == "converged" else work.gains[..., -1])
        return GaussianController(self._problem.robot, local.xs, means, local.gains, covariances)
