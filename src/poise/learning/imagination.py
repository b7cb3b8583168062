"""Episodes on the robot's model, many at a time. They cost no robot time."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import casadi as ca
import numpy as np

from poise.compiler.graph import Graph, symbols
from poise.compiler.kernel import Kernel
from poise.core.arrays import Array
from poise.core.laws import Network
from poise.model.integrators import step
from poise.policies.actor import NetworkActor
from poise.tasks.task import Task

Efforts: TypeAlias = Callable[[int, Array], Array]
"""From a step's index and a state in each row to an effort in each row."""

# How unlike the model an imagined robot may be: by this share of its mass, and by a command that
# is late by this share of a step.
_MASS, _LATE = 0.15, 0.3
# As shares of the effort that swings a joint: Coulomb friction, the shove in each step, and a
# push that comes about once in an episode.
_FRICTION, _SHOVE, _PUSH = 0.03, 0.02, 0.7


class Episodes(NamedTuple):
    xs: Array
    """(rows, steps + 1, 2n)"""
    us: Array
    """(rows, steps, m), within the effort limits."""


class Imagination:
    """Steps of `dt` seconds, by the planner's model and integrator."""

    def __init__(self, task: Task, dt: float) -> None:
        self._task, self._dt, self._robot = task, dt, task.running_problem.robot
        self._step = self._kernel(slopes=False)

    def efforts_of(self, network: Network, goals: Array) -> Efforts:
        """Return the network's mean efforts, with a goal for each row."""
        actor = NetworkActor(network, self._robot, self._task.frame, rows=len(goals))
        return lambda _, xs: np.add(*actor.evaluate(xs, goals))

    def exactly(self, starts: Array, efforts: Efforts, steps: int) -> Episodes:
        """Return what the model itself does from each row of `starts`."""
        robot, rows = self._robot, len(starts)
        xs, us = np.zeros((steps + 1, *starts.shape)), np.zeros((steps, rows, robot.m))
        xs[0], none, h = starts, np.zeros((rows, robot.n)), np.full(rows, self._dt)
        for t in range(steps):
            us[t] = efforts(t, xs[t]).clip(-robot.effort_limit, robot.effort_limit)
            (xs[t + 1],) = self._step(xs[t], us[t], none, h, robot.parameters.values, rows=rows)
        return Episodes(xs.swapaxes(0, 1), us.swapaxes(0, 1))

    def roughly(
        self, starts: Array, efforts: Efforts, steps: int, random: np.random.Generator
    ) -> Episodes:
        """Return the estimates of robots that each differ in mass, friction and latency."""
        task, robot, rows = self._task, self._robot, len(starts)
        envelope, limit, n = task.derived.envelope, robot.effort_limit, robot.n
        inertia = 1 / np.diag(np.linalg.inv(robot.mass_matrix(task.start)))
        swing = inertia * envelope.frequency**2 * envelope.unit
        strength = 1 + _MASS * random.uniform(-1, 1, (rows, 1))
        friction = _FRICTION * swing * random.random((rows, n)) ** 2
        late = _LATE * self._dt * random.random(rows)
        rest, noise = (self._dt - late) / 2, self._estimate_noise()
        xs, us = np.zeros((steps + 1, *starts.shape)), np.zeros((steps, rows, robot.m))
        x, last = starts, robot.statics(starts[:, :n])[1][:, robot.driven]
        for t in range(steps):
            xs[t] = x + noise * random.standard_normal(x.shape)
            us[t] = efforts(t, xs[t]).clip(-limit, limit)
            size = np.where(random.random((rows, 1)) < 1 / steps, _PUSH, _SHOVE)
            shove = size * swing * random.standard_normal((rows, n))
            for u, h in ((last, late), (us[t], rest), (us[t], rest)):
                # No more friction than stops the joint within the step.
                extra = shove - (inertia * x[:, n:] / self._dt).clip(-friction, friction)
                (x,) = self._step(x, strength * u, extra, h, robot.parameters.values, rows=rows)
            last = us[t]
        xs[-1] = x
        return Episodes(xs.swapaxes(0, 1), us.swapaxes(0, 1))

    def slopes(self, xs: Array, us: Array) -> Array:
        """Return each row's F about itself, as in `control.riccati`."""
        rows, robot = len(us), self._robot
        rest = np.zeros((rows, robot.n)), np.full(rows, self._dt), robot.parameters.values
        return self._kernel(slopes=True)(xs, us, *rest, rows=rows)[0]

    def _estimate_noise(self) -> Array:
        sensors = self._task.settings.sensors
        speed = sensors.position_noise / self._dt + sensors.velocity * sensors.velocity_noise
        return np.repeat([sensors.position_noise, speed / 2], self._robot.n)

    def _kernel(self, *, slopes: bool) -> Kernel:
        robot, integrator = self._robot, self._task.running_problem.integrator

        def build() -> Graph:
            model, nx = robot.dynamics, 2 * robot.n
            x, u, extra, h = symbols(nx), symbols(robot.m), symbols(robot.n), symbols(1)
            z = ca.vertcat(x, u) if slopes else None
            result, F = step(model, integrator, x, model.on_all_joints(u) + extra, h, z)
            if slopes:
                result = ca.horzcat(F[:, :nx], ca.SX(nx, 1), F[:, nx:])
            return Graph([x, u, extra, h], [result], [model.parameters])

        return robot.kernel("imagined step", (integrator, slopes), build, wide=True)
