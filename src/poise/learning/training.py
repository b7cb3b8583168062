"""A policy's network in torch, and its regression onto efforts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.core.laws import Network

_BATCH, _RATE, _WARM_UP = 256, 3e-3, 20


class Lesson(NamedTuple):
    """For each row of a network's inputs: the outputs wanted, and how much an error matters."""

    inputs: Array
    targets: Array
    precisions: Array


def device_of(name: str) -> torch.device:
    """Return the device, or raise `InputError` if this machine's torch cannot use it."""
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, NotImplementedError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"--device: torch cannot use '{name}': {cause}") from None
    return device


class Trainable(torch.nn.Module):
    """A `Network` whose outputs are measured in the columns of `unit`, to be of like size."""

    def __init__(
        self, network: Network, unit: Array, device: str, dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__()
        self._network, self._unit = network, unit
        self._device, self._dtype = device_of(device), dtype
        inverse = np.linalg.inv(unit).T
        weights = [*network.weights[:-1], network.weights[-1] @ inverse]
        biases = [*network.biases[:-1], network.biases[-1] @ inverse]
        self.weights = torch.nn.ParameterList(map(self.tensor, weights))
        self.biases = torch.nn.ParameterList(map(self.tensor, biases))

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.tensor(np.array(array), device=self._device, dtype=self._dtype)

    def standardised(self, inputs: Array) -> torch.Tensor:
        return self.tensor((inputs - self._network.mean) / self._network.scale)

    def units(self, z: torch.Tensor) -> torch.Tensor:
        layers = [z]
        for i in range(len(self.weights) - 1):
            layers.append(torch.tanh(layers[-1] @ self.weights[i] + self.biases[i]))
        return torch.cat(layers, dim=-1)

    def forward(self, z: torch.Tensor) -> torch.Tensor:
        return self.units(z) @ self.weights[-1] + self.biases[-1]

    def network(self) -> Network:
        weights, biases = (
            [each.detach().cpu().double().numpy().copy() for each in group]
            for group in (self.weights, self.biases)
        )
        weights[-1], biases[-1] = weights[-1] @ self._unit.T, biases[-1] @ self._unit.T
        return replace(self._network, weights=tuple(weights), biases=tuple(biases))


def regress(
    network: Network,
    lesson: Lesson,
    unit: Array,
    steps: int,
    random: np.random.Generator,
    device: str,
) -> Network:
    """Return `network` after `steps` of Adam on the squared errors, weighted by precision."""
    (inputs, targets, precisions), model = lesson, Trainable(network, unit, device)
    precisions = unit.T @ precisions @ unit
    precisions = precisions * len(unit) / np.trace(precisions, axis1=1, axis2=2).mean()
    z, wanted = model.standardised(inputs), model.tensor(targets @ np.linalg.inv(unit).T)
    roots = model.tensor(np.linalg.cholesky(precisions))
    optimiser = torch.optim.Adam(model.parameters(), _RATE, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / _WARM_UP, 1 - step / steps)
        rows = torch.as_tensor(random.integers(len(z), size=_BATCH), device=z.device)
        errors = (model(z[rows]) - wanted[rows])[:, None] @ roots[rows]
        optimiser.zero_grad()
        errors.square().mean().backward()
        optimiser.step()
    return model.network()
