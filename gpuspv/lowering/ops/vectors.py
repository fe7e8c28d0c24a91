"""The vector ops that `passes/expand/` leaves: they move lanes, between values or in memory."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import elementwise, rule
from gpuspv.lowering.core.vectors import CHUNK, Vector, lanes_of
from gpuspv.lowering.memory.descriptor import Memref
from gpuspv.lowering.memory.elements import element_rows, load_rows, store_rows
from gpuspv.lowering.memory.words import MemoryRow
from gpuspv.lowering.numerics.combining import apply
from gpuspv.lowering.numerics.packing import WORD_BYTES
from gpuspv.mlir.analysis.multiples import row_alignment
from gpuspv.mlir.analysis.vector_lanes import REARRANGEMENTS, part_lanes, source_lanes
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import is_scalar, shape_of
from gpuspv.spirv.values import Value


@elementwise("vector.fma")
def fused_multiply_add(context: Context, kind: Kind, a: Value, b: Value, c: Value) -> Value:
    return apply(context, "math.fma", kind, a, b, c)


@rule(*REARRANGEMENTS)
def rearrange(context: Context, op: Op, *operands: Value | Vector) -> list[Vector]:
    if isinstance(operands[0], Value):
        return [Vector.splat(operands[0], prod(shape_of(op.results[0].type)))]
    places: list[tuple[Value, int]] = []
    for operand, source in zip(operands, op.inputs, strict=True):
        assert isinstance(operand, Vector)
        count = prod(shape_of(source.type))
        places += [(operand.chunks[lane // CHUNK], lane % CHUNK) for lane in range(count)]

    lanes: dict[int, Value] = {}
    chunks: dict[tuple[int, ...], Value] = {}

    def chunk(*numbers: int) -> Value:
        """Use an operand's chunk as it is, where that is possible, and extract each lane once."""
        first = places[numbers[0]][0]
        if [places[number] for number in numbers] == [(first, i) for i in range(first.type.lanes)]:
            return first
        if numbers not in chunks:
            for number in numbers:
                lanes[number] = lanes.get(number) or Value.lane(*places[number])
            chunks[numbers] = context.spirv.join([lanes[number] for number in numbers])
        return chunks[numbers]

    return [
        Vector([chunk(*numbers[at : at + CHUNK]) for at in range(0, len(numbers), CHUNK)])
        for numbers in source_lanes(op)
    ]


@rule("vector.shape_cast")
def shape_cast(context: Context, op: Op, source: Vector) -> Vector:
    return source


@rule("vector.extract")
def extract(context: Context, op: Op, source: Vector) -> Value | Vector:
    part = part_lanes(op, op.inputs[0].type)
    if is_scalar(op.results[0].type):
        return source.lane(part.start)
    if part.start % CHUNK == part.stop % CHUNK == 0:
        return Vector(source.chunks[part.start // CHUNK : part.stop // CHUNK])
    return Vector.of(source.take(part))


@rule("vector.insert")
def insert(context: Context, op: Op, new: Value | Vector, into: Vector) -> Vector:
    part = part_lanes(op, op.results[0].type)
    if isinstance(new, Vector) and part.start % CHUNK == part.stop % CHUNK == 0:
        before, after = into.chunks[: part.start // CHUNK], into.chunks[part.stop // CHUNK :]
        return Vector([*before, *new.chunks, *after])
    return into.replaced(dict(zip(part, lanes_of(new), strict=True)))


@rule("vector.from_elements")
def from_elements(context: Context, op: Op, *lanes: Value) -> Vector:
    return Vector.of(lanes)


@rule("vector.to_elements")
def to_elements(context: Context, op: Op, source: Vector) -> list[Value]:
    return source.lanes()


def _rows(
    context: Context, memref: Memref, indices: Sequence[Value], shape: Sequence[int]
) -> list[MemoryRow]:
    """Return a vector's rows of adjacent lanes. It lies along a memref's last dimensions."""
    start = memref.address(indices)
    if memref.vector:
        return element_rows(memref, start)
    axes = list(zip(shape, memref.strides[len(indices) - len(shape) :], strict=True))
    length = axes.pop()[0] if axes and axes[-1][1] == 1 else 1
    starts = [start]
    for size, stride in axes:
        steps = [coordinate * stride if coordinate else 0 for coordinate in range(size)]
        starts = [start + step for start in starts for step in steps]
    # Under OpenCL only the running kernel knows where in a word a buffer starts.
    is_narrow = memref.kind.bytes < WORD_BYTES and not context.spirv.is_opencl
    alignment = 1
    if is_narrow and length > 1 and memref.base == 0:
        source, *positions = context.op.inputs[-1 - len(indices) :]
        alignment = row_alignment(source, positions, len(shape))
    return [MemoryRow(start, length, alignment) for start in starts]


@rule("vector.load")
def load(context: Context, op: Op, memref: Memref, *indices: Value) -> Vector:
    return load_rows(memref, _rows(context, memref, indices, shape_of(op.results[0].type)))


@rule("vector.store")
def store(context: Context, op: Op, vector: Vector, memref: Memref, *indices: Value) -> None:
    store_rows(memref, _rows(context, memref, indices, shape_of(op.inputs[0].type)), vector)
