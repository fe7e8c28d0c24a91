"""Other ways of looking at a memref's memory. They change only its descriptor."""

from __future__ import annotations

from typing import Any, cast

from xdsl.dialects.builtin import MemRefType

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.memory.descriptor import (
    Memref,
    conformed,
    describe,
    vector_shape,
)
from gpuspv.lowering.ops.constants import mixed_indices
from gpuspv.mlir.analysis.vector_lanes import check_type_cast
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.ir.types import layout_of, shape_of
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value


@rule("memref.cast", "memref.memory_space_cast", "memref.assume_alignment")
def same_memory(context: Context, op: Op, source: Memref) -> Memref | list[Memref]:
    if not op.results:
        return []
    type_ = op.results[0].type
    if isinstance(type_, MemRefType) and len(shape_of(type_)) != len(source.sizes):
        raise UnsupportedError(f"casts a memref of rank {len(source.sizes)} to {spell(type_)}")
    return conformed(source, type_)


@rule("memref.distinct_objects")
def distinct_objects(context: Context, op: Op, *memrefs: Memref) -> list[Memref]:
    return list(memrefs)


@rule("memref.reinterpret_cast")
def reinterpret_cast(context: Context, op: Op, source: Memref, *operands: Value) -> Memref:
    dynamic = iter(operands)
    (offset,), sizes, strides = (
        mixed_indices(op, f"static_{part}", dynamic) for part in ("offsets", "sizes", "strides")
    )
    view = source._replace(offset=offset, sizes=sizes, strides=strides)
    return conformed(view, op.results[0].type)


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
    check_type_cast(op)
    memref = describe(source.storages, source.kind, vector, layout_of(type_), [])
    return memref._replace(base=source.base, choice=source.choice)


@rule("memref.extract_strided_metadata")
def strided_metadata(context: Context, op: Op, source: Memref) -> list[Memref | Value]:
    numbers = [source.offset, *source.sizes, *source.strides]
    base = source._replace(offset=0, sizes=(), strides=())
    return [base, *map(context.index.type.coerce, numbers)]
