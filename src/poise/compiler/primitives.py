"""Operations that exist only inside routines. `numba_front` gives them their machine code."""

from poise.core.arrays import Array

_ONLY_COMPILED = "Call this from a routine."


def run(kernel: int, rows: int, arrays: tuple[Array, ...]) -> None:
    """Evaluate the kernel at this address on `rows` rows of its inputs and outputs."""
    raise RuntimeError(_ONLY_COMPILED)


def multiply(out: Array, a: Array, b: Array, plus: Array | None) -> None:
    """Set out = a @ b + plus.

    `a` may be any view, a transpose too. The others may be blocks of larger matrices, but each
    of their rows must be contiguous. `out` may be `plus`, and must not overlap `a` or `b`.
    """
    raise RuntimeError(_ONLY_COMPILED)
