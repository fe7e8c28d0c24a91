"""The `vector` dialect. A vector is one variable for each lane, so most ops only rename."""

from __future__ import annotations

from gpuspv.host import scalars
from gpuspv.host.expressions import runtime
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.ops.arithmetic import FORMULAS
from gpuspv.host.tree import Text
from gpuspv.mlir.analysis.vector_lanes import REARRANGEMENTS, part_lanes, source_lanes
from gpuspv.mlir.analysis.vector_print import prints_unsigned, texts_around
from gpuspv.mlir.ir.op import Op


@rule("vector.shape_cast", "vector.from_elements", "vector.to_elements")
def _regroup(function: HostFunction, op: Op) -> None:
    function.bind_all(op.results, function.parts(*op.inputs))


@rule(*REARRANGEMENTS)
def _rearrange(function: HostFunction, op: Op) -> None:
    lanes = function.parts(*op.inputs)
    function.bind_all(op.results, (lanes[n] for numbers in source_lanes(op) for n in numbers))


@rule("vector.extract")
def _extract(function: HostFunction, op: Op) -> None:
    part = part_lanes(op, op.inputs[0].type)
    function.bind(op.results[0], function.parts(op.inputs[0])[part.start : part.stop])


@rule("vector.insert")
def _insert(function: HostFunction, op: Op) -> None:
    part, (new, lanes) = part_lanes(op, op.results[0].type), map(function.parts, op.inputs)
    lanes[part.start : part.stop] = new
    function.bind(op.results[0], lanes)


@rule("vector.fma")
def _fma(function: HostFunction, op: Op) -> None:
    scalar = function.type_of(op.results[0]).scalar
    lanes = zip(*map(function.parts, op.inputs), strict=True)
    function.define(op.results[0], *(FORMULAS["math.fma"](scalar, *lane) for lane in lanes))


@rule("vector.print")
def _print(function: HostFunction, op: Op) -> None:
    function.check("synchronize")
    first, *others = texts_around(op)
    if first:
        function.do(runtime("print_text", Text(first)))
    for lane, after in zip(function.parts(*op.inputs), others, strict=True):
        scalar = function.type_of(op.inputs[0]).scalar
        if scalars.is_float(scalar):
            form = "print_float"
        elif prints_unsigned(op):
            form, lane = "print_unsigned", scalars.unsigned(lane, scalar)
        else:
            form = "print_signed"
        function.do(runtime(form, lane, Text(after)))
