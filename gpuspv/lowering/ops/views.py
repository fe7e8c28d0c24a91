"""Other ways of looking at a memref's memory. They change only its descriptor."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, cast

from xdsl.dialects.builtin import MemRefType

from gpuspv.abi.signature import padded_shape
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.memory.access import load_scalars
from gpuspv.lowering.memory.descriptor import (
    Index,
    Memref,
    conformed,
    describe,
    row_major,
    vector_shape,
)
from gpuspv.lowering.ops.constants import mixed_indices
from gpuspv.mlir.dialects.memref_views import kept_dimensions, reassociation
from gpuspv.mlir.ir.affine import dimensions_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import layout_of, shape_of
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value


def _slice(op: Op, operands: Sequence[Value]) -> tuple[list[Index], ...]:
    dynamic = iter(operands)
    return tuple(
        mixed_indices(op, f"static_{part}", dynamic) for part in ("offsets", "sizes", "strides")
    )


def _as_result(op: Op, source: Memref, **changes: Any) -> Memref:
    return conformed(source._replace(**changes), op.results[0].type)


@rule("memref.cast", "memref.memory_space_cast", "memref.assume_alignment")
def same_memory(context: Context, op: Op, source: Memref) -> Memref | list[Memref]:
    if not op.results:
        return []
    type_ = op.results[0].type
    if isinstance(type_, MemRefType) and len(shape_of(type_)) != len(source.sizes):
        raise UnsupportedError(f"casts a memref of rank {len(source.sizes)} to {type_}")
    return conformed(source, type_)


@rule("memref.distinct_objects")
def distinct_objects(context: Context, op: Op, *memrefs: Memref) -> list[Memref]:
    return list(memrefs)


@rule("memref.subview")
def subview(context: Context, op: Op, source: Memref, *operands: Value) -> Memref:
    offsets, sizes, steps = _slice(op, operands)
    offset = source.offset
    for start, stride in zip(offsets, source.strides, strict=True):
        offset = offset + start * stride
    kept = kept_dimensions(op)
    strides = [source.strides[dimension] * steps[dimension] for dimension in kept]
    return _as_result(op, source, offset=offset, sizes=[sizes[d] for d in kept], strides=strides)


@rule("memref.reinterpret_cast")
def reinterpret_cast(context: Context, op: Op, source: Memref, *operands: Value) -> Memref:
    (offset,), sizes, strides = _slice(op, operands)
    return _as_result(op, source, offset=offset, sizes=sizes, strides=strides)


@rule("memref.transpose")
def transpose(context: Context, op: Op, source: Memref) -> Memref:
    order = cast("list[int]", dimensions_of(op.affine_map("permutation")))
    sizes, strides = [source.sizes[d] for d in order], [source.strides[d] for d in order]
    return _as_result(op, source, sizes=sizes, strides=strides)


@rule("memref.expand_shape")
def expand_shape(context: Context, op: Op, source: Memref, *operands: Value) -> Memref:
    sizes = mixed_indices(op, "static_output_shape", iter(operands))
    strides: list[Index] = []
    for group, stride in zip(reassociation(op), source.strides, strict=True):
        strides += [inner * stride for inner in row_major([sizes[d] for d in group])]
    return _as_result(op, source, sizes=sizes, strides=strides or row_major(sizes))


@rule("memref.collapse_shape")
def collapse_shape(context: Context, op: Op, source: Memref) -> Memref:
    index, groups = context.index.type, reassociation(op)
    strides: list[Index] = []
    for first, *others in groups:
        # The stride is that of the innermost dimension that has more than one element.
        stride = source.strides[first]
        for dimension in others:
            is_single = index.coerce(source.sizes[dimension]).eq(1)
            stride = is_single.select(stride, source.strides[dimension], index)
        strides.append(stride)
    sizes = [prod(source.sizes[dimension] for dimension in group) for group in groups]
    return _as_result(op, source, sizes=sizes, strides=strides)


@rule("memref.reshape")
def reshape(context: Context, op: Op, source: Memref, shape: Memref) -> Memref:
    type_ = op.results[0].type
    if not isinstance(type_, MemRefType):
        raise UnsupportedError("gives an unranked memref", "give its shape operand a static length")
    written = load_scalars(shape, [shape.address([axis]) for axis in range(len(shape_of(type_)))])
    sizes = [context.index.from_integer(shape.kind.signed(size), True) for size in written]
    return _as_result(op, source, sizes=sizes, strides=row_major(sizes))


@rule("memref.view")
def view(context: Context, op: Op, source: Memref, shift: Value, *sizes: Value) -> Memref:
    type_ = cast("MemRefType[Any]", op.results[0].type)
    kind = context.kind(type_)
    if shift.known is not None and shift.known % kind.bytes:
        raise UnsupportedError(f"starts at byte {shift.known}, where no {kind.name} can lie")
    vector = vector_shape(type_.element_type)
    memref = describe(source.storages, kind, vector, layout_of(type_), sizes)
    start = shift + source.base + source.offset
    return memref._replace(base=start // kind.bytes, choice=source.choice)


@rule("vector.type_cast")
def type_cast(context: Context, op: Op, source: Memref) -> Memref:
    type_ = cast("MemRefType[Any]", op.results[0].type)
    vector = vector_shape(type_.element_type)
    row = (vector or source.vector)[-1:]
    if bool(vector) != bool(source.vector) and padded_shape(row) != row:
        raise UnsupportedError(
            f"mixes rows of {row[0]} scalars with vectors, which are padded to a power of two",
            "use vector.load and vector.store on the memref of scalars",
        )
    memref = describe(source.storages, source.kind, vector, layout_of(type_), [])
    return memref._replace(base=source.base, choice=source.choice)


@rule("memref.extract_strided_metadata")
def strided_metadata(context: Context, op: Op, source: Memref) -> list[Memref | Value]:
    numbers = [source.offset, *source.sizes, *source.strides]
    base = source._replace(offset=0, sizes=(), strides=())
    return [base, *map(context.index.type.coerce, numbers)]
