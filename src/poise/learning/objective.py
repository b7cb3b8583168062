"""The cost that policies are trained for. It has no clock, so that one network can be best for it.

It is the task's `cost` if there is one, and for a swing the planner's. A reach pays for speed, for
effort as the acceleration that it gives, and for its distance from the goal, which counts squared
when near and only linearly when far.
"""

import casadi as ca
import numpy as np

from poise.compiler.graph import Graph, symbols
from poise.compiler.parameters import Parameters
from poise.control.goals import PLANNER_MARGINS
from poise.control.reach import Reach
from poise.core.arrays import Array, Expression
from poise.core.settings import Triple
from poise.core.targets import PoseTarget
from poise.model import costs
from poise.model.costs import Knot, Term, expanded, weight_matrix
from poise.model.dynamics import solve
from poise.model.equations import rotation_error
from poise.tasks.task import Task

# A reach's bandwidth in rad/s, and at most this over its step.
_BANDWIDTH, _PER_STEP = 20.0, 0.4
# The distance, in radians, beyond which it counts linearly; and that along `learning.approach`.
_NEAR, _NEAR_ALONG = 0.05, 0.01
# With `learning.approach`: the weights of the distance along it, of tilt, and of the posture.
_ALONG, _TILT, _POSTURE = 0.6, 0.7, 0.4
# Speeds beyond this share of the limit are dear.
_CRUISE = 0.7
# For a swing, passing a limit costs this many times more than the same distance from the goal.
_SWING_WALL = 100.0
# Coulomb friction counts as the damping that it is at this share of a typical speed.
_SLOW = 0.1


def bandwidth_of(task: Task, dt: float) -> float:
    """Return the rate, in rad/s, at which a good policy settles."""
    strategy = task.derived.strategy
    return min(_BANDWIDTH, _PER_STEP / dt) if isinstance(strategy, Reach) else strategy.frequency


def effort_unit(task: Task, dt: float) -> Array:
    """Return the matrix whose columns are efforts that move the robot about equally much."""
    strategy, envelope, robot = (
        task.derived.strategy,
        task.derived.envelope,
        task.running_problem.robot,
    )
    if not isinstance(strategy, Reach):
        return np.diag(strategy.effort_scale)
    rest, w = np.zeros(robot.n), bandwidth_of(task, dt)
    slow = _SLOW * envelope.frequency * envelope.unit
    efforts = [robot.inverse_dynamics(task.start, v, rest) for v in (slow, -slow)]
    felt = robot.mass_matrix(task.start) + np.diag((efforts[0] - efforts[1]) / (2 * slow * w))
    return felt * w**2 * envelope.unit


class Objective:
    """Costs are for a step of `dt` seconds. z = [x, 1, u], as in `control.riccati`."""

    def __init__(self, task: Task, dt: float, pressing: float = 0.0) -> None:
        """Raising `pressing` makes effort along `learning.approach` dearer."""
        problem = task.running_problem
        robot, self._robot, self._frame = problem.robot, problem.robot, task.frame
        reaches = isinstance(problem.strategy, Reach) and not problem.terms
        terms = _reach_terms(task, dt, pressing) if reaches else problem.cost
        if not problem.terms:
            terms = (*terms, _walls(task, 1.0 if reaches else _SWING_WALL * bandwidth_of(task, dt)))
        self._parameters = p = Parameters(
            start=np.r_[task.start, np.zeros(robot.n)],
            goal=np.zeros(2 * robot.n),
            xyz=np.zeros(3),
            rotation=np.eye(3),
            turns=float(isinstance(task.target, PoseTarget) and task.target.rotation is not None),
            model=robot.parameters.values,
            **{f"weight{i}": dt * term.weight for i, term in enumerate(terms)},
        )

        def build() -> Graph:
            values, shared = p.symbols(model=robot.dynamics.parameters)
            x, u, nx = symbols(2 * robot.n), symbols(robot.m), 2 * robot.n
            held = x if isinstance(problem.strategy, Reach) else shared["goal"]
            holding = robot.dynamics.gravity(held[: robot.n])[robot.driven]
            knot = Knot(robot, x, u, shared["goal"], holding, shared)
            residuals = [term.residual(knot) for term in terms]
            weights = [shared[f"weight{i}"] for i in range(len(terms))]
            parts = [
                (r, weight_matrix(w, r.numel())) for r, w in zip(residuals, weights, strict=True)
            ]
            still = [part for part in parts if not ca.depends_on(part[0], u)]
            outputs = []
            for chosen, z in ((parts, ca.vertcat(x, u)), (still, x)):
                each, gradient, hessian = expanded(chosen, z)
                order = [*range(nx), z.numel(), *range(nx, z.numel())]
                whole = ca.blockcat([[hessian, gradient], [gradient.T, 2 * ca.SX(sum(each))]])
                outputs.append(whole[order, order])
            return Graph([x, u], outputs, [values])

        key = type(problem.strategy).__name__, [term.key for term in terms], p.layout
        self._kernel = robot.kernel("learner's cost", key, build)

    def expand(self, xs: Array, us: Array, goal: Array) -> tuple[Array, Array]:
        """Return each row's L about itself, and that of the terms without effort, over [x, 1].

        `goal` is joint positions. The cost itself is half the entry of the 1.
        """
        p, pose = self._parameters, self._robot.frame_pose(goal, self._frame)
        p["goal"][: len(goal)], p["xyz"], p["rotation"] = goal, pose[:3, 3], pose[:3, :3]
        running, still = self._kernel(xs, us, p.values, rows=len(xs))
        return running, still

    def costs(self, xs: Array, us: Array, goal: Array) -> Array:
        """Return the cost of each row."""
        one = xs.shape[1]
        return self.expand(xs, us, goal)[0][:, one, one] / 2


def _walls(task: Task, weight: float) -> Term:
    """Return the cost of leaving the joints' range, or of coming near their velocity limits."""
    robot, envelope = task.robot, task.derived.envelope
    lower, upper = (bound[: robot.n] for bound in envelope.bounds(PLANNER_MARGINS))
    speed = np.minimum(robot.velocity_limit, envelope.frequency * envelope.unit)
    cruise, scale = _CRUISE * robot.velocity_limit, np.r_[envelope.unit, speed]
    return costs.limits(weight / scale**2, np.r_[lower, -cruise], np.r_[upper, cruise])


def _reach_terms(task: Task, dt: float, pressing: float) -> tuple[Term, ...]:
    unit, lever = task.derived.envelope.unit, task.derived.envelope.size / 2
    frame, approach = task.frame, task.settings.learning.approach
    posed = isinstance(task.target, PoseTarget)

    def distance(knot: Knot) -> Expression:
        error = knot.robot.symbolic_difference(knot.q, knot.x_reference[: len(unit)]) / unit
        if not posed:
            return _softened(error)
        position, rotation = knot.robot.equations.frame_pose(knot.q, frame)
        offset = (position - knot.shared["xyz"]) / lever
        if approach is None:
            return _softened(0.7 * ca.vertcat(error, offset))
        axis = ca.SX(np.array(approach.direction) / np.linalg.norm(approach.direction))
        along = ca.dot(axis, offset)
        tilt = knot.shared["turns"] * rotation_error(rotation, knot.shared["rotation"])
        spin = ca.dot(axis, tilt)
        idle = ca.vertcat(spin, _unseen(knot, frame, error * unit) / unit)
        parts = offset - along * axis, _TILT * (tilt - spin * axis), _POSTURE * idle
        ahead = _ALONG * _softened(along - approach.beyond / lever, _NEAR_ALONG)
        return ca.vertcat(*map(_softened, parts), ahead)

    w, inverse = bandwidth_of(task, dt), np.linalg.inv(effort_unit(task, dt))
    if posed and approach is not None:
        inverse = np.vstack([inverse, pressing * _along(task, approach.direction) @ inverse])
    shape = _NEAR, _NEAR_ALONG, _ALONG, _TILT, _POSTURE
    key = "distance", repr((frame, approach, posed, lever, unit.tolist(), shape))
    return (
        Term(key, distance, np.ones(())),
        costs.state(np.r_[0 * unit, 1 / (w * unit) ** 2], "reference"),
        costs.effort(inverse.T @ inverse, "reference"),
    )


def _along(task: Task, direction: Triple) -> Array:
    """Return the motion, in the joints' units and of length 1, that most advances the frame."""
    nudges = 1e-6 * np.diag(task.derived.envelope.unit)
    places = np.array([task.robot.frame_pose(task.start + d, task.frame)[:3, 3] for d in nudges])
    slopes = (places - task.robot.frame_pose(task.start, task.frame)[:3, 3]) @ direction
    return slopes / (np.linalg.norm(slopes) + 1e-300)


def _unseen(knot: Knot, frame: str, error: Expression) -> Expression:
    """Return the part of the joints' `error` that, at the goal, would not move the frame."""
    q, goal = symbols(knot.robot.n), knot.x_reference[: knot.robot.n]
    position, rotation = knot.robot.equations.frame_pose(q, frame)
    pose = ca.vertcat(position, knot.shared["turns"] * ca.vec(rotation))
    slopes = ca.substitute(ca.jacobian(pose, q), q, goal)
    return solve(ca.SX.eye(knot.robot.n) + 1e5 * slopes.T @ slopes, error)


def _softened(error: Expression, near: float = _NEAR) -> Expression:
    return error / (1 + ca.sumsqr(error) / near**2) ** 0.25
