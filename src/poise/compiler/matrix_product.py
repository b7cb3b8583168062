"""IR for the product of small matrices of any size, where a BLAS call would cost more than the sum.

The result is built in tiles of eight rows by one vector, which stay in registers. At the edges,
a mask switches off spare columns, and spare rows repeat the last one.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from poise.compiler.machine import lanes

_TILE_ROWS = 8
_WORD, _HALF, _DOUBLE = ir.IntType(64), ir.IntType(32), ir.DoubleType()


class Matrix(NamedTuple):
    """A matrix as five IR words. Strides are in bytes."""

    address: Any
    rows: Any
    columns: Any
    row_stride: Any
    column_stride: Any


def call_product(builder: Any, *matrices: Matrix) -> None:
    """Emit out = a @ b + plus for the matrices (out, a, b) or (out, a, b, plus)."""
    words = [word for matrix in matrices for word in matrix]
    kind = ir.FunctionType(ir.VoidType(), [_WORD] * len(words))
    function = cgutils.get_or_insert_function(builder.module, kind, f"product{len(matrices)}")
    if function.is_declaration:
        function.linkage = "linkonce_odr"
        function.attributes.add("noinline")
        size = len(Matrix._fields)
        operands = [Matrix(*function.args[i : i + size]) for i in range(0, len(words), size)]
        _Product(ir.IRBuilder(function.append_basic_block())).define(*operands)
    builder.call(function, words)


class _Product:
    def __init__(self, builder: Any) -> None:
        self._builder = builder
        self._lanes = lanes()
        self._vector = ir.VectorType(_DOUBLE, self._lanes)

    def define(self, out: Matrix, a: Matrix, b: Matrix, plus: Matrix | None = None) -> None:
        builder, zero = self._builder, self._vector(None)
        sums = [builder.alloca(self._vector) for _ in range(_TILE_ROWS)]
        last = builder.sub(out.rows, _WORD(1))
        offsets = ir.VectorType(_WORD, self._lanes)(list(range(self._lanes)))
        with (
            cgutils.for_range_slice(builder, _WORD(0), out.rows, _WORD(_TILE_ROWS)) as (top, _),
            cgutils.for_range_slice(builder, _WORD(0), out.columns, _WORD(self._lanes)) as (j, _),
        ):
            mask = builder.icmp_signed("<", offsets, self._broadcast(builder.sub(out.columns, j)))
            rows = [builder.add(top, _WORD(i)) for i in range(_TILE_ROWS)]
            rows = [builder.select(builder.icmp_signed("<", i, last), i, last) for i in rows]
            for i, total in zip(rows, sums, strict=True):
                builder.store(zero if plus is None else self._load(plus, i, j, mask), total)
            with cgutils.for_range(builder, a.columns) as loop:
                right = self._load(b, loop.index, j, mask)
                for i, total in zip(rows, sums, strict=True):
                    left = self._broadcast(builder.load(self._pointer(a, i, loop.index)))
                    term = builder.fmul(left, right, flags=["contract"])
                    builder.store(
                        builder.fadd(builder.load(total), term, flags=["contract"]), total
                    )
            for i, total in zip(rows, sums, strict=True):
                pointer = self._pointer(out, i, j)
                self._masked("store", ir.VoidType(), builder.load(total), pointer, _HALF(8), mask)
        builder.ret_void()

    def _pointer(self, matrix: Matrix, i: Any, j: Any) -> Any:
        builder = self._builder
        row = builder.add(matrix.address, builder.mul(i, matrix.row_stride))
        entry = builder.add(row, builder.mul(j, matrix.column_stride))
        return builder.inttoptr(entry, _DOUBLE.as_pointer())

    def _load(self, matrix: Matrix, i: Any, j: Any, mask: Any) -> Any:
        pointer = self._pointer(matrix, i, j)
        return self._masked("load", self._vector, pointer, _HALF(8), mask, self._vector(None))

    def _masked(self, verb: str, result: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        name = f"llvm.masked.{verb}.v{self._lanes}f64.p0"
        function = cgutils.get_or_insert_function(self._builder.module, kind, name)
        return self._builder.call(function, operands)

    def _broadcast(self, scalar: Any) -> Any:
        empty = ir.VectorType(scalar.type, self._lanes)(None)
        first = self._builder.insert_element(empty, scalar, _HALF(0))
        return self._builder.shuffle_vector(first, empty, ir.VectorType(_HALF, self._lanes)(None))
