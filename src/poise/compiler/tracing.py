"""A user's Python function as an expression graph."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

import casadi as ca
import numpy as np

from poise.core.arrays import Expression
from poise.core.errors import InputError


class Traced(NamedTuple):
    function: Callable[..., Expression]
    """Returns a column."""
    size: int
    key: str
    """Tells this function from all others, for the cache."""


def trace(
    name: str, signature: str, function: Callable[..., Expression], *inputs: Expression
) -> Traced:
    """Return what `function` computes from the symbols `inputs`. Errors call it `name`."""
    try:
        result = function(*inputs)
        entries = result if isinstance(result, list | tuple) else [result]
        graph = ca.Function("traced", list(inputs), [ca.vec(ca.SX(ca.vertcat(*entries)))])
    except Exception as error:
        raise InputError(
            f"{name} failed on symbols: {type(error).__name__}: {error}. It must be "
            f"{signature}, and use CasADi's functions, such as casadi.sin and casadi.if_else."
        ) from None
    constants = [
        graph.instruction_constant(k)
        for k in range(graph.n_instructions())
        if graph.instruction_id(k) == ca.OP_CONST
    ]
    # Python's `math` turns a symbol into NaN without complaint.
    if graph.numel_out(0) == 0 or np.isnan(constants).any():
        raise InputError(f"{name} is empty or NaN. Use CasADi's functions, not those of math.")
    return Traced(graph, graph.numel_out(0), hashlib.sha256(graph.serialize().encode()).hexdigest())
