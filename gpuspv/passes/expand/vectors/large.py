"""Loops for the ops that kernels and host code otherwise take as they are."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from math import prod
from typing import Any, cast

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    VectorType,
)
from xdsl.ir import Attribute, Block

from gpuspv.mlir.analysis.vector_lanes import Move, Window, moves, shuffled_rows
from gpuspv.mlir.builder import Value
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_attribute
from gpuspv.mlir.ir.op import Op, home_of
from gpuspv.mlir.ir.symbols import symbol_table
from gpuspv.mlir.syntax.enums import keywords
from gpuspv.passes.expand.builder import Index, add, dot, multiply
from gpuspv.passes.expand.vectors.costs import is_short_copy
from gpuspv.passes.expand.vectors.lanes import LaneBuilder, ResultLanes, is_variable, lane_count
from gpuspv.passes.expand.vectors.shapes import part_number


def elementwise(b: LaneBuilder, op: Op) -> Sequence[Value]:
    operands, outputs = list(map(b.lanes, op.inputs)), list(map(b.output, op.result_types))
    name, properties = op.name, op.properties
    if name == "vector.fma":  # It has no scalar form.
        name, properties = "math.fma", {"fastmath": keywords("arith.fastmath", "contract")}
    scalars = [types.element_of(type) for type in op.result_types]

    def step(position: Sequence[Index]) -> None:
        lanes = [operand[position[0]].ssa for operand in operands]
        made = b.insert(create(name, lanes, scalars, properties, op.attributes))
        for output, lane in zip(outputs, b.values(made.results), strict=True):
            output[position[0]] = lane

    b.each([lane_count(op.results[0].type)], step)
    return [output.finish() for output in outputs]


def _table(b: LaneBuilder, scalar: Attribute, length: int, data: bytes) -> Value:
    """Declare a constant array beside the function. Equal ones share a name."""
    name = f"constant_{types.scalar_name(scalar)}_{length}_{sha256(data).hexdigest()[:16]}"
    type = types.memref_type(scalar, [length])
    function = cast(Op, b.entry.parent_op())
    if not b.symbols:
        b.symbols.update(symbol_table(cast(Op, function.enclosing)))
    if name not in b.symbols:
        b.symbols.add(name)
        properties = {
            "sym_name": StringAttr(name),
            "sym_visibility": StringAttr("private"),
            "type": type,
            "initial_value": dense_attribute(types.tensor_type(scalar, [length]), data),
            "constant": UnitAttr(),
        }
        with b.inside(cast(Block, function.parent), function):
            b.insert(create("memref.global", properties=properties))
    reference = create("memref.get_global", (), [type], {"name": SymbolRefAttr(name)})
    return b.wrap(b.insert(reference).results[0])


def constant(b: LaneBuilder, op: Op) -> Sequence[Value]:
    type, data = (
        op.results[0].type,
        cast("DenseIntOrFPElementsAttr[Any]", op.get("value")).data.data,
    )
    table = _table(b, types.element_of(type), lane_count(type), data)
    return [ResultLanes(b, type, table).finish()]


def _copy(
    b: LaneBuilder,
    shape: Sequence[int],
    source: Callable[[Sequence[Index]], Value],
    output: ResultLanes,
    target: Callable[[Sequence[Index]], Index],
) -> None:
    def step(position: Sequence[Index]) -> None:
        output[target(position)] = source(position)

    (b.written_out if is_short_copy(prod(shape), output.type) else b.in_loops)(shape, step)


def _output(b: LaneBuilder, type: Attribute) -> ResultLanes:
    """A short part of a large vector needs no array."""
    return ResultLanes(
        b, type, None if is_short_copy(lane_count(type), type) else b.new_array(type)
    )


def _updated(b: LaneBuilder, op: Op) -> ResultLanes:
    """Return a result that starts as the op's second operand: that very array, if it dies here."""
    old = op.inputs[1]
    array = b.arrays.get(old)
    if array is not None and old.has_one_use() and home_of(old) is op.parent and is_variable(array):
        return ResultLanes(b, old.type, b.arrays.pop(old))
    output, lanes = b.output(old.type), b.lanes(old)
    _copy(b, [lane_count(old.type)], lambda at: lanes[at[0]], output, lambda at: at[0])
    return output


def _number(window: Window, position: Sequence[Index]) -> Index:
    return dot(position, window.strides, window.start)


def _apply(b: LaneBuilder, op: Op, move: Move, outputs: Sequence[ResultLanes]) -> None:
    lanes, output = b.lanes(op.inputs[move.source.value]), outputs[move.target.value]
    target = partial(_number, move.target)
    _copy(b, move.shape, lambda at: lanes[_number(move.source, at)], output, target)


def rearrange(b: LaneBuilder, op: Op) -> Sequence[Value]:
    outputs = [_output(b, type) for type in op.result_types]
    for move in moves(op):
        _apply(b, op, move, outputs)
    return [output.finish() for output in outputs]


def insert_slice(b: LaneBuilder, op: Op) -> Sequence[Value]:
    output = _updated(b, op)
    _apply(b, op, moves(op)[-1], [output])
    return [output.finish()]


def shape_cast(b: LaneBuilder, op: Op) -> Sequence[Value]:
    lanes, output = b.lanes(op.inputs[0]), b.output(op.results[0].type)
    _copy(b, [lane_count(output.type)], lambda at: lanes[at[0]], output, lambda at: at[0])
    return [output.finish()]


def _part_start(b: LaneBuilder, op: Op, vector: Attribute) -> Index:
    number, parts = part_number(b, op, vector)
    inside = number if isinstance(number, int) else b.value("arith.minui", number, parts - 1)
    return multiply(inside, lane_count(vector) // parts)


def extract(b: LaneBuilder, op: Op) -> Sequence[Value]:
    lanes, type = b.lanes(op.inputs[0]), op.results[0].type
    start = _part_start(b, op, op.inputs[0].type)
    if not isinstance(type, VectorType):
        return [lanes[start]]
    output = _output(b, type)
    _copy(b, [lane_count(type)], lambda at: lanes[add(start, at[0])], output, lambda at: at[0])
    return [output.finish()]


def insert(b: LaneBuilder, op: Op) -> Sequence[Value]:
    lanes, length = b.lanes(op.inputs[0]), lane_count(op.inputs[0].type)
    start, output = _part_start(b, op, op.results[0].type), _updated(b, op)
    _copy(b, [length], lambda at: lanes[at[0]], output, lambda at: add(start, at[0]))
    return [output.finish()]


def shuffle(b: LaneBuilder, op: Op) -> Sequence[Value]:
    first, second = map(b.lanes, op.inputs)
    rows, type = shuffled_rows(op), op.results[0].type
    length, split = lane_count(type) // len(rows), lane_count(op.inputs[0].type)
    table, output = _table(b, types.I32, len(rows), array("i", rows).tobytes()), b.output(type)

    def step(position: Sequence[Index]) -> None:
        row = b.value("memref.load", table, position[:1]).cast("index_castui", types.INDEX)
        number = row * length + position[1]
        lanes = b.if_else(
            number.lt(split), lambda: [first[number]], lambda: [second[number - split]]
        )
        output[dot(position, [length, 1])] = lanes[0]

    b.each([len(rows), length], step)
    return [output.finish()]
