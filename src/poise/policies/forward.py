"""A network's forward pass, as one routine for all shapes: a new policy compiles nothing."""

from functools import cache
from typing import NamedTuple

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from poise.compiler.graph import Graph, symbols
from poise.compiler.kernel import Kernel
from poise.compiler.primitives import multiply, run
from poise.compiler.routine import compiled
from poise.core.arrays import Array
from poise.core.laws import Network


class Layers(NamedTuple):
    """A network's numbers, and buffers for some rows of inputs."""

    tanh_kernel: int
    mean: Array
    scale: Array
    edges: NDArray[np.int64]
    """Where z and each hidden layer begin in a row of `units`, and where the last ends."""
    hidden: Array
    """The hidden layers' weights, side by side under their own columns of `units`."""
    biases: Array
    head: Array
    offset: Array
    inputs: Array
    units: Array
    outputs: Array


def layers_of(network: Network, rows: int) -> Layers:
    *weights, head = network.weights
    edges = np.cumsum([0, len(network.mean), *(each.shape[1] for each in weights)], dtype=np.int64)
    hidden = np.zeros((np.diff(edges).max(), edges[-1]))
    for each, start in zip(weights, edges[1:-1], strict=True):
        hidden[: len(each), start : start + each.shape[1]] = each
    biases = np.concatenate([np.zeros(edges[1]), *network.biases[:-1]])
    numbers = network.mean, network.scale, hidden, biases, head, network.biases[-1]
    mean, scale, *arrays = (np.array(each, np.float64, order="C") for each in numbers)
    buffers = (np.zeros((rows, size)) for size in (edges[1], edges[-1], head.shape[1]))
    return Layers(_tanh().address, mean, scale, edges, *arrays, *buffers)


@compiled
def forward(layers: Layers) -> int:
    """Fill `layers.outputs` from `layers.inputs`."""
    edges, units, outputs = layers.edges, layers.units, layers.outputs
    for row in range(len(units)):
        for j in range(units.shape[1]):
            units[row, j] = layers.biases[j]
        for j in range(edges[1]):
            units[row, j] = (layers.inputs[row, j] - layers.mean[j]) / layers.scale[j]
        for j in range(outputs.shape[1]):
            outputs[row, j] = layers.offset[j]
    for k in range(len(edges) - 2):
        first, start, end = edges[k], edges[k + 1], edges[k + 2]
        block = units[:, start:end]
        multiply(block, units[:, first:start], layers.hidden[: start - first, start:end], block)
        for row in range(len(units)):
            run(layers.tanh_kernel, end - start, (units[row][start:], units[row][start:]))
    multiply(outputs, units, layers.head, outputs)
    return 0


@cache
def _tanh() -> Kernel:
    def build() -> Graph:
        x = symbols(1)
        return Graph([x], [ca.tanh(x)])

    return Kernel("the network's units", None, build, wide=True)
