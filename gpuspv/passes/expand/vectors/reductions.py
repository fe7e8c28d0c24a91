"""Vector ops that combine lanes. They do so in order, since floats may not be reassociated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr

from gpuspv.mlir.builder import Value
from gpuspv.mlir.dialects.vector_algebra import iteration_space
from gpuspv.mlir.ir.affine import dimensions_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import element_of, shape_of
from gpuspv.passes.expand.builder import Index, add
from gpuspv.passes.expand.combining import combine, convert, identity
from gpuspv.passes.expand.vectors.dots import factors_of, sums_of_dots
from gpuspv.passes.expand.vectors.lanes import LaneBuilder, Lanes, Position, lane_count

Step = Callable[[Position, Value], Value]
"""Takes a position in the op's iteration space and the total so far, and returns the new one."""


def _kind(op: Op) -> str:
    return op.words("kind")[0]


def _accumulate(
    b: LaneBuilder, op: Op, space: Sequence[int], kept: Sequence[int], start: Lanes, step: Step
) -> Sequence[Value]:
    """Make a result whose dimensions are the `kept` ones of a space. The others are reduced."""
    reduced = [axis for axis in range(len(space)) if axis not in kept]

    def total_at(outer: Position) -> Value:
        def next_total(inner: Position, total: Value) -> list[Value]:
            coordinates = dict(zip([*kept, *reduced], [*outer, *inner], strict=True))
            position = [coordinates[axis] for axis in range(len(space))]
            new = step(position, total)
            return [new if b.mask is None else b.mask.at(position).select(new, total)]

        return b.each([space[axis] for axis in reduced], next_total, start.at(outer))[0]

    return [b.tabulate(op.results[0].type, total_at)]


def reduction(b: LaneBuilder, op: Op) -> Sequence[Value]:
    source, count = b.lanes(op.inputs[0]), lane_count(op.inputs[0].type)
    kind, type, fastmath = _kind(op), op.results[0].type, op.properties.get("fastmath")
    factors = [(factor, [0]) for factor in factors_of(op.inputs[0])]
    first = op.inputs[1] if len(op.inputs) > 1 else 0
    dots = sums_of_dots(b, op, [count], [], lambda _: b.wrap(first, type), factors)
    if dots is not None:
        return [dots]
    skipped = 0
    if len(op.inputs) > 1:
        start = b.wrap(op.inputs[1])
    elif b.mask is None:
        start, skipped = source[0], 1
    else:
        start = identity(b, kind, type)
        if kind == "add" and start.is_float:
            start = b.constant(-0.0, type)  # Adding 0.0 would change a negative zero.

    def step(position: Sequence[Index], total: Value) -> list[Value]:
        new = combine(kind, total, source[add(position[0], skipped)], fastmath)
        return [new if b.mask is None else b.mask.at(position).select(new, total)]

    return b.each([count - skipped], step, start)


def multi_reduction(b: LaneBuilder, op: Op) -> Sequence[Value]:
    source, start = map(b.lanes, op.inputs)
    space, reduced = shape_of(op.inputs[0].type), op.integers("reduction_dims")
    kept = [axis for axis in range(len(space)) if axis not in reduced]
    factors = [(factor, range(len(space))) for factor in factors_of(op.inputs[0])]
    if (dots := sums_of_dots(b, op, space, kept, start.at, factors)) is not None:
        return [dots]
    return _accumulate(
        b, op, space, kept, start, lambda at, total: combine(_kind(op), total, source.at(at))
    )


def outer_product(b: LaneBuilder, op: Op) -> Sequence[Value]:
    left, right, *start = map(b.lanes, op.inputs)
    type = op.results[0].type

    def product(position: Position) -> Value:
        return combine("mul", left.at(position[:1]), right.at(position[1:]))

    def step(position: Position, total: Value) -> Value:
        if total.is_float and _kind(op) == "add":  # MLIR lets this form be fused.
            factors = left.at(position[:1]), right.at(position[1:])
            return b.value("math.fma", *factors, total, fastmath="<contract>")
        return combine(_kind(op), total, product(position))

    if not start:
        return [b.tabulate(type, product)]
    return _accumulate(b, op, shape_of(type), range(len(shape_of(type))), start[0], step)


def contract(b: LaneBuilder, op: Op) -> Sequence[Value]:
    maps = cast("ArrayAttr[AffineMapAttr]", op.properties["indexing_maps"]).data
    *read, kept = (cast("list[int]", dimensions_of(map.data)) for map in maps)
    space, start = iteration_space(op), b.lanes(op.inputs[2])
    operands = list(zip(op.inputs[:2], read, strict=True))
    if (dots := sums_of_dots(b, op, space, kept, start.at, operands)) is not None:
        return [dots]
    promote = partial(convert, scalar=element_of(op.results[0].type))
    factors = [b.lanes(operand).converted(promote) for operand in op.inputs[:2]]

    def step(position: Position, total: Value) -> Value:
        pairs = zip(factors, read, strict=True)
        left, right = (lanes.at([position[axis] for axis in axes]) for lanes, axes in pairs)
        return combine(_kind(op), total, combine("mul", left, right))

    return _accumulate(b, op, space, kept, start, step)


def scan(b: LaneBuilder, op: Op) -> Sequence[Value]:
    source, start = map(b.lanes, op.inputs)
    along, is_inclusive = op.integer("reduction_dim") or 0, bool(op.integer("inclusive"))
    length, scanned = shape_of(op.inputs[0].type)[along], b.output(op.results[0].type)

    def row(outer: Sequence[Index]) -> Value:
        def position(coordinate: Index) -> list[Index]:
            return [*outer[:along], coordinate, *outer[along:]]

        def step(before: Sequence[Index], total: Value) -> list[Value]:
            following = position(add(before[0], 1))
            term = source.at(following if is_inclusive else position(before[0]))
            total = combine(_kind(op), total, term)
            scanned.put(following, total)
            return [total]

        first = source.at(position(0)) if is_inclusive else start.at(outer)
        scanned.put(position(0), first)
        return b.each([length - 1], step, first)[0]

    totals = b.build(op.results[1].type, row)
    return [scanned.finish(), totals]
