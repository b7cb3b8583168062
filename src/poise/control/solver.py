"""One problem's buffers and machine code, and the steps that iLQR and MPC are made of."""

from dataclasses import replace

import numpy as np

from poise.compiler.machine import lanes
from poise.compiler.routine import bind
from poise.compiler.sized import aligned
from poise.control import descent, riccati, shooting
from poise.control.goals import Goals
from poise.control.lqr import Regulator, unbounded_pass
from poise.control.problem import Problem
from poise.control.reach import Reach
from poise.control.rollouts import COST, ITERATIONS, End, Fan, Trajectory, Work
from poise.core.arrays import Array
from poise.core.messages import Plan, PlanStatus
from poise.core.targets import JointTarget, PoseTarget, Target, TrajectoryTarget

# Passing a limit by a whole unit at every knot first costs this many times the plan's own cost. A
# step cannot foresee a wall that it has not touched, so a stiff one stalls a poor guess. A soft one
# lets a good guess wander off.
_COLD_STIFFNESS, _WARM_STIFFNESS = 0.5, 30.0
# This many horizons of the regulator stand in for an infinite one.
_REGULATOR_HORIZONS = 4


class Solver:
    """Holds a trajectory with its gains, and improves it in place."""

    def __init__(self, problem: Problem) -> None:
        """A robot with a model for each step brings its own horizon and `dt`."""
        self._timeless: Solver | None = None
        if (table := problem.robot.steps) is not None:
            if not problem.terms and not isinstance(problem.strategy, Reach):
                envelope = replace(problem.envelope, robot=problem.robot.with_steps(None))
                self._timeless = Solver(replace(problem, envelope=envelope))
            problem = replace(problem, horizon=len(table), dt=table.dt)
        self.problem, robot, steps = problem, problem.robot, problem.horizon
        n, nx, m, strategy = robot.n, 2 * robot.n, robot.m, problem.strategy
        terms = problem.cost
        self.parameters = p = shooting.parameters_of(problem, terms)
        kernels = shooting.compile_kernels(problem, terms, p)
        self.riccati = riccati.allocate(steps, nx, m)
        states, us, costs = (steps + 1, nx), np.zeros((steps, m)), np.zeros((steps + 1, 2))
        fan = (), states, (steps, m), (steps, 2), (steps, nx)
        self.work = work = Work(
            rollout_kernel=kernels.rollout.address,
            expansion_kernel=kernels.expansion.address,
            final_kernel=kernels.final.address,
            plan=Trajectory(np.zeros(states), us, costs, np.zeros(states), self.riccati.final),
            x0=np.zeros(nx),
            fan=Fan(*(aligned(*shape, lanes()) for shape in fan)),
            end=End(np.zeros(nx), np.zeros((nx, nx + 1)), np.zeros(2), np.zeros(nx)),
            x_references=np.zeros((steps + 1, nx)),
            u_references=np.zeros((steps, m)),
            multipliers=np.zeros((steps + 1, nx)),
            table=shooting.table_of(problem),
            parameters=p.values,
            stiffness=np.ones(1),
            limit=p["effort_limit"],
            unit=problem.envelope.unit,
            options=np.zeros(5),
            report=np.zeros(3),
        )
        self.status: PlanStatus = "failed"
        self.regulator: Regulator | None = None
        """LQR at the goal, for a swing with the default cost."""
        self._x0, self._limited = work.x0, bool(shooting.limited_entries(problem))
        self._descend = bind("the solver", descent.descend, work, self.riccati)
        self._regulate = unbounded_pass(self.riccati)
        references, shared = (work.x_references, work.u_references), (p.values, work.stiffness)
        self._guide = np.zeros((steps, 3, n))
        self._prepare = [strategy.referencer(robot, self._x0, p, self._guide, *references)]
        self._prepared, self._refers = True, any("reference" in term.key for term in terms)
        if not problem.terms and isinstance(strategy, Reach):
            self._prepare.append(strategy.weigher(robot, self._x0, p))
        knots = (work.x_references[:-1], work.u_references)
        results = (self.riccati.dynamics, self.riccati.costs)
        self._expand_reference = kernels.expansion.bind(
            *knots, *knots, work.multipliers[:-1], work.table, *shared, *results, rows=steps
        )
        last = (work.x_references[-1], work.x_references[-1], work.multipliers[-1])
        self._expand_last_reference = kernels.final.bind(
            *last, *shared, self.riccati.final, work.end.costs, work.end.multipliers
        )
        robot.frame_pose(problem.start, problem.frame)  # So that no later goal compiles it.
        self._goals = Goals(problem)

    def aim(self, target: Target, near: Array) -> None:
        """Set the goal. Of the positions that reach a pose, take the nearest to `near`."""
        p, n = self.parameters, self.problem.robot.n
        self._guide[:] = 0.0
        p["goal"][:n] = self._goals.positions(target, near)
        if not isinstance(target, PoseTarget):
            pose = self.problem.robot.frame_pose(p["goal"][:n], self.problem.frame)
            target = PoseTarget(pose[:3, 3], pose[:3, :3])
        p["xyz"], p["turns"] = target.xyz, target.rotation is not None
        p["rotation"] = np.eye(3) if target.rotation is None else target.rotation
        self._end_with_regulator()

    def reweigh(self, factors: Array) -> None:
        """Set a factor on each term's weight."""
        self.parameters["factors"] = factors
        self._end_with_regulator()

    def remodel(self, values: Array) -> None:
        """Set the values of the robot's parameters."""
        self.parameters["model"] = values
        self._end_with_regulator()

    def follow(self, trajectory: TrajectoryTarget, stamp: float) -> None:
        """Set a goal that moves along `trajectory`, for a plan that begins at `stamp`."""
        problem = self.problem
        q, v = trajectory.sample(stamp + problem.dt * np.arange(problem.horizon + 1))
        q = np.clip(q, self._goals.lower, self._goals.upper)
        self.aim(JointTarget(q[0]), q[0])
        guide = self._guide
        guide[:, 0], guide[:, 1], guide[:, 2] = (
            q[:-1] - q[0],
            v[:-1],
            np.diff(v, axis=0) / problem.dt,
        )

    def start_at(self, x0: Array, *, lazily: bool = False) -> None:
        """Set the first state, and the reference and weights that follow from it.

        Done `lazily`, a reference that the cost does not read waits until `regulate` needs it.
        """
        self._x0[:], self._prepared = x0, self._refers or not lazily
        for prepare in self._prepare if self._prepared else ():
            prepare()

    def guess(self, us: Array) -> None:
        """Start again from these efforts, without feedback."""
        self.work.plan.us[:] = us
        self.work.plan.xs[:] = self.riccati.gains[:] = self.work.multipliers[:] = 0.0

    def regulate(self) -> None:
        """Start again from the reference, with the gains of LQR along it."""
        work = self.work
        if not self._prepared:
            self.start_at(self._x0)
        self.guess(work.u_references)
        work.plan.xs[:] = work.x_references
        # So that the gains are the cost's alone, the limits' penalty is as good as off.
        work.stiffness[0] = 1e-300
        self._expand_reference()
        self._expand_last_reference()
        sound = self._regulate() and np.isfinite(self.riccati.gains).all()
        if not sound:
            self.riccati.gains[:] = 0.0
        self.status, work.report[:] = "converged" if sound else "failed", 0.0

    def improve(
        self,
        iterations: int,
        tolerance: float,
        rounds: int,
        *,
        warm: bool = False,
        bold: bool = False,
    ) -> None:
        """Take at most `iterations` steps, in at most `rounds` of tightening the state's limits.

        It stops once a step promises less than `tolerance` times the cost. A `warm` guess
        already keeps the limits. `descent` says what it is to be `bold`.
        """
        stiffness = _WARM_STIFFNESS if warm else _COLD_STIFFNESS
        self.work.options[:] = iterations, tolerance, rounds * self._limited, stiffness, bold
        self.status = descent.STATUSES[self._descend()]

    def hand_to_regulator(self, knot: int) -> None:
        """From `knot` on, guess the goal, with the regulator's gain."""
        work, plan = self.work, self.work.plan
        if self.regulator is not None:
            plan.xs[knot:], plan.us[knot:] = work.x_references[knot:], work.u_references[knot:]
            self.riccati.gains[knot:, :, :-1], work.multipliers[knot:] = self.regulator.gain, 0.0

    def plan(self, stamp: float, model_stamp: float = 0.0) -> Plan:
        """Return a copy of the trajectory."""
        plan, report = self.work.plan, self.work.report
        arrays = plan.xs.copy(), plan.us.copy(), self.riccati.gains[..., :-1].copy()
        cost, iterations = float(report[COST]), int(report[ITERATIONS])
        return Plan(stamp, self.problem.dt, *arrays, cost, iterations, self.status, model_stamp)

    def _end_with_regulator(self) -> None:
        """Make a swing's default cost end with the cost to go of the regulator at the goal."""
        if self.problem.terms or isinstance(self.problem.strategy, Reach):
            return
        p = self.parameters
        if (timeless := self._timeless) is not None:
            # The steps of an episode say nothing of what comes after it.
            for name in ("goal", "factors", "model"):
                timeless.parameters[name] = p[name]
            timeless._end_with_regulator()
            p["final0"] = timeless.parameters["final0"]
            return
        self.start_at(p["goal"])
        p["final0"], self.regulator = np.diag(p["weight0"]), None
        for _ in range(_REGULATOR_HORIZONS):
            self.regulate()
            if self.status != "failed":
                gain, value = self.riccati.gains[0, :, :-1], self.riccati.value[:, :-1]
                self.regulator = Regulator(gain.copy(), value.copy())
                p["final0"] = value / p["factors"][0]
