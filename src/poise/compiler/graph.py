"""An expression graph, and its translation to LLVM IR.

The frame of a graph's entry point is a row count, then a pointer for each input, each shared
input and each output, in that order. All arrays are row-major doubles.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import casadi as ca

from poise.compiler.instructions import Instructions
from poise.compiler.machine import ENTRY
from poise.compiler.registers import Registers, live_at_cuts
from poise.core.arrays import Expression


@dataclass(frozen=True)
class Graph:
    """Outputs as expressions of dense symbols.

    Inputs and outputs advance by one row for each evaluation; `shared` inputs do not. Entries of
    an output that are always zero are never written, so its buffer must start as zeros.

    With `fanned` inputs, each row is evaluated for one alternative in each lane. Those inputs, and
    all outputs, then have a last axis over the lanes.
    """

    inputs: Sequence[Expression]
    outputs: Sequence[Expression]
    shared: Sequence[Expression] = ()
    fanned: Sequence[Expression] = ()

    @property
    def arguments(self) -> list[Expression]:
        return [*self.inputs, *self.shared, *self.outputs]

    def depths(self, lanes: int) -> list[int]:
        """Return how many numbers each argument's array holds for one entry."""
        fanned = {id(each) for each in (*self.fanned, *self.outputs) if self.fanned}
        return [lanes if id(argument) in fanned else 1 for argument in self.arguments]


def symbols(*shape: int) -> Expression:
    """Return a fresh vector or matrix of symbols."""
    return ca.SX.sym("s", *shape)


def translate(graph: Graph, lanes: int) -> str:
    """Return IR that evaluates `graph` on `lanes` rows at a time, unless it is fanned.

    Rows that are evaluated one at a time go in order, so each may read what the last one wrote.
    """
    return _Translation(graph, lanes).source()


# Moves the listed entries of each row between an array and vectors that hold a row in each lane.
# Lanes past the last row repeat it, which keeps every read and write in bounds.
_TRANSPOSE = """
define void @{name}(ptr %array, i64 %stride, i64 %last, ptr %vectors, ptr %table, i64 %size) #0 {{
start:
{rows}
  br label %next
next:
  %j = phi i64 [0, %start], [%j1, %next]
  %slot = getelementptr i64, ptr %table, i64 %j
  %entry = load i64, ptr %slot
  %vector = getelementptr <{lanes} x double>, ptr %vectors, i64 %j
{moves}
  %j1 = add i64 %j, 1
  %more = icmp ult i64 %j1, %size
  br i1 %more, label %next, label %done
done:
  ret void
}}"""
_ROW = """  %r{i} = call i64 @llvm.umin.i64(i64 {i}, i64 %last)
  %o{i} = mul i64 %r{i}, %stride
  %row{i} = getelementptr double, ptr %array, i64 %o{i}"""
_MOVE = """  %array{i} = getelementptr double, ptr %row{i}, i64 %entry
  %lane{i} = getelementptr double, ptr %vector, i64 {i}
  %value{i} = load double, ptr %{source}{i}
  store double %value{i}, ptr %{target}{i}"""

_LOOP = """
declare i64 @llvm.umin.i64(i64, i64)
attributes #0 = {{ nounwind }}
{definitions}
define i64 @{entry}(ptr %frame) #0 {{
start:
{setup}
  %count = load i64, ptr %frame
  br label %test
test:
  %row = phi i64 [0, %start], [%following, %again]
  %following = add i64 %row, {rows}
  %left = sub i64 %count, %row
  %last = sub i64 %left, 1
  %more = icmp sgt i64 %left, 0
  br i1 %more, label %body, label %done
body:
{body}
  br label %again
again:
  br label %test
done:
  ret i64 0
}}"""


class _Translation:
    def __init__(self, graph: Graph, lanes: int) -> None:
        # CasADi stores columns, so the transposes number the entries as NumPy does.
        inputs = [symbol.T for symbol in (*graph.inputs, *graph.shared)]
        outputs = [ca.sparsify(ca.SX(output).T) for output in graph.outputs]
        self._function = ca.Function("graph", inputs, outputs, {"cse": True})
        self._lanes, self._depths = lanes, graph.depths(lanes)
        self._rows = 1 if graph.fanned else lanes
        self._code = Instructions(lanes)
        self._first_output = len(inputs)
        self._shared = range(len(graph.inputs), len(inputs))
        self._sizes = [argument.numel() for argument in (*inputs, *outputs)]
        self._entries = [list(argument.sparsity().find()) for argument in (*inputs, *outputs)]

    def source(self) -> str:
        code = self._code
        setup = [f"%work = alloca {code.type}, i64 {self._function.sz_w()}"]
        staged = [i for i in range(len(self._sizes)) if self._is_staged(i)]
        for i, size in enumerate(self._sizes):
            setup.append(f"%slot{i} = getelementptr ptr, ptr %frame, i64 {i + 1}")
            setup.append(f"%base{i} = load ptr, ptr %slot{i}")
            stride = 0 if i in self._shared else size * self._depths[i]
            offset = code.value(f"mul i64 %row, {stride}")
            code.lines.append(f"%array{i} = getelementptr double, ptr %base{i}, i64 {offset}")
        for i in staged:
            entries = ", ".join(f"i64 {entry}" for entry in self._entries[i])
            size = len(self._entries[i])
            code.definitions[f"table{i}"] = f"@table{i} = constant [{size} x i64] [{entries}]"
            setup.append(f"%vectors{i} = alloca {code.type}, i64 {size}")
        for i in staged:
            if i < self._first_output:
                self._transpose(i, "gather", "array", "lane")
        pointers = [f"%array{i}" for i in range(len(self._sizes))] + [
            f"%vectors{i}" for i in staged
        ]
        self._evaluate(", ".join(["ptr noalias %work", *(f"ptr {name}" for name in pointers)]))
        for i in staged:
            if i >= self._first_output:
                self._transpose(i, "scatter", "lane", "array")
        return _LOOP.format(
            entry=ENTRY,
            rows=self._rows,
            definitions="\n".join(code.definitions.values()),
            setup="\n".join(setup),
            body="\n".join(code.lines),
        )

    def _is_staged(self, i: int) -> bool:
        return self._rows > 1 and i not in self._shared and bool(self._entries[i])

    def _transpose(self, i: int, name: str, source: str, target: str) -> None:
        lanes = range(self._lanes)
        self._code.definitions[name] = _TRANSPOSE.format(
            name=name,
            lanes=self._lanes,
            rows="\n".join(_ROW.format(i=lane) for lane in lanes),
            moves="\n".join(_MOVE.format(i=lane, source=source, target=target) for lane in lanes),
        )
        self._code.lines.append(
            f"call void @{name}(ptr %array{i}, i64 {self._sizes[i]}, i64 %last, "
            f"ptr %vectors{i}, ptr @table{i}, i64 {len(self._entries[i])})"
        )

    def _address(self, i: int, nonzero: int) -> str:
        code = self._code
        if self._is_staged(i):
            return code.value(f"getelementptr {code.type}, ptr %vectors{i}, i64 {nonzero}")
        offset = self._entries[i][nonzero] * self._depths[i]
        return code.value(f"getelementptr double, ptr %array{i}, i64 {offset}")

    def _load(self, i: int, nonzero: int) -> str:
        code, address = self._code, self._address(i, nonzero)
        if self._is_staged(i) or self._depths[i] > 1:
            return code.value(f"load {code.type}, ptr {address}, align 8")
        return code.broadcast(code.value(f"load double, ptr {address}"))

    def _evaluate(self, arguments: str) -> None:
        function, code = self._function, self._code
        program = [
            (
                function.instruction_id(k),
                function.instruction_input(k),
                function.instruction_output(k),
            )
            for k in range(function.n_instructions())
        ]
        registers, cuts = Registers(code), live_at_cuts(program)
        first = len(code.lines)
        for k, (operation, sources, targets) in enumerate(program):
            if k in cuts:
                registers.next_block(cuts[k])
                first = code.outline(first, arguments)
            if operation == ca.OP_CONST:
                registers[targets[0]] = code.constant(function.instruction_constant(k))
            elif operation == ca.OP_INPUT:
                registers[targets[0]] = self._load(*sources)
            elif operation == ca.OP_OUTPUT:
                value = registers[sources[0]]
                address = self._address(self._first_output + targets[0], targets[1])
                code.lines.append(f"store {code.type} {value}, ptr {address}, align 8")
            else:
                registers[targets[0]] = code.operation(operation, *(registers[i] for i in sources))
