"""An expression graph as machine code."""

import functools
import json
import math
import threading
from collections.abc import Callable

import numpy as np

from poise.compiler import machine
from poise.compiler.cache import cached
from poise.compiler.graph import Graph, translate
from poise.core.arrays import Array


class Kernel:
    """The machine code of the graph that `build` returns, from the cache where possible.

    `repr(key)` must hold everything that `build` reads, as `build` runs only on a miss. A `wide`
    kernel evaluates several rows at once, so its rows must not depend on each other.
    """

    def __init__(
        self, label: str, key: object, build: Callable[[], Graph], *, wide: bool = False
    ) -> None:
        def compile_graph() -> bytes:
            graph = build()
            lanes = machine.lanes() if wide or graph.fanned else 1
            pairs = zip(graph.arguments, graph.depths(lanes), strict=True)
            shapes = [(*argument.shape, depth) for argument, depth in pairs]
            header = json.dumps([len(graph.inputs), len(graph.shared), shapes])
            return header.encode() + b"\n" + machine.object_code(translate(graph, lanes))

        stored = cached(label, build.__module__, (key, wide), compile_graph)
        header, _, code = stored.partition(b"\n")
        inputs, shared, shapes = json.loads(header)
        self._sizes = [math.prod(shape) for shape in shapes]
        self._shared = range(inputs, inputs + shared)
        self._output_shapes = [
            (rows, *(size for size in rest if size != 1))
            for rows, *rest in shapes[inputs + shared :]
        ]
        self.address, self._entry = machine.load(code)
        self._own = threading.local()

    def bind(self, *arrays: Array, rows: int = 1) -> Callable[[], object]:
        """Return a call that evaluates `rows` rows in place: inputs, shared inputs, outputs."""
        for i, (array, size) in enumerate(zip(arrays, self._sizes, strict=True)):
            needed = size if i in self._shared else size * rows
            if array.size != needed or array.dtype != np.float64 or not array.flags.c_contiguous:
                raise ValueError(f"Argument {i} must be {needed} contiguous doubles.")
        return bound_call(self._entry, [rows, *(array.ctypes.data for array in arrays)], arrays)

    def __call__(self, *inputs: Array, rows: int | None = None) -> list[Array]:
        """Return new outputs, for one row or with a first axis of `rows`."""
        if rows is not None:
            outputs = [np.zeros((rows, *shape)) for shape in self._output_shapes]
            self.bind(*map(np.ascontiguousarray, inputs), *outputs, rows=rows)()
            return outputs
        # Binding takes longer than most kernels do, so each thread keeps buffers for one row.
        if not hasattr(self._own, "row"):
            outputs = [np.zeros(shape) for shape in self._output_shapes]
            buffers = [np.zeros(size) for size in self._sizes[: self._shared.stop]]
            self._own.row = buffers, outputs, self.bind(*buffers, *outputs)
        buffers, outputs, call = self._own.row
        for buffer, values in zip(buffers, inputs, strict=True):
            buffer[:] = values.reshape(buffer.shape)
        call()
        return [output.copy() for output in outputs]


def bound_call(entry: Callable[[int], int], words: list[int], owners: object) -> Callable[[], int]:
    """Return a call of `entry` on a frame of `words`, which point into `owners`."""
    frame = np.array(words, dtype=np.int64)
    call = functools.partial(entry, frame.ctypes.data)
    vars(call)["kept_alive"] = (frame, owners)
    return call
