"""The strategy for a robot that must use its own dynamics: it has passive joints or weak motors.

The reference is the goal at rest. The default cost ends with the cost to go of the regulator at
the goal, and plans start from several guesses, because hanging still is a stationary point.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from poise.compiler.graph import Graph
from poise.compiler.parameters import Parameters
from poise.core.arrays import Array
from poise.model import costs
from poise.model.robot import Robot


@dataclass(frozen=True)
class Swing:
    frequency: float
    """The robot's slowest natural frequency at the goal, in rad/s."""
    state_scale: Array
    effort_scale: Array
    """An error of one scale in any entry costs as much as in any other."""
    guess_effort: Array
    """The size of the efforts in a first guess."""

    def terms(self, robot: Robot) -> tuple[costs.Term, ...]:
        """Return the default cost. The solver fills in its final weight."""
        weight = self.frequency / self.state_scale**2
        return (
            costs.state(weight, "reference").ending_with(np.diag(weight)),
            costs.effort(self.frequency / self.effort_scale**2, "reference"),
        )

    def referencer(
        self, robot: Robot, x0: Array, parameters: Parameters, guide: Array, xs: Array, us: Array
    ) -> Callable[[], object]:
        """Return a call that fills `xs` and `us` with the goal and the effort that holds it."""

        def build() -> Graph:
            values, p = parameters.symbols(model=robot.dynamics.parameters)
            holding = robot.dynamics.gravity(p["goal"][: robot.n]) - p["disturbance"]
            return Graph([], [p["goal"], holding[robot.driven]], [values])

        kernel = robot.kernel("rest", parameters.layout, build)
        repeat = kernel.bind(parameters.values, xs[1:], us, rows=len(us))

        def fill() -> None:
            repeat()
            xs[0] = xs[1]

        return fill

    def guesses(self, horizon: int, dt: float) -> Iterator[Array]:
        """Yield efforts without end: pairs of opposite waves near the natural frequency."""
        random, m = np.random.default_rng(0), len(self.guess_effort)
        times = dt * np.arange(horizon)[:, None]
        while True:
            rate = self.frequency * random.uniform(0.4, 1.3, m)
            phase, size = random.uniform(0, np.pi, m), random.uniform(0.2, 1.0, m)
            wave = size * self.guess_effort * np.sin(rate * times + phase)
            yield wave
            yield -wave
