"""What `reinforce` and `pegasus` share: a policy as a vector, and the payoff of a trial."""

from dataclasses import replace

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError, unknown_name
from poise.core.laws import Network
from poise.learning.learner import Options
from poise.learning.networks import likely_states, new_network
from poise.learning.search import PolicySearch
from poise.learning.trials import has_fallen
from poise.tasks.task import Task

# Each kind's efforts, or its noise, as multiples of a search's first noise.
_LEVELS = {"gaussian": (), "logistic": (-1.0, 1.0), "softmax": (-1.25, 0.0, 1.25)}
_NOISE = 1.0
# A robot has fallen once a joint is this many large moves further from its goal than at first.
# A driven joint must be free to travel, as a cart does to get under its pole.
_DRIVEN_LEASH, _PASSIVE_LEASH = 1.4, 0.2
# The scale of a joint's error is its leash, and of its velocity this many leashes a time constant.
# The smaller, the sooner its gain is learned. A cart that learns its place before its speed pushes
# towards the middle, which delays its fall and never cures it.
_DRIVEN_PACE, _PASSIVE_PACE = 0.7, 2.0
# The cost, in those of a typical state, that halves a reward. Were it less, saving effort in a
# fall would pay better than falling later.
_LENIENCE = 4.0


class DirectSearch(PolicySearch):
    def __init__(self, task: Task, options: Options) -> None:
        if options.policy not in _LEVELS:
            raise InputError(f"--policy: {unknown_name('policy', options.policy, _LEVELS)}")
        super().__init__(task, options, samples=1)
        self.robot = task.running_problem.robot
        self._driven = driven = np.isin(np.arange(self.robot.n), self.robot.driven)
        self.leash = np.where(driven, _DRIVEN_LEASH, _PASSIVE_LEASH) * task.derived.envelope.unit
        xs, goals = likely_states(task, np.random.default_rng(0), 256)
        holding = self.robot.statics(xs[:, : self.robot.n])[1][:, self.robot.driven]
        costs = self.objective.costs(xs, holding, goals[0])
        if not np.isfinite(costs).any():
            raise InputError(f"{task.path}: cost: it is nowhere finite. Check your own terms.")
        self._halving = _LENIENCE * float(np.median(costs[np.isfinite(costs)])) + 1e-300

    def first_network(self, random: np.random.Generator) -> Network:
        """Return a policy without a preference: linear, unless the task sets `learning.hidden`."""
        levels = np.outer(_LEVELS[self.options.policy], np.linalg.norm(self.first_noise, axis=1))
        levels = levels.clip(-self.robot.effort_limit, self.robot.effort_limit)
        hidden = self.task.settings.learning.hidden or ()
        network = new_network(self.task, random, _NOISE * self.first_noise, hidden, levels)
        pace = np.where(self._driven, _DRIVEN_PACE, _PASSIVE_PACE)
        speeds = pace * self.task.derived.envelope.frequency * self.leash
        network.scale[: 2 * self.robot.n] = np.r_[self.leash, speeds]
        return network

    def rewards(self, xs: Array, us: Array, goal: Array) -> Array:
        """Return each step's reward, for trials with one goal: (..., steps).

        It is 1 at no cost, and tends to 0 as the cost grows. From a fall on it is 0, so that
        ending a trial early never pays.
        """
        rows = (each.reshape(-1, each.shape[-1]) for each in (xs[..., :-1, :], us))
        costs = self.objective.costs(next(rows), next(rows), goal).reshape(us.shape[:-1])
        fallen = has_fallen(self.robot, xs, goal, self.leash)[..., 1:].cumsum(axis=-1) > 0
        return np.where(fallen | ~np.isfinite(costs), 0.0, 1 / (1 + costs / self._halving))


def unit_of(network: Network) -> Array:
    """Return the matrix whose columns are equally large changes of the outputs."""
    return np.eye(len(network.biases[-1])) if len(network.levels) else network.noise


def moved(network: Network, step: Array) -> Network:
    """Return `network` after a `step` in its parameters.

    A step holds each layer's weights with its biases as a last row, the outputs' in `unit_of`.
    """
    changes = layers_in(network, step)
    changes[-1] = changes[-1] @ unit_of(network).T
    weights = tuple(old + new[:-1] for old, new in zip(network.weights, changes, strict=True))
    biases = tuple(old + new[-1] for old, new in zip(network.biases, changes, strict=True))
    return replace(network, weights=weights, biases=biases)


def layers_in(network: Network, step: Array) -> list[Array]:
    """Return each layer's part of a step."""
    parts = np.split(step, np.cumsum(sizes_of(network))[:-1])
    return [part.reshape(-1, len(b)) for part, b in zip(parts, network.biases, strict=True)]


def sizes_of(network: Network) -> list[int]:
    return [(len(weights) + 1) * weights.shape[1] for weights in network.weights]
