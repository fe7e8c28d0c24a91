"""Vector ops that make lanes, choose among them when the program runs, or regroup their bits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, reduce
from math import lcm, prod
from operator import and_, or_

from xdsl.ir import Attribute

from gpuspv.abi.signature import row_major_strides
from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_attribute
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand.builder import Index, add, dot, multiply
from gpuspv.passes.expand.combining import signless, with_signedness
from gpuspv.passes.expand.vectors.lanes import LaneBuilder, lane_count


def step(b: LaneBuilder, op: Op) -> Sequence[Value]:
    type = op.results[0].type
    if b.loops:
        return [b.build(type, lambda position: b.wrap(position[0]))]
    data = b"".join(number.to_bytes(8, "little") for number in range(lane_count(type)))
    return [b.constant(dense_attribute(type, data))]


def mask(b: LaneBuilder, op: Op) -> Sequence[Value]:
    ends = b.values(op.inputs or op.integers("mask_dim_sizes"))

    @cache
    def is_inside(axis: int, coordinate: Index) -> Value:
        return ends[axis].gt(coordinate)

    def lane(position: Sequence[Index]) -> Value:
        return reduce(and_, (is_inside(*each) for each in enumerate(position or [0])))

    return [b.build(op.results[0].type, lane)]


def part_number(b: LaneBuilder, op: Op, vector: Attribute) -> tuple[Index, int]:
    """Return which part of a vector the op's position names, and how many parts there are."""
    position = b.mixed(op, "static_position", op.group("position"))
    outer = types.shape_of(vector)[: len(position)]
    number = dot(position, row_major_strides(outer))
    # A position out of range gives poison, for which any part will do.
    return number % prod(outer) if isinstance(number, int) else number, prod(outer)


def extract(b: LaneBuilder, op: Op) -> Sequence[Value]:
    """For a position that is not fixed, as is the next."""
    source, type = b.lanes(op.inputs[0]), op.results[0].type
    number, parts = part_number(b, op, op.inputs[0].type)
    hits = [b.wrap(number).eq(part) for part in range(1, parts)]
    length, strides = lane_count(type), row_major_strides(types.shape_of(type))

    def lane(position: Sequence[Index]) -> Value:
        first = dot(position, strides)
        chosen = source[first]
        for part, is_hit in enumerate(hits, 1):
            chosen = is_hit.select(source[add(first, part * length)], chosen)
        return chosen

    return [b.build(type, lane)]


def insert(b: LaneBuilder, op: Op) -> Sequence[Value]:
    (new, old), type = map(b.lanes, op.inputs[:2]), op.results[0].type
    number, parts = part_number(b, op, type)
    output, length = b.output(type), lane_count(op.inputs[0].type)
    for part in range(parts):
        is_hit = b.wrap(number).eq(part)
        for lane in range(length):
            output[part * length + lane] = is_hit.select(new[lane], old[part * length + lane])
    return [output.finish()]


def _to_bits(lane: Value) -> Value:
    integer = types.integer_type(types.bit_width(lane.type))
    return signless(lane).cast("bitcast" if lane.is_float else "index_cast", integer)


def _from_bits(bits: Value, scalar: Attribute) -> Value:
    if scalar is types.INDEX or types.is_float(scalar):
        return bits.cast("index_cast" if scalar is types.INDEX else "bitcast", scalar)
    return with_signedness(bits, scalar)


def bitcast(b: LaneBuilder, op: Op) -> Sequence[Value]:
    """Lanes are little-endian. They go in groups that fill a whole number of both widths."""
    old_type, new_type = op.inputs[0].type, op.results[0].type
    old, new = (types.bit_width(types.element_of(type)) for type in (old_type, new_type))
    source, output, width = b.lanes(op.inputs[0]), b.output(new_type), lcm(old, new)
    integer, resize = types.integer_type(new), "extui" if new > old else "trunci"

    def regroup(group: Sequence[Index]) -> None:
        first_old, first_new = (multiply(group[0], width // bits) for bits in (old, new))
        words = [_to_bits(source[add(first_old, lane)]) for lane in range(width // old)]
        for lane, start in enumerate(range(0, width, new)):
            pieces = []
            for word in range(start // old, (start + new - 1) // old + 1):
                shift = word * old - start
                piece = words[word].shrui(max(-shift, 0)).cast(resize, integer)
                pieces.append(piece << max(shift, 0))
            bits = reduce(or_, pieces)
            output[add(first_new, lane)] = _from_bits(bits, types.element_of(new_type))

    b.each([lane_count(old_type) * old // width], regroup)
    return [output.finish()]
