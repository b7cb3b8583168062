"""CasADi's scalar operations as LLVM instructions, on one double or on a vector of them."""

import itertools
import math
import struct
from collections.abc import Iterable, Sequence

import casadi as ca

from poise.core.errors import InputError

# No flag that assumes finite numbers: callers rely on NaN coming out where it goes in.
_FLAGS = "contract arcp"

_ARITHMETIC = {
    ca.OP_ADD: "fadd",
    ca.OP_SUB: "fsub",
    ca.OP_MUL: "fmul",
    ca.OP_DIV: "fdiv",
    ca.OP_FMOD: "frem",
}
_COMPARISONS = {ca.OP_LT: "olt", ca.OP_LE: "ole", ca.OP_EQ: "oeq", ca.OP_NE: "une"}
_INTRINSICS = {
    ca.OP_SQRT: "sqrt",
    ca.OP_FABS: "fabs",
    ca.OP_FLOOR: "floor",
    ca.OP_CEIL: "ceil",
    ca.OP_FMIN: "minimum",
    ca.OP_FMAX: "maximum",
    ca.OP_COPYSIGN: "copysign",
}
_C_LIBRARY = {
    getattr(ca, f"OP_{name.upper()}"): name
    for name in (
        *("tan", "asin", "acos", "atan", "atan2", "hypot", "erf", "remainder"),
        *("expm1", "log", "log1p", "pow"),
        *("sinh", "cosh", "asinh", "acosh", "atanh"),
    )
} | {ca.OP_CONSTPOW: "pow"}

# What is left of π beyond the nearest double.
_PI_REST = math.sin(math.pi)
# Enough of Taylor's series that the first term left out is below rounding on [−π/2, π/2].
_TAYLOR_TERMS = 11
# The same for eʳ − 1 on |r| ≤ ln(2)/2.
_EXPONENTIAL_TERMS = 13
# ln(2) in two parts. The first is so short that its multiples are exact.
_LN2_HEAD, _LN2_REST = 0.6931471803691238, 1.9082149292705877e-10
# Beyond these, eˣ is no normal double, and tanh(x) rounds to ±1.
_LEAST_EXPONENT, _MOST_EXPONENT, _SATURATED = -708.0, 709.4, 20.0


def _literal(number: float) -> str:
    return "0x" + struct.pack(">d", number).hex()


class Instructions:
    """Straight-line IR. Each method appends to `lines` and returns the name of its result."""

    def __init__(self, lanes: int) -> None:
        self.type = "double" if lanes == 1 else f"<{lanes} x double>"
        self.lines: list[str] = []
        self.definitions: dict[str, str] = {}
        self._lanes, self._numbers = lanes, itertools.count()
        self._mask = self.type.replace("double", "i1")

    def value(self, instruction: str) -> str:
        name = f"%t{next(self._numbers)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def outline(self, first: int, arguments: str) -> int:
        """Move the lines from `first` on into a function of their own; return how many remain."""
        name, body = f"block{first}", "\n".join(self.lines[first:])
        self.definitions[name] = f"define void @{name}({arguments}) nounwind {{\n{body}\nret void}}"
        self.lines[first:] = [f"call void @{name}({arguments})"]
        return len(self.lines)

    def constant(self, number: float) -> str:
        return _literal(number) if self._lanes == 1 else self.vector([number] * self._lanes)

    def vector(self, numbers: Iterable[float]) -> str:
        return "<" + ", ".join(f"double {_literal(number)}" for number in numbers) + ">"

    def broadcast(self, scalar: str) -> str:
        if self._lanes == 1:
            return scalar
        first = self.value(f"insertelement {self.type} poison, double {scalar}, i32 0")
        return self.shuffle(first, "poison", self._lanes, [0] * self._lanes)

    def shuffle(self, a: str, b: str, size: int, order: Sequence[int]) -> str:
        """Return the entries of two vectors of `size`, end to end, that `order` lists."""
        kind, picks = f"<{size} x double>", ", ".join(f"i32 {i}" for i in order)
        return self.value(f"shufflevector {kind} {a}, {kind} {b}, <{len(order)} x i32> <{picks}>")

    def operation(self, operation: int, *operands: str) -> str:
        """Return the result of one of CasADi's `OP_` codes."""
        a, b = operands[0], operands[-1]
        zero, one = self.constant(0.0), self.constant(1.0)
        if operation in _ARITHMETIC:
            return self.arithmetic(_ARITHMETIC[operation], a, b)
        if operation in _COMPARISONS:
            return self.select(_COMPARISONS[operation], a, b, one, zero)
        if operation in _INTRINSICS:
            return self._intrinsic(_INTRINSICS[operation], *operands)
        if operation in _C_LIBRARY:
            return self._lane_by_lane(_C_LIBRARY[operation], *operands)
        match operation:
            case ca.OP_ASSIGN:
                return a
            case ca.OP_NEG:
                return self.value(f"fneg {self.type} {a}")
            case ca.OP_TWICE:
                return self.arithmetic("fadd", a, a)
            case ca.OP_SQ:
                return self.arithmetic("fmul", a, a)
            case ca.OP_INV:
                return self.arithmetic("fdiv", one, a)
            case ca.OP_SIN | ca.OP_COS:
                return self._sinusoid(a, first_power=int(operation == ca.OP_SIN))
            case ca.OP_EXP:
                power, rest = self._exponential(self._clip(a, _LEAST_EXPONENT, _MOST_EXPONENT))
                value = self.arithmetic("fmul", power, self.arithmetic("fadd", rest, one))
                value = self.select("olt", a, self.constant(_LEAST_EXPONENT), zero, value)
                most, endless = self.constant(_MOST_EXPONENT), self.constant(math.inf)
                return self.select("ogt", a, most, endless, value)
            case ca.OP_TANH:
                twice = self._clip(self.arithmetic("fadd", a, a), -2 * _SATURATED, 2 * _SATURATED)
                power, rest = self._exponential(twice)
                parts = self.arithmetic("fmul", power, rest), self.arithmetic("fsub", power, one)
                less_one = self.arithmetic("fadd", *parts)
                plus_one = self.arithmetic("fadd", less_one, self.constant(2.0))
                return self.arithmetic("fdiv", less_one, plus_one)
            case ca.OP_SIGN:
                return self.select("one", a, zero, self._intrinsic("copysign", one, a), a)
            case ca.OP_IF_ELSE_ZERO:
                return self.select("une", a, zero, b, zero)
            case ca.OP_NOT:
                return self.select("oeq", a, zero, one, zero)
            case ca.OP_AND:
                return self.select("une", a, zero, self.select("une", b, zero, one, zero), zero)
            case ca.OP_OR:
                return self.select("une", a, zero, one, self.select("une", b, zero, one, zero))
        names = [n for n in dir(ca) if n.startswith("OP_") and getattr(ca, n) == operation]
        raise InputError(f"CasADi's {names[0]} cannot be compiled. Use elementary functions.")

    def arithmetic(self, name: str, a: str, b: str) -> str:
        return self.value(f"{name} {_FLAGS} {self.type} {a}, {b}")

    def select(self, comparison: str, a: str, b: str, then: str, otherwise: str) -> str:
        test = self.value(f"fcmp {comparison} {self.type} {a}, {b}")
        kind = self.type
        return self.value(f"select {self._mask} {test}, {kind} {then}, {kind} {otherwise}")

    def _call(self, name: str, kind: str, *operands: str) -> str:
        self.definitions[name] = f"declare {kind} @{name}({', '.join([kind] * len(operands))})"
        return self.value(f"call {kind} @{name}({', '.join(f'{kind} {a}' for a in operands)})")

    def _intrinsic(self, name: str, *operands: str) -> str:
        suffix = "f64" if self._lanes == 1 else f"v{self._lanes}f64"
        return self._call(f"llvm.{name}.{suffix}", self.type, *operands)

    def _lane_by_lane(self, name: str, *operands: str) -> str:
        if self._lanes == 1:
            return self._call(name, "double", *operands)
        result = "poison"
        for lane in range(self._lanes):
            scalars = [self.value(f"extractelement {self.type} {a}, i32 {lane}") for a in operands]
            scalar = self._call(name, "double", *scalars)
            result = self.value(f"insertelement {self.type} {result}, double {scalar}, i32 {lane}")
        return result

    def _times(self, a: str, number: float) -> str:
        return self.arithmetic("fmul", a, self.constant(number))

    def _clip(self, a: str, lower: float, upper: float) -> str:
        """Return `a` within the bounds. NaN stays."""
        a = self.select("olt", a, self.constant(lower), self.constant(lower), a)
        return self.select("ogt", a, self.constant(upper), self.constant(upper), a)

    def _polynomial(self, a: str, terms: list[float]) -> str:
        total = self.constant(terms[-1])
        for term in reversed(terms[:-1]):
            total = self.arithmetic("fmul", total, a)
            total = self.arithmetic("fadd", total, self.constant(term))
        return total

    def _exponential(self, a: str) -> tuple[str, str]:
        """Return 2ᵏ and eʳ − 1, where a = k·ln(2) + r."""
        k = self._intrinsic("rint", self._times(a, 1 / math.log(2)))
        r = self.arithmetic("fsub", a, self._times(k, _LN2_HEAD))
        r = self.arithmetic("fsub", r, self._times(k, _LN2_REST))
        terms = [1 / math.factorial(i + 1) for i in range(_EXPONENTIAL_TERMS)]
        # Beside 2⁵², the biased exponent lands in a double's lowest bits, to be shifted into place.
        biased = self.arithmetic("fadd", k, self.constant(2.0**52 + 1023))
        whole = self.type.replace("double", "i64")
        bits = self.value(f"bitcast {self.type} {biased} to {whole}")
        by = "52" if self._lanes == 1 else "<" + ", ".join(["i64 52"] * self._lanes) + ">"
        shifted = self.value(f"shl {whole} {bits}, {by}")
        power = self.value(f"bitcast {whole} {shifted} to {self.type}")
        return power, self.arithmetic("fmul", self._polynomial(r, terms), r)

    def _sinusoid(self, angle: str, first_power: int) -> str:
        """Return the sine (first power 1) or cosine (0), without a call that spills registers.

        With angle = k·π + r and |r| ≤ π/2, either function is (−1)ᵏ times its value at r.
        """
        times = self._times
        k = self._intrinsic("rint", times(angle, 1 / math.pi))
        r = self.arithmetic("fsub", angle, times(k, math.pi))
        r = self.arithmetic("fsub", r, times(k, _PI_REST))
        square = self.arithmetic("fmul", r, r)
        terms = [(-1) ** i / math.factorial(2 * i + first_power) for i in range(_TAYLOR_TERMS)]
        total = self._polynomial(square, terms)
        if first_power:
            total = self.arithmetic("fmul", total, r)
        half = times(k, 0.5)
        return self.select("oeq", half, self._intrinsic("floor", half), total, times(total, -1.0))
