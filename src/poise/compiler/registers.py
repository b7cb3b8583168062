"""Cuts a long graph into blocks, as LLVM's time grows with the square of a function's length."""

from collections.abc import Collection, Sequence

import casadi as ca

from poise.compiler.instructions import Instructions

LONGEST_WHOLE, _BLOCK = 30_000, 1500


def live_at_cuts(program: Sequence[tuple[int, list[int], list[int]]]) -> dict[int, set[int]]:
    """Return where to cut (operation, sources, targets), and the registers that are read later."""
    cuts: dict[int, set[int]] = {}
    live: set[int] = set()
    for k in range(len(program) - 1 if len(program) > LONGEST_WHOLE else 0, 0, -1):
        operation, sources, targets = program[k]
        if operation != ca.OP_OUTPUT:
            live.discard(targets[0])
        if operation not in (ca.OP_CONST, ca.OP_INPUT):
            live.update(sources)
        if k % _BLOCK == 0:
            cuts[k] = set(live)
    return cuts


class Registers:
    """The value in each of CasADi's work registers. Between blocks they pass through %work."""

    def __init__(self, code: Instructions) -> None:
        self._code = code
        self._written: dict[int, str] = {}
        self._loaded: dict[int, str] = {}

    def __setitem__(self, register: int, value: str) -> None:
        self._written[register] = value

    def __getitem__(self, register: int) -> str:
        if register not in self._written and register not in self._loaded:
            slot = self._slot(register)
            self._loaded[register] = self._code.value(f"load {self._code.type}, ptr {slot}")
        return self._written.get(register) or self._loaded[register]

    def next_block(self, live: Collection[int]) -> None:
        code = self._code
        for register, value in self._written.items():
            if register in live:
                slot = self._slot(register)
                code.lines.append(f"store {code.type} {value}, ptr {slot}")
        self._written, self._loaded = {}, {}

    def _slot(self, register: int) -> str:
        return self._code.value(f"getelementptr {self._code.type}, ptr %work, i64 {register}")
