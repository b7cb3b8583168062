"""A policy's efforts, on the compiled path."""

from abc import ABC, abstractmethod
from typing import get_args

import numpy as np

from poise.compiler.primitives import run
from poise.compiler.routine import bind, compiled
from poise.core.arrays import Array
from poise.core.laws import InputKind, Law, Network, Schedule
from poise.model.robot import Robot
from poise.policies.forward import Layers, forward, layers_of
from poise.policies.inputs import input_names, inputs_kernel


class Actor(ABC):
    names: list[str]
    """Of its inputs."""
    inputs: Array
    """Those of the last call. The next overwrites them."""

    @abstractmethod
    def effort(self, step: int, x: Array, goal: Array, random: np.random.Generator | None) -> Array:
        """Return a sample of the effort, which is not clipped; without `random`, the likeliest."""


def actor_of(law: Law, robot: Robot, frame: str) -> Actor:
    return NetworkActor(law, robot, frame) if isinstance(law, Network) else _Timed(law, robot)


def load_kernels(robot: Robot, frame: str) -> None:
    """Load all the machine code that any policy of this robot may need."""
    noise, levels = np.eye(robot.m), np.zeros((0, robot.m))
    for kind in get_args(InputKind):
        ones = np.ones(len(input_names(robot, frame, kind)))
        head = (np.zeros((len(ones), robot.m)),), (np.zeros(robot.m),)
        NetworkActor(Network(kind, ones, ones, *head, noise, levels, False), robot, frame)


class NetworkActor(Actor):
    """Evaluates `rows` states at a time."""

    def __init__(self, network: Network, robot: Robot, frame: str, rows: int = 1) -> None:
        self._network, self.names = network, input_names(robot, frame, network.inputs)
        self.layers = layers_of(network, rows)
        self.inputs = self.layers.inputs[0]
        self._xs, self._goals = np.zeros((rows, 2 * robot.n)), np.zeros((rows, robot.n))
        self._weight, self._none = np.zeros((2, rows, robot.m))
        kernel = inputs_kernel(robot, frame, network.inputs)
        arguments = self._xs, self._goals, robot.parameters.values, self._weight
        self._run = bind("the policy", _evaluate, kernel.address, self.layers, arguments)

    def evaluate(self, xs: Array, goals: Array) -> tuple[Array, Array]:
        """Return the outputs and the effort that is added to them, until the next call."""
        self._xs[:], self._goals[:] = xs, goals
        self._run()
        return self.layers.outputs, self._weight if self._network.supported else self._none

    def effort(self, step: int, x: Array, goal: Array, random: np.random.Generator | None) -> Array:
        return self.efforts(x, goal, random)[0]

    def efforts(self, xs: Array, goals: Array, random: np.random.Generator | None) -> Array:
        """Return `effort` for each row."""
        outputs, support = self.evaluate(xs, goals)
        levels, noise = self._network.levels, self._network.noise
        if not len(levels):
            mean = outputs + support
            return mean if random is None else mean + random.standard_normal(mean.shape) @ noise.T
        logits = np.hstack([self._none, outputs]).reshape(-1, *levels.shape)
        # The largest of the logits plus Gumbel noise is a sample of their softmax.
        chosen = (logits if random is None else logits + random.gumbel(size=logits.shape)).argmax(1)
        return support + levels[chosen, np.arange(levels.shape[1])]


class _Timed(Actor):
    """Its inputs are the state's distance from the schedule's, and the goal, which it ignores."""

    def __init__(self, schedule: Schedule, robot: Robot) -> None:
        self._schedule, self._robot, self.inputs = schedule, robot, np.zeros(3 * robot.n)
        quantities = ("position", "velocity", "goal")
        self.names = [
            f"the {what} of '{name}'" for what in quantities for name in robot.joint_names
        ]

    def effort(self, step: int, x: Array, goal: Array, random: np.random.Generator | None) -> Array:
        law, t = self._schedule, min(step, len(self._schedule.us) - 1)
        error = self._robot.difference(x, law.xs[t])
        self.inputs[: len(x)], self.inputs[len(x) :] = error, goal
        mean = law.us[t] + law.gains[t] @ error
        return mean if random is None else mean + law.noise[t] @ random.standard_normal(len(mean))


@compiled
def _evaluate(kernel: int, layers: Layers, arrays: tuple[Array, Array, Array, Array]) -> int:
    xs, goals, parameters, weight = arrays
    run(kernel, len(xs), (xs, goals, parameters, layers.inputs, weight))
    return forward(layers)
