"""A policy's cost, estimated from trials of other policies by importance sampling.

With wᵢₜ the policy's density of trial i's efforts up to step t over that of the equal mixture of
all samplers, and Zₜ = Σᵢ wᵢₜ, the objective to minimise is Σₜ [Σᵢ wᵢₜ·cᵢₜ / Zₜ − w_r·log Zₜ].
Levine and Koltun, "Guided Policy Search", 2013. Weights are only ever held as logarithms.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from poise.core.arrays import Array
from poise.core.laws import Network
from poise.learning.training import Trainable


class Samples(NamedTuple):
    """Each array begins with the axes (trials, steps)."""

    inputs: Array
    outputs: Array
    """What a network would have had to draw: the unclipped effort, less the weight it carries."""
    taken: Array
    """1, or 0 once the trial has ended."""
    costs: Array
    mixture: Array
    """The logarithm of the mixture's density of the efforts so far, up to a constant."""

    def rows(self, chosen: NDArray[np.intp]) -> "Samples":
        return Samples(*(array[chosen] for array in self))


class Weighed(NamedTuple):
    cost: float
    """Without the regulariser."""
    size: float
    """The effective number of trials at the last step, where it is smallest as a rule."""
    weights: Array
    """The logarithm of each whole trial's."""


def log_densities(errors: torch.Tensor, noise: torch.Tensor, taken: torch.Tensor) -> torch.Tensor:
    """Return the log density of each trial's `errors` up to each step, under N(0, noise·noiseᵀ).

    `noise` is one matrix, or one for each step.
    """
    white = (torch.linalg.inv(noise) @ errors[..., None])[..., 0]
    volume = torch.linalg.slogdet(noise)[1] + errors.shape[-1] * math.log(math.tau) / 2
    return torch.cumsum(taken * (-white.square().sum(dim=-1) / 2 - volume), dim=1)


class Estimator:
    """The objective as a function of `model`'s parameters. The network's noise stays as it is."""

    def __init__(self, network: Network, samples: Samples, device: str = "cpu") -> None:
        self.model = model = Trainable(network, network.noise, device, torch.float64)
        self._z, self._noise = model.standardised(samples.inputs), model.tensor(network.noise)
        self._outputs, self._taken, self._costs, self._mixture = map(model.tensor, samples[1:])

    def log_weights(self) -> torch.Tensor:
        errors = self._outputs - self.model(self._z) @ self._noise.T
        return log_densities(errors, self._noise, self._taken) - self._mixture

    def objective(self, regulariser: float) -> torch.Tensor:
        """Raising `regulariser` keeps the network nearer to the samples."""
        logs = self.log_weights()
        return (logs.softmax(dim=0) * self._costs).sum() - regulariser * logs.logsumexp(dim=0).sum()

    @torch.no_grad()
    def weighed(self) -> Weighed:
        last = self.log_weights()[:, -1]
        size = 1 / last.softmax(dim=0).square().sum()
        return Weighed(float(self.objective(0.0)), float(size), last.cpu().numpy())

    def optimised(self, regulariser: float, iterations: int, reach: float) -> Network:
        """Return the network after at most `iterations` of L-BFGS.

        Left alone, it would learn the cheapest trial's noise by heart. So the step is shortened
        until the network is within `reach` nats a step of where it began.
        """
        began = [each.detach().clone() for each in self.model.parameters()]
        means = self.model(self._z).detach()
        optimiser = torch.optim.LBFGS(
            self.model.parameters(), max_iter=iterations, line_search_fn="strong_wolfe"
        )

        def evaluate() -> torch.Tensor:
            optimiser.zero_grad()
            value = self.objective(regulariser)
            value.backward()
            return value.detach()

        optimiser.step(evaluate)
        with torch.no_grad():
            while (self.model(self._z) - means).square().sum(dim=-1).mean() / 2 > reach:
                for each, first in zip(self.model.parameters(), began, strict=True):
                    each.lerp_(first, 0.25)
        return self.model.network()
