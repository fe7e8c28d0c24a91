"""Vector ops that make or rearrange lanes."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod

from xdsl.dialects.builtin import VectorType
from xdsl.ir import SSAValue

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.core.vectors import Vector, lanes_of, pick
from gpuspv.lowering.memory.access import decode, encode
from gpuspv.lowering.memory.descriptor import Index
from gpuspv.lowering.numerics import floats
from gpuspv.mlir.analysis.vector_lanes import inserted_lanes, source_lanes
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import DYNAMIC, shape_of
from gpuspv.spirv.values import Value


def _shape(value: SSAValue) -> tuple[int, ...]:
    return shape_of(value.type)


@rule("vector.transpose", "vector.extract_strided_slice")
def rearrange(context: Context, op: Op, source: Vector) -> Vector:
    return Vector.of(source.take(source_lanes(op)))


@rule("vector.broadcast")
def broadcast(context: Context, op: Op, source: Value | Vector) -> Vector:
    if isinstance(source, Value):
        return Vector.splat(source, prod(_shape(op.results[0])))
    return rearrange(context, op, source)


@rule("vector.shape_cast")
def shape_cast(context: Context, op: Op, source: Vector) -> Vector:
    return source


def _part_number(op: Op, shape: tuple[int, ...], dynamic: Iterable[Value]) -> tuple[Index, int]:
    """Return which part of a vector the op's position selects, and how many parts there are.

    The first is a Python number whenever it is known.
    """
    given, position = iter(dynamic), op.integers("static_position")
    number: Index = 0
    for coordinate, size in zip(position, shape, strict=False):
        # The position -1 gives poison, for which any part will do.
        number = number * size + (next(given) if coordinate == DYNAMIC else max(coordinate, 0))
    parts = prod(shape[: len(position)])
    known = number if isinstance(number, int) else number.known
    return (number if known is None else known % parts), parts


@rule("vector.extract")
def extract(context: Context, op: Op, source: Vector, *dynamic: Value) -> Value | Vector:
    shape = _shape(op.inputs[0])
    number, parts = _part_number(op, shape, dynamic)
    length = prod(shape) // parts
    if isinstance(number, Value):
        every = source.lanes()
        lanes = [pick(number, every[lane::length]) for lane in range(length)]
    else:
        lanes = source.take(range(number * length, (number + 1) * length))
    return Vector.of(lanes) if isinstance(op.results[0].type, VectorType) else lanes[0]


@rule("vector.insert")
def insert(context: Context, op: Op, part: Value | Vector, into: Vector, *dynamic: Value) -> Vector:
    number, parts = _part_number(op, _shape(op.results[0]), dynamic)
    lanes = lanes_of(part)
    if isinstance(number, int):
        return into.replaced(dict(enumerate(lanes, number * len(lanes))))
    old, hits = iter(into.lanes()), (number.eq(candidate) for candidate in range(parts))
    return Vector.of([hit.select(lane, next(old)) for hit in hits for lane in lanes])


@rule("vector.insert_strided_slice")
def insert_slice(context: Context, op: Op, part: Vector, into: Vector) -> Vector:
    return into.replaced(dict(zip(inserted_lanes(op), part.lanes(), strict=True)))


@rule("vector.shuffle")
def shuffle(context: Context, op: Op, first: Vector, second: Vector) -> Vector:
    lanes = first.lanes() + second.lanes()
    return Vector.of([lanes[number] for number in source_lanes(op)])


@rule("vector.interleave")
def interleave(context: Context, op: Op, even: Vector, odd: Vector) -> Vector:
    pairs = zip(even.lanes(), odd.lanes(), strict=True)
    return Vector.of([lane for pair in pairs for lane in pair])


@rule("vector.deinterleave")
def deinterleave(context: Context, op: Op, source: Vector) -> list[Vector]:
    lanes = source.lanes()
    return [Vector.of(lanes[0::2]), Vector.of(lanes[1::2])]


@rule("vector.from_elements")
def from_elements(context: Context, op: Op, *lanes: Value) -> Vector:
    return Vector.of(lanes)


@rule("vector.to_elements")
def to_elements(context: Context, op: Op, source: Vector) -> list[Value]:
    return source.lanes()


@rule("vector.step")
def step(context: Context, op: Op) -> Vector:
    return Vector.of([context.index.type.constant(i) for i in range(prod(_shape(op.results[0])))])


@rule("vector.create_mask", "vector.constant_mask")
def mask(context: Context, op: Op, *dynamic: Value) -> Vector:
    bounds = dynamic or [context.index.type.constant(n) for n in op.integers("mask_dim_sizes")]
    lanes = [context.spirv.boolean().constant(True)]
    for bound, size in zip(bounds, _shape(op.results[0]) or (1,), strict=True):
        inside = [bound.sgt(coordinate) for coordinate in range(size)]
        lanes = [inner & outer for outer in lanes for inner in inside]
    return Vector.of(lanes)


@rule("vector.bitcast")
def bitcast(context: Context, op: Op, source: Vector) -> Vector:
    old, new = context.kind(op.inputs[0].type), context.kind(op.results[0].type)
    bits = _Bits([piece for lane in source.lanes() for piece in _pieces(old, lane)])
    lanes = []
    for _ in range(prod(_shape(op.results[0]))):
        low = bits.take(min(new.bits, 32))
        if new.bits <= 32:
            lanes.append(decode(new, low))
        else:
            lanes.append(floats.from_words(new.type, low, bits.take(new.bits - 32)))
        if _is_narrow_index(new):
            bits.take(32)
    return Vector.of(lanes)


def _is_narrow_index(kind: Kind) -> bool:
    """MLIR counts 64 bits in an index, of which Vulkan keeps the low half."""
    return kind.name == "index" and kind.bits == 32


def _pieces(kind: Kind, lane: Value) -> list[tuple[Value, int]]:
    """Return a lane's bits in 32-bit words, the lowest first, with the number in each."""
    if _is_narrow_index(kind):
        return [(lane, 32), (lane.sar(31), 32)]
    if kind.bits <= 32:
        return [(encode(kind, lane), kind.bits)]
    low, high = floats.words(lane)
    return [(low, 32), (high, kind.bits - 32)]


class _Bits:
    """A little-endian stream of bits."""

    def __init__(self, pieces: list[tuple[Value, int]]) -> None:
        self._pieces = pieces[::-1]

    def take(self, count: int) -> Value:
        """Return the next bits, at most 32, in a word whose other bits are zero."""
        word, available = self._pieces.pop()
        if available > count:
            self._pieces.append((word >> count, available - count))
            return word & ((1 << count) - 1)
        return word if available == count else word | self.take(count - available) << available
