"""Matrix arithmetic as machine code for fixed sizes, for the loops in which every cycle counts.

A function gets a `Writer` and stand-ins for its arrays, and names blocks of them as NumPy views.
The code is built in tiles that fill the registers, and loops over the rest, so that it stays short
for any size. Routines call it with `run`.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil, prod
from typing import Any

import numpy as np

from poise.compiler import machine
from poise.compiler.cache import cached
from poise.compiler.instructions import Instructions
from poise.core.arrays import Array

_LINE, _WIDEST_TILE = 64, 3
_Index = int | str


def padded(rows: int, columns: int) -> Array:
    """Return zeros with at least these columns, in rows that are whole, aligned vectors."""
    return aligned(rows, ceil(columns / machine.lanes()) * machine.lanes())


def aligned(*shape: int) -> Array:
    """Return zeros that begin on a line of the processor's cache."""
    room = np.zeros(prod(shape) + _LINE // 8)
    first = -room.ctypes.data % _LINE // 8
    return room[first : first + prod(shape)].reshape(shape)


def sized(label: str, write: Callable[..., None], *examples: Array, **sizes: int) -> int:
    """Return the address of what `write` describes, for contiguous arrays shaped as `examples`."""
    return _address(label, write, tuple(example.shape for example in examples), **sizes)


@functools.cache
def _address(label: str, write: Callable[..., None], shapes: tuple[Any, ...], **sizes: int) -> int:
    def build() -> bytes:
        arrays = [np.empty(shape) for shape in shapes]
        writer = Writer(arrays)
        write(writer, *arrays, **sizes)
        return machine.object_code(writer.source(), optimise=True)

    key = write.__qualname__, shapes, sizes
    return machine.load(cached(label, write.__module__, key, build))[0]


class Writer:
    """Each method adds one operation on views of `arrays`."""

    def __init__(self, arrays: Sequence[Array]) -> None:
        self._arrays, self._lanes = arrays, machine.lanes()
        self._code = code = Instructions(self._lanes)
        self._word = code.value("load i64, ptr %frame")
        slots = [
            code.value(f"getelementptr ptr, ptr %frame, i64 {i + 1}") for i in range(len(arrays))
        ]
        self._bases = [code.value(f"load ptr, ptr {slot}") for slot in slots]
        self._sums = [code.value(f"alloca {code.type}") for _ in range(machine.registers())]

    def combine(self, out: Array, first: Array | None, *products: tuple[Array, Array]) -> None:
        """Set out = first + Σ a @ b, where `first` and each b are cut or padded to out's width.

        Each a may be any view. The others must have contiguous rows.
        """
        starts = range(0, out.shape[1], self._lanes)
        width = _even_share(len(starts), _WIDEST_TILE)
        height = _even_share(len(out), (len(self._sums) - width - 1) // width)
        whole = len(out) - len(out) % height
        for i in range(0, len(starts), width):
            with self._loop(whole, height) as top:
                self._tile(out, first, products, top, height, starts[i : i + width])
            if whole < len(out):
                self._tile(out, first, products, whole, len(out) - whole, starts[i : i + width])

    def exchange(self, table: Array, offset: int) -> None:
        """Do as `linalg.exchange` does, with the pivot in column `offset` + p of row p.

        p is the number that `run` is given. The caller checks the pivot.
        """
        code, p, starts = self._code, self._word, range(0, table.shape[1], self._lanes)
        column = code.value(f"add i64 {p}, {offset}")
        where = code.broadcast(code.value(f"sitofp i64 {column} to double"))
        numbers = [code.vector(range(j, j + self._lanes)) for j in starts]

        def row_with(i: str, entry: float) -> list[str]:
            return [
                code.select("oeq", lanes, where, code.constant(entry), self._load(table, i, j))
                for j, lanes in zip(starts, numbers, strict=True)
            ]

        pivot = code.value(f"load double, ptr {self._pointer(table, p, column)}")
        scale = code.broadcast(code.value(f"fdiv double -1.0, {pivot}"))
        scaled = [code.arithmetic("fmul", vector, scale) for vector in row_with(p, -1.0)]
        with self._loop(len(table)) as i:
            factor = self._spread(table, i, column)
            for j, vector, other in zip(starts, row_with(i, 0.0), scaled, strict=True):
                self._store(table, i, j, self._fused(factor, other, vector))
        for j, vector in zip(starts, scaled, strict=True):
            self._store(table, p, j, vector)

    def source(self) -> str:
        head = f"define i64 @{machine.ENTRY}(ptr %frame) nounwind {{"
        return "\n".join([head, *self._code.lines, "ret i64 0", "}"])

    def _tile(
        self,
        out: Array,
        first: Array | None,
        products: Sequence[tuple[Array, Array]],
        top: _Index,
        height: int,
        starts: range,
    ) -> None:
        code, kind, free = self._code, self._code.type, iter(self._sums)
        rows = [code.value(f"add i64 {top}, {i}") for i in range(height)]
        sums = {(i, j): next(free) for i in rows for j in starts}
        for (i, j), total in sums.items():
            value = code.constant(0.0) if first is None else self._load(first, i, j)
            code.lines.append(f"store {kind} {value}, ptr {total}")
        for a, b in products:
            with self._loop(len(b)) as k:
                rights = {j: self._load(b, k, j) for j in starts}
                for i in rows:
                    left = self._spread(a, i, k)
                    for j, right in rights.items():
                        value = self._fused(
                            left, right, code.value(f"load {kind}, ptr {sums[i, j]}")
                        )
                        code.lines.append(f"store {kind} {value}, ptr {sums[i, j]}")
        for (i, j), total in sums.items():
            self._store(out, i, j, code.value(f"load {kind}, ptr {total}"))

    @contextmanager
    def _loop(self, end: int, step: int = 1) -> Iterator[str]:
        """Yield the counter of a loop that runs at least once."""
        lines, n = self._code.lines, len(self._code.lines)
        lines += [f"br label %before{n}", f"before{n}:", f"br label %loop{n}", f"loop{n}:"]
        lines.append(f"%i{n} = phi i64 [0, %before{n}], [%next{n}, %again{n}]")
        yield f"%i{n}"
        lines += [f"br label %again{n}", f"again{n}:", f"%next{n} = add i64 %i{n}, {step}"]
        lines.append(f"%more{n} = icmp slt i64 %next{n}, {end}")
        lines += [f"br i1 %more{n}, label %loop{n}, label %after{n}", f"after{n}:"]

    def _fused(self, a: str, b: str, c: str) -> str:
        return self._code.arithmetic("fadd", self._code.arithmetic("fmul", a, b), c)

    def _pointer(self, view: Array, i: _Index, j: _Index) -> str:
        (k,) = (k for k, array in enumerate(self._arrays) if array is view or array is view.base)
        pointer, offset = self._bases[k], view.ctypes.data - self._arrays[k].ctypes.data
        for size, index in zip((1, *view.strides), (offset, i, j), strict=True):
            pointer = self._code.value(f"getelementptr [{size} x i8], ptr {pointer}, i64 {index}")
        return pointer

    def _spread(self, view: Array, i: _Index, j: _Index) -> str:
        code = self._code
        return code.broadcast(code.value(f"load double, ptr {self._pointer(view, i, j)}"))

    def _load(self, view: Array, i: _Index, j: int) -> str:
        code, count = self._code, min(view.shape[1] - j, self._lanes)
        if count <= 0:
            return code.constant(0.0)
        part = code.value(f"load <{count} x double>, ptr {self._pointer(view, i, j)}, align 8")
        return code.shuffle(
            part, "zeroinitializer", count, [min(k, count) for k in range(self._lanes)]
        )

    def _store(self, view: Array, i: _Index, j: int, vector: str) -> None:
        code, count = self._code, min(view.shape[1] - j, self._lanes)
        part, pointer = (
            code.shuffle(vector, "poison", self._lanes, range(count)),
            self._pointer(view, i, j),
        )
        code.lines.append(f"store <{count} x double> {part}, ptr {pointer}, align 8")


def _even_share(count: int, most: int) -> int:
    """Return the size of the fewest groups of at most `most`, as nearly equal as may be."""
    return ceil(count / ceil(count / most))
