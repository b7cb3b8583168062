"""Adaptive guides: iLQR on the cost minus log π(u | x), which mends a network in its own manner."""

import numpy as np

from poise.compiler.routine import bind, compiled
from poise.control.riccati import Riccati, allocate, backward
from poise.core.arrays import Array
from poise.core.laws import Network, Schedule
from poise.learning.imagination import Imagination
from poise.learning.objective import Objective
from poise.policies.actor import NetworkActor
from poise.tasks.task import Task

_ITERATIONS, _TOLERANCE = 20, 1e-3
_STEP_SIZES = np.r_[0.0, 0.5 ** np.arange(7)]
# Of the differences that give the network's slopes, in SI units.
_PROBE = 1e-5


class Adapter:
    """Minimises Σ cost / `temperature` − log π on the model, with the most entropy."""

    def __init__(
        self, task: Task, dt: float, objective: Objective, goal: Array, temperature: float
    ) -> None:
        self._task, self._robot, self._goal = task, task.running_problem.robot, goal
        self._model, self._objective, self._share = (
            Imagination(task, dt),
            objective,
            1 / temperature,
        )

    def adapted(self, network: Network, guide: Schedule) -> tuple[Schedule, float]:
        """Return the controller that descends from `guide`, and the value at its mean."""
        robot, (steps, nx) = self._robot, guide.xs.shape
        work, value = allocate(steps, nx, robot.m), np.inf
        offsets = np.zeros_like(guide.us)
        for _ in range(_ITERATIONS):
            xs, us, values = self._tried(network, guide, offsets)
            best = int(np.nan_to_num(values, nan=np.inf).argmin())
            if not values[best] < (1 - _TOLERANCE) * value:
                break
            xs, us = xs[best].copy(), us[best].copy()
            work.dynamics[:] = self._model.slopes(xs, us)
            work.costs[:] = self._share * self._objective.expand(xs, us, self._goal)[0]
            work.costs[:] += self._surprises(network, xs, us)
            if not bind("the adaptive guide", _pass, work, us, robot.effort_limit)():
                break
            noise = np.linalg.cholesky(np.linalg.inv(work.curvatures))
            guide, value = Schedule(xs, us, work.gains[..., :-1].copy(), noise), values[best]
            offsets = work.gains[..., -1].copy()
        return guide, float(value)

    def _tried(
        self, network: Network, guide: Schedule, offsets: Array
    ) -> tuple[Array, Array, Array]:
        """Return the states, the efforts and the value for each step size."""

        def efforts(t: int, xs: Array) -> Array:
            feedback = self._robot.difference(xs, guide.xs[t]) @ guide.gains[t].T
            return guide.us[t] + _STEP_SIZES[:, None] * offsets[t] + feedback

        starts = np.tile(guide.xs[0], (len(_STEP_SIZES), 1))
        xs, us = self._model.exactly(starts, efforts, len(offsets))
        rows = np.concatenate(xs[:, :-1]), np.concatenate(us)
        white = (rows[1] - self._means(network, rows[0])) @ np.linalg.inv(network.noise).T
        costs = self._share * self._objective.costs(*rows, self._goal) + (white**2).sum(axis=1) / 2
        return xs[:, :-1], us, costs.reshape(len(us), -1).sum(axis=1)

    def _surprises(self, network: Network, xs: Array, us: Array) -> Array:
        """Return the L of −log π at each step, with the network linearised."""
        (steps, nx), m = xs.shape, us.shape[1]
        probes = xs[:, None] + _PROBE * np.eye(nx + 1, nx)
        means = (
            self._means(network, np.concatenate(probes)).reshape(steps, nx + 1, m).swapaxes(1, 2)
        )
        slopes = (means[..., :nx] - means[..., nx:]) / _PROBE
        parts = -slopes, us[..., None] - means[..., nx:], np.tile(np.eye(m), (steps, 1, 1))
        white = np.linalg.inv(network.noise) @ np.concatenate(parts, axis=2)
        return white.swapaxes(1, 2) @ white

    def _means(self, network: Network, xs: Array) -> Array:
        actor = NetworkActor(network, self._robot, self._task.frame, rows=len(xs))
        return np.add(*actor.evaluate(xs, self._goal))


@compiled
def _pass(work: Riccati, us: Array, limit: Array) -> int:
    return backward(work, us, limit, 0.0)
