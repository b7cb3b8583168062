"""Numerical loops as machine code.

A routine is a Python function over arrays that Numba compiles, with no allocation and no
exceptions. Its object code goes into Poise's own cache, so a process with a warm cache never
imports Numba, and one routine serves every size of robot.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from poise.compiler import machine
from poise.compiler.cache import cached
from poise.compiler.kernel import bound_call
from poise.core.angles import wrapped

_Function = TypeVar("_Function", bound=Callable[..., Any])

_marked: list[Callable[..., Any]] = [wrapped]
_entries: dict[object, Callable[[int], int]] = {}


def compiled(function: _Function) -> _Function:
    """Mark a function as one that routines may be, or may call."""
    _marked.append(function)
    return function


def bind(label: str, function: Callable[..., int], *arguments: Any) -> Callable[[], int]:
    """Return a call of `function`'s machine code on `arguments`, which it works on in place.

    Each is a contiguous array, an integer such as a kernel's address, or a named tuple of those.
    """

    def compile_routine() -> bytes:
        from poise.compiler.numba_front import to_llvm

        source, entry = to_llvm(function, arguments, _marked)
        return machine.object_code(source, entry=entry, optimise=True)

    words: list[int] = []
    key = (function.__module__, function.__qualname__, _flatten(arguments, words))
    if key not in _entries:
        _entries[key] = machine.load(cached(label, function.__module__, key, compile_routine))[1]
    return bound_call(_entries[key], words, arguments)


def _flatten(argument: Any, words: list[int]) -> object:
    """Append an argument's words to a frame, and return a description of its type."""
    if isinstance(argument, tuple):
        return tuple(_flatten(part, words) for part in argument)
    if isinstance(argument, np.ndarray) and argument.flags.c_contiguous:
        words += [argument.ctypes.data, *argument.shape]
        return argument.dtype.str, argument.ndim
    if type(argument) is int:
        words.append(argument)
        return "int"
    raise TypeError(f"A routine cannot take {argument!r}.")
