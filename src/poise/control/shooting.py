"""A problem's three kernels: the rollout, the expansion of every step, and the last knot.

Costs are expanded by Gauss-Newton, so their Hessians are never indefinite. `riccati` defines the
layout of the results.
"""

from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca
import numpy as np

from poise.compiler.graph import Graph, symbols
from poise.compiler.kernel import Kernel
from poise.compiler.parameters import Parameters
from poise.control.goals import PLANNER_MARGINS
from poise.control.problem import Problem
from poise.core.arrays import Array, Expression
from poise.model.costs import Knot, Term, excess, expanded, weight_matrix
from poise.model.envelope import stopping_point
from poise.model.integrators import step
from poise.model.steps import linear_step


class Kernels(NamedTuple):
    rollout: Kernel
    expansion: Kernel
    final: Kernel


def parameters_of(problem: Problem, terms: Sequence[Term]) -> Parameters:
    """Return the numbers that the kernels read at run time."""
    robot, envelope, n = problem.robot, problem.envelope, problem.robot.n
    lower, upper = envelope.bounds(PLANNER_MARGINS)
    speed = np.minimum(robot.velocity_limit, 10 * envelope.frequency * envelope.unit)
    weights: dict[str, Array] = {}
    for i, term in enumerate(terms):
        weights[f"weight{i}"] = term.weight
        weights[f"final{i}"] = term.weight if term.final_weight is None else term.final_weight
    return Parameters(
        dt=problem.dt,
        disturbance=np.zeros(n),
        start=np.r_[problem.start, np.zeros(n)],
        goal=np.zeros(2 * n),
        xyz=np.zeros(3),
        rotation=np.eye(3),
        turns=0.0,
        factors=np.ones(len(terms)),
        effort_limit=robot.effort_limit if "effort" in problem.limits else np.full(robot.m, np.inf),
        lower=lower,
        upper=upper,
        scale=np.r_[envelope.unit, speed],
        braking=envelope.braking,
        reaction=np.where(np.isfinite(envelope.braking), envelope.reaction, 0.0),
        model=robot.parameters.values,
        **weights,
    )


def compile_kernels(problem: Problem, terms: Sequence[Term], parameters: Parameters) -> Kernels:
    """Return the kernels that `descent` calls."""
    motion = problem.integrator if problem.robot.steps is None else "a table"
    key = (motion, limited_entries(problem), [t.key for t in terms], parameters.layout)
    graphs, kernel = _Graphs(problem, terms, parameters), problem.robot.kernel
    return Kernels(
        kernel("rollout", key, graphs.rollout),
        kernel("derivatives", key, graphs.expansion, wide=True),
        kernel("final cost", key, graphs.final),
    )


def table_of(problem: Problem) -> Array:
    """Return the model of each step. Its rows are empty if one model serves for all."""
    steps = problem.robot.steps
    return np.zeros((problem.horizon, 0)) if steps is None else steps.table()


def limited_entries(problem: Problem) -> list[int]:
    """Return the entries of the state that the planner keeps inside limits."""
    robot = problem.robot
    position = np.isfinite([robot.lower, robot.upper]).any(axis=0) & ("position" in problem.limits)
    velocity = np.isfinite(robot.velocity_limit) & ("velocity" in problem.limits)
    return [int(i) for i in np.flatnonzero(np.r_[position, velocity])]


class _Cost(NamedTuple):
    values: Expression
    """The task's cost and the limits' penalty."""
    multipliers: Expression
    gradient: Expression
    hessian: Expression


class _Graphs:
    def __init__(self, problem: Problem, terms: Sequence[Term], parameters: Parameters) -> None:
        self._problem, self._terms, self._robot = problem, terms, problem.robot
        self._nx, m = 2 * self._robot.n, self._robot.m
        self._x, self._u = symbols(self._nx), symbols(m)
        self._x_reference, self._u_reference = symbols(self._nx), symbols(m)
        self._multipliers, self._stiffness = symbols(self._nx), symbols(1)
        values, self._p = parameters.symbols(model=self._robot.dynamics.parameters)
        self._shared = [values, self._stiffness]
        self._row = symbols(table_of(problem).shape[1])
        self._references = [self._x_reference, self._u_reference, self._multipliers, self._row]

    def rollout(self) -> Graph:
        nx, m, limit = self._nx, self._robot.m, self._p["effort_limit"]
        x_plan, u_plan, gain, share = symbols(nx), symbols(m), symbols(m, nx + 1), symbols(1)
        error = self._robot.symbolic_difference(self._x, x_plan)
        u = u_plan + gain @ ca.vertcat(error, share)
        u = ca.fmin(ca.fmax(u, -limit), limit)
        cost = self._cost(final=False)
        results = [self._step(None)[0], cost.values, cost.multipliers]
        outputs = [u, *ca.substitute(results, [self._u], [u])]
        inputs = [self._x, x_plan, u_plan, gain, *self._references]
        return Graph(inputs, outputs, [*self._shared, share], fanned=[self._x, share])

    def expansion(self) -> Graph:
        nx, cost = self._nx, self._cost(final=False)
        slopes = self._step(ca.vertcat(self._x, self._u))[1]
        dynamics = ca.horzcat(slopes[:, :nx], ca.SX(nx, 1), slopes[:, nx:])
        rows = ca.horzcat(cost.hessian[:, :nx], cost.gradient, cost.hessian[:, nx:])
        costs = ca.vertcat(rows[:nx, :], ca.SX(1, rows.size2()), rows[nx:, :])
        return Graph([self._x, self._u, *self._references], [dynamics, costs], self._shared)

    def final(self) -> Graph:
        nx, cost = self._nx, self._cost(final=True)
        value = ca.horzcat(cost.hessian[:nx, :nx], cost.gradient[:nx])
        inputs = [self._x, self._x_reference, self._multipliers]
        return Graph(inputs, [value, cost.values, cost.multipliers], self._shared)

    def _step(self, variables: Expression | None) -> tuple[Expression, Expression]:
        if self._robot.steps is not None:
            return linear_step(self._row, self._x, self._u, self._robot.circular)
        model, p = self._robot.dynamics, self._p
        effort = model.on_all_joints(self._u) + p["disturbance"]
        return step(model, self._problem.integrator, self._x, effort, p["dt"], variables)

    def _cost(self, final: bool) -> _Cost:
        p, z = self._p, ca.vertcat(self._x, self._u)
        knot = Knot(self._robot, self._x, self._u, self._x_reference, self._u_reference, p)
        past, stiffness = self._past_limits(), self._stiffness
        parts = [(past, stiffness * ca.SX.eye(self._nx))]
        for i, term in enumerate(self._terms):
            residual, factor = term.residual(knot), p["factors"][i]
            if not final:
                parts.append(
                    (residual, weight_matrix(factor * p["dt"] * p[f"weight{i}"], residual.numel()))
                )
            elif not ca.depends_on(residual, self._u):
                parts.append((residual, weight_matrix(factor * p[f"final{i}"], residual.numel())))
        values, gradient, hessian = expanded(parts, z)
        return _Cost(ca.vertcat(sum(values[1:]), values[0]), stiffness * past, gradient, hessian)

    def _past_limits(self) -> Expression:
        p, n, entries = self._p, self._robot.n, limited_entries(self._problem)
        q, v = self._x[:n], self._x[n:]
        limited = ca.vertcat(stopping_point(q, v, p["braking"], p["reaction"]), v)
        shifted = limited + p["scale"] * self._multipliers / self._stiffness
        past = ca.SX.zeros(self._nx)
        for i in entries:
            past[i] = excess(shifted[i], p["lower"][i], p["upper"][i]) / p["scale"][i]
        return past
