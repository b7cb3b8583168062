"""Model-predictive control: plan again and again, each time from the last plan."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from poise.compiler.graph import Graph, symbols
from poise.control.follower import Follower
from poise.control.problem import Problem
from poise.control.search import find_first_plan, mend_limits, search
from poise.control.solver import Solver
from poise.control.swing import Swing
from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.messages import ControllerKind, Estimate, Plan
from poise.core.targets import Target, TrajectoryTarget
from poise.model.integrators import step

_TOLERANCE, _ROUNDS = 1e-4, 6
# While a swing is this many units from its goal, each plan also tries some fresh guesses.
_FAR, _FRESH_GUESSES = 0.6, 2
_WORTH_SWITCHING = 1.1
# Knots times joints squared. Beyond this, fresh guesses would take longer than a period.
_LARGEST_SEARCHED = 2000


class MPC:
    """A receding-horizon planner. As "lqr" it only regulates about the reference."""

    def __init__(self, problem: Problem, iterations: int, kind: ControllerKind = "mpc") -> None:
        if problem.robot.steps is not None:
            raise InputError(
                "A model for each step holds only along one episode, so a receding horizon cannot "
                "use it. Plan the episode with poise.ILQR, or fit a Gaussian process or a network."
            )
        self._problem, self._iterations = problem, iterations
        self.kind = kind
        """It may change between plans."""
        self._solver = solver = Solver(problem)
        self._follower = Follower(problem.robot, problem.horizon)
        self._shift = self._follower.shifter(*solver.work.plan[:2], solver.riccati.gains)
        self._guesses = problem.strategy.guesses(problem.horizon, problem.dt)
        self._limit = solver.parameters["effort_limit"].copy()
        self._driven = np.array(problem.robot.driven)
        self._last: Plan | None = None
        self._step = problem.robot.kernel("step", problem.integrator, self._step_graph)
        self.aim(problem.target, problem.start)

    @property
    def goal(self) -> Array:
        """The joint positions that the planner heads for."""
        return self._solver.parameters["goal"][: self._problem.robot.n].copy()

    def aim(self, target: Target, near: Array) -> None:
        """Head for `target` from the next plan on; for a pose, by the solution nearest `near`."""
        self._trajectory = target if isinstance(target, TrajectoryTarget) else None
        self._solver.aim(target, near)

    def reweigh(self, factors: Array) -> None:
        """Set a factor on each term's weight, from the next plan on."""
        self._solver.reweigh(factors)

    def remodel(self, values: Array, before: Estimate, after: Estimate) -> None:
        """Plan with other values of the robot's parameters, from the next plan on.

        `before` is the last estimate for the old ones, and `after` the first for the new.
        """
        self._solver.remodel(values)
        if self._last is not None:
            driven, last = self._problem.robot.driven, self._last
            ratio = after.strength / before.strength
            us = ratio * (last.us - before.disturbance[driven]) + after.disturbance[driven]
            self._last = replace(last, us=us, gains=ratio[:, None] * last.gains)
            self._follower.load(self._last)

    def restart(self) -> None:
        """Forget the last plan."""
        self._last = None

    def plan(self, estimate: Estimate, lead: float = 0.0) -> Plan | None:
        """Return a finite plan, or None if there is none.

        The plan begins `lead` seconds after the estimate, where the last plan will have taken the
        robot. The last plan does not age while the robot is held. The efforts are those that the
        joints should feel, so that whoever follows the plan can correct them by a newer estimate.
        """
        solver, last, stamp, x = self._solver, self._last, estimate.stamp, estimate.x
        solver.parameters["disturbance"] = estimate.disturbance
        np.multiply(estimate.strength, self._limit, out=solver.work.limit)
        felt = estimate.disturbance[self._driven]
        if last is not None and estimate.held:
            last = replace(last, stamp=stamp)
            self._follower.load(last)
        elif last is not None and lead > 0:
            x, stamp = self._predict(estimate, lead), stamp + lead
        if self._trajectory is not None:
            solver.follow(self._trajectory, stamp)
        solver.start_at(x, lazily=True)
        if self.kind == "lqr":
            solver.regulate()
        else:
            if last is not None:
                self._refine(stamp, stamp - last.stamp, x, felt)
            if last is None or solver.status == "failed":
                find_first_plan(solver)
        if solver.status == "failed":
            return None
        self._last = solver.plan(stamp, estimate.model_stamp)
        np.add(self._last.us, felt, out=self._last.us)
        self._follower.load(self._last)
        return self._last

    def _refine(self, stamp: float, elapsed: float, x: Array, felt: Array) -> None:
        solver, problem = self._solver, self._problem
        self._shift(stamp)
        np.subtract(solver.work.plan.us, felt, out=solver.work.plan.us)
        multipliers = solver.work.multipliers
        kept = max(len(multipliers) - max(round(elapsed / problem.dt), 0), 0)
        multipliers[:kept] = multipliers[len(multipliers) - kept :]
        multipliers[kept:] = 0.0
        solver.improve(self._iterations, _TOLERANCE, _ROUNDS, warm=True)
        mend_limits(solver)
        if isinstance(problem.strategy, Swing) and elapsed > 0:
            away = problem.robot.difference(x[: problem.robot.n], self.goal) / problem.envelope.unit
            quick = problem.horizon * problem.robot.n**2 <= _LARGEST_SEARCHED
            fresh = _FRESH_GUESSES if quick and np.abs(away).max() > _FAR else 0
            search(solver, islice(self._guesses, fresh), _WORTH_SWITCHING)

    def _predict(self, estimate: Estimate, lead: float) -> Array:
        robot, x, disturbance = self._problem.robot, estimate.x, estimate.disturbance
        u = self._follower.effort(estimate.stamp, x, lead) - disturbance[self._driven]
        limit = estimate.strength * robot.effort_limit
        u = np.minimum(np.maximum(u, -limit), limit)
        steps, model = math.ceil(lead / self._problem.dt - 1e-6), self._solver.parameters["model"]
        for _ in range(steps):
            (x,) = self._step(x, u, disturbance, np.array([lead / steps]), model)
        return x

    def _step_graph(self) -> Graph:
        robot = self._problem.robot
        x, u, d, h = symbols(2 * robot.n), symbols(robot.m), symbols(robot.n), symbols(1)
        effort = robot.dynamics.on_all_joints(u) + d
        x_next, _ = step(robot.dynamics, self._problem.integrator, x, effort, h)
        return Graph([x, u, d, h], [x_next], [robot.dynamics.parameters])
