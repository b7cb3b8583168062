"""Trains several networks side by side with torch, each to its most probable weights."""

import numpy as np
import torch

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.model.approximators import Shapes

_BATCH, _RATE = 256, 0.01
# The least variance that is believed of the noise on a standardised target.
_LEAST_NOISE = 1e-5
# The deviation of the Gaussian prior on a weight, times the root of its layer's inputs.
_PRIOR = 0.7


def forward(p: dict[str, torch.Tensor], z: torch.Tensor) -> torch.Tensor:
    """Return each member's outputs. Everything has the members as its first axis."""
    straight = torch.baddbmm(p["offset"][:, None], z, p["linear"].mT)
    for i in range(sum(name.startswith("weights") for name in p)):
        z = torch.tanh(torch.baddbmm(p[f"biases{i}"][:, None], z, p[f"weights{i}"].mT))
    return torch.baddbmm(straight, z, p["readout"].mT)


def train(
    shapes: Shapes, inputs: Array, targets: Array, seen: Array, steps: int, seed: int, device: str
) -> list[dict[str, Array]]:
    """Return the weights of a member for each row of `seen`, which marks the examples it gets.

    The prior counts for less as examples grow in number and in precision, so nothing stops early.
    """
    try:
        z, y = (torch.as_tensor(a, dtype=torch.float32, device=device) for a in (inputs, targets))
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"torch cannot use the device '{device}' ({cause}). Try 'cpu'.") from None
    random, members = np.random.default_rng(seed), len(seen)
    sizes = [int(np.prod(shape)) for shape in shapes.values()]
    widths = np.repeat([shape[1] ** -0.5 if shape[1:] else 1 for shape in shapes.values()], sizes)
    weights = z.new_tensor(widths * random.standard_normal((members, len(widths))))
    weights.requires_grad_()
    stiffness = z.new_tensor((_PRIOR * widths) ** -2 / seen.sum(axis=1, keepdims=True))

    def named(flat: torch.Tensor) -> dict[str, torch.Tensor]:
        parts = zip(shapes.items(), flat.split(sizes, dim=1), strict=True)
        return {name: part.reshape(members, *shape) for (name, shape), part in parts}

    optimiser = torch.optim.Adam([weights], _RATE, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    choices = [np.flatnonzero(mine) for mine in seen]
    with torch.enable_grad():
        for _ in range(steps):
            batch = np.array([mine[random.integers(len(mine), size=_BATCH)] for mine in choices])
            rows = torch.as_tensor(batch, device=device)
            misses = (forward(named(weights), z[rows]) - y[rows]).square().mean(dim=1)
            # Twice −log p for each example, with the noise at its most likely.
            loss = (misses + _LEAST_NOISE).log().sum() + (stiffness * weights**2).sum()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    arrays = {name: part.numpy() for name, part in named(weights.detach().cpu().double()).items()}
    return [{name: array[i] for name, array in arrays.items()} for i in range(members)]
