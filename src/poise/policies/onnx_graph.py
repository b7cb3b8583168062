"""An ONNX graph in the making, to which CasADi expressions can be added."""

from collections.abc import Sequence
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from poise.core.arrays import Expression
from poise.core.errors import InputError

_SAME = {
    getattr(ca, f"OP_{name.upper()}"): name
    for name in (
        *("Add", "Sub", "Mul", "Div", "Neg", "Sqrt", "Pow", "Exp", "Log", "Erf"),
        *("Sin", "Cos", "Tan", "Tanh", "Floor", "Ceil", "Sign"),
    )
} | {
    ca.OP_ASSIGN: "Identity",
    ca.OP_CONSTPOW: "Pow",
    ca.OP_INV: "Reciprocal",
    ca.OP_FABS: "Abs",
    ca.OP_FMIN: "Min",
    ca.OP_FMAX: "Max",
}
_WITH_ITSELF = {ca.OP_SQ: "Mul", ca.OP_TWICE: "Add"}
_COMPARISONS = {ca.OP_LT: "Less", ca.OP_LE: "LessOrEqual", ca.OP_EQ: "Equal"}


class OnnxGraph:
    """Each method returns the name of its result. Values have a row for each state."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operation: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, inputs, [name], **attributes))
        return name

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def whole(self, value: ArrayLike) -> str:
        return self.constant(value, np.int64)

    def translated(
        self, symbols: Sequence[Expression], values: Sequence[str], result: Expression
    ) -> str:
        """Return the vector `result`, where each vector of `symbols` is a row of its value."""
        function = ca.Function("graph", symbols, [ca.densify(result)], {"cse": True})
        slots: dict[int, str] = {}
        entries: dict[int, str] = {}
        for k in range(function.n_instructions()):
            operation, sources = function.instruction_id(k), function.instruction_input(k)
            target = function.instruction_output(k)[-1]
            if operation == ca.OP_CONST:
                slots[target] = self.constant(function.instruction_constant(k))
            elif operation == ca.OP_INPUT:
                column = self.whole([sources[1]])
                slots[target] = self.node("Gather", values[sources[0]], column, axis=1)
            elif operation == ca.OP_OUTPUT:
                entries[target] = slots[sources[0]]
            else:
                slots[target] = self._operation(operation, *(slots[i] for i in sources))
        # An entry that is a constant has no rows yet.
        shape = self.node("Shape", self.node("Gather", values[0], self.whole([0]), axis=1))
        columns = [self.node("Expand", entries[i], shape) for i in range(len(entries))]
        return self.node("Concat", *columns, axis=1)

    def _operation(self, operation: int, *inputs: str) -> str:
        if operation in _SAME:
            return self.node(_SAME[operation], *inputs)
        if operation in _WITH_ITSELF:
            return self.node(_WITH_ITSELF[operation], inputs[0], inputs[0])
        if operation in _COMPARISONS:
            truth = self.node(_COMPARISONS[operation], *inputs)
            return self.node("Cast", truth, to=TensorProto.FLOAT)
        if operation == ca.OP_NOT:
            return self._operation(ca.OP_EQ, inputs[0], self.constant(0))
        if operation == ca.OP_IF_ELSE_ZERO:
            truth = self.node("Cast", inputs[0], to=TensorProto.BOOL)
            return self.node("Where", truth, inputs[1], self.constant(0))
        name = next(k for k, v in vars(ca).items() if k.startswith("OP_") and v == operation)
        raise InputError(f"The policy's model uses CasADi's {name}, which cannot be exported.")
