"""Vector ops that combine lanes. They do so in order, since floats may not be reassociated."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from math import prod
from typing import cast

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, VectorType

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import elementwise, rule
from gpuspv.lowering.core.vectors import Vector, lanes_of
from gpuspv.lowering.numerics.combining import apply, combine, identity
from gpuspv.lowering.ops.casts import promote
from gpuspv.mlir.analysis.vector_lanes import lane_number, positions
from gpuspv.mlir.ir.affine import dimensions_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import shape_of
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value

_MAX_PRODUCTS = 1 << 20


@elementwise("vector.fma")
def fused_multiply_add(context: Context, kind: Kind, a: Value, b: Value, c: Value) -> Value:
    return apply(context, "math.fma", kind, a, b, c)


def _if_active(context: Context, lane: int, new: Value, old: Value) -> Value:
    return new if context.mask is None else context.mask.lane(lane).select(new, old)


def _accumulate(
    context: Context, op: Op, totals: list[Value], terms: Iterable[tuple[int, Value]]
) -> Value | Vector:
    """Combine each term into the total with its number, unless the enclosing mask hides it."""
    type_ = op.results[0].type
    (keyword,) = op.words("kind") or ("add",)
    add = partial(combine, context, keyword, context.kind(type_))
    for lane, (number, term) in enumerate(terms):
        totals[number] = _if_active(context, lane, add(totals[number], term), totals[number])
    return Vector.of(totals) if isinstance(type_, VectorType) else totals[0]


@rule("vector.reduction")
def reduction(
    context: Context, op: Op, source: Vector, start: Value | None = None
) -> Value | Vector:
    lanes = source.lanes()
    if start is None:
        kind = context.kind(op.results[0].type)
        start = lanes.pop(0) if context.mask is None else identity(op.words("kind")[0], kind)
    return _accumulate(context, op, [start], ((0, lane) for lane in lanes))


def _numbers(space: Sequence[int], axes: Sequence[int]) -> list[int]:
    """For each position in a space, return its lane in a vector that has only some of its axes."""
    shape = [space[axis] for axis in axes]
    return [lane_number([at[axis] for axis in axes], shape) for at in positions(space)]


@rule("vector.multi_reduction")
def multi_reduction(
    context: Context, op: Op, source: Vector, start: Value | Vector
) -> Value | Vector:
    shape, reduced = shape_of(op.inputs[0].type), op.integers("reduction_dims")
    numbers = _numbers(shape, [axis for axis in range(len(shape)) if axis not in reduced])
    return _accumulate(context, op, lanes_of(start), zip(numbers, source.lanes(), strict=True))


@rule("vector.scan")
def scan(context: Context, op: Op, source: Vector, start: Vector) -> list[Vector]:
    shape, along = shape_of(op.inputs[0].type), op.integer("reduction_dim") or 0
    add = partial(combine, context, op.words("kind")[0], context.kind(op.results[0].type))
    rows = _numbers(shape, [axis for axis in range(len(shape)) if axis != along])
    totals: dict[int, Value] = {} if op.integer("inclusive") else dict(enumerate(start.lanes()))
    lanes, last = [], {}
    for row, lane in zip(rows, source.lanes(), strict=True):
        total = add(totals[row], lane) if row in totals else lane
        last[row] = total if op.integer("inclusive") else totals[row]
        lanes.append(last[row])
        totals[row] = total
    return [Vector.of(lanes), Vector.of(list(last.values()))]


@rule("vector.outerproduct")
def outer_product(
    context: Context, op: Op, left: Vector, right: Value | Vector, start: Vector | None = None
) -> Value | Vector:
    kind, columns = context.kind(op.results[0].type), lanes_of(right)
    pairs = [(a, b) for a in left.lanes() for b in columns]
    if start is not None and kind.is_float and op.words("kind") in ((), ("add",)):
        # MLIR defines this form as a fused multiply-add.
        fma = partial(apply, context, "math.fma", kind)
        olds = enumerate(start.lanes())
        return Vector.of([_if_active(context, i, fma(*pairs[i], old), old) for i, old in olds])
    products = [combine(context, "mul", kind, a, b) for a, b in pairs]
    if start is None:
        return Vector.of(products)
    return _accumulate(context, op, start.lanes(), enumerate(products))


@rule("vector.contract")
def contract(
    context: Context, op: Op, left: Vector, right: Vector, start: Value | Vector
) -> Value | Vector:
    maps = cast("ArrayAttr[AffineMapAttr]", op.properties["indexing_maps"]).data
    axes = [cast("list[int]", dimensions_of(map_.data)) for map_ in maps]
    sizes: dict[int, int] = {}
    for operand, operand_axes in zip(op.inputs, axes, strict=True):
        sizes.update(zip(operand_axes, shape_of(operand.type), strict=True))
    space = [sizes[axis] for axis in range(len(sizes))]
    if prod(space) > _MAX_PRODUCTS:
        raise UnsupportedError(
            f"takes {prod(space):,} products, and at most {_MAX_PRODUCTS:,} can be written out",
            "tile it into a loop of smaller contractions",
        )
    kind = context.kind(op.results[0].type)
    rows, columns = (
        [promote(context.kind(operand.type), kind, lane) for lane in vector.lanes()]
        for operand, vector in zip(op.inputs, (left, right), strict=False)
    )
    triples = zip(*(_numbers(space, operand_axes) for operand_axes in axes), strict=True)
    terms = ((k, combine(context, "mul", kind, rows[i], columns[j])) for i, j, k in triples)
    return _accumulate(context, op, lanes_of(start), terms)
