"""A routine's Python source to LLVM IR, through Numba. Only a cache miss imports this."""

import functools
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, type_callable

from poise.compiler import primitives
from poise.compiler.matrix_product import Matrix, call_product

_WORD = ir.IntType(64)
# Without Numba's runtime, an allocation is a compile error and arrays carry no reference counts.
_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}


@global_compiler_lock
def to_llvm(
    function: Callable[..., int],
    arguments: tuple[Any, ...],
    callable_: Sequence[Callable[..., Any]],
) -> tuple[str, str]:
    """Return IR that calls `function` on a frame of such `arguments`, and its entry's name."""
    for helper in callable_:
        _register(helper)
    kinds = numba.typeof(arguments)

    def lower_unpack(context: Any, builder: Any, _: Any, values: Any) -> Any:
        words = (builder.load(builder.gep(values[0], [_WORD(i)])) for i in count())
        return _assemble(context, builder, kinds, words)

    @intrinsic
    def unpack(_: Any, frame: Any) -> Any:
        return kinds(frame), lower_unpack

    def entry(frame: Any) -> int:
        return function(*unpack(frame))

    result = _lowered(entry, (types.CPointer(types.int64),), types.int64)
    result.library.finalize()
    return result.library.get_llvm_str(), result.fndesc.llvm_cfunc_wrapper_name


class _PlainLibrary(JITCodeLibrary):
    """Only collects IR. Numba would optimise and assemble each function anew for every caller."""

    def _skip(self, *_: Any) -> None:
        pass

    _optimize_functions = _optimize_final_module = _skip

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def _lowered(function: Callable[..., Any], kinds: tuple[Any, ...], returns: Any = None) -> Any:
    """Return Numba's translation of `function`. With `returns`, it can be called from C."""
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), _OPTIONS)
    flags.no_compile, flags.no_cpython_wrapper, flags.no_cfunc_wrapper = True, True, returns is None
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _PlainLibrary(cpu_target.target_context.codegen(), function.__name__)
    return compiler.compile_extra(*contexts, function, kinds, returns, flags, {}, library)


@functools.cache
def _register(helper: Callable[..., Any]) -> None:
    @functools.wraps(helper)
    def returned(*kinds: Any) -> Any:
        return _lowered(helper, tuple(map(types.unliteral, kinds))).signature

    @lower_builtin(helper, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = _lowered(helper, signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    type_callable(helper)(lambda _: returned)


def _assemble(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """Return a value of type `kind` made from a frame's next words."""
    if isinstance(kind, types.BaseTuple):
        parts = [_assemble(context, builder, part, words) for part in kind]
        return context.make_tuple(builder, kind, parts)
    if not isinstance(kind, types.Array):
        return next(words)
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(next(words), array.data.type)
    shape = [next(words) for _ in range(kind.ndim)]
    strides = [_WORD(kind.dtype.bitwidth // 8)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


@type_callable(primitives.run)
def _type_run(_: Any) -> Any:
    return lambda kernel, rows, arrays: types.none


@lower_builtin(primitives.run, types.Integer, types.Integer, types.BaseTuple)
def _lower_run(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kernel, rows, arrays = values
    words = [rows]
    for kind, array in zip(signature.args[2], cgutils.unpack_tuple(builder, arrays), strict=True):
        words.append(
            builder.ptrtoint(context.make_array(kind)(context, builder, array).data, _WORD)
        )
    frame = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, words))
    entry = ir.FunctionType(_WORD, [frame.type]).as_pointer()
    builder.call(builder.inttoptr(kernel, entry), [frame])
    return context.get_dummy_value()


@type_callable(primitives.multiply)
def _type_multiply(_: Any) -> Any:
    return lambda out, a, b, plus: types.none


@lower_builtin(primitives.multiply, types.Array, types.Array, types.Array, types.Any)
def _lower_multiply(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    matrices = []
    for kind, value in zip(signature.args, values, strict=True):
        if kind != types.none:
            array = context.make_array(kind)(context, builder, value)
            shape = cgutils.unpack_tuple(builder, array.shape)
            strides = cgutils.unpack_tuple(builder, array.strides)
            matrices.append(Matrix(builder.ptrtoint(array.data, _WORD), *shape, *strides))
    call_product(builder, *matrices)
    return context.get_dummy_value()
