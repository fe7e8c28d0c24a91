"""Reading, writing, copying and measuring memrefs."""

from __future__ import annotations

from collections.abc import Sequence

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.core.vectors import Vector, pick
from gpuspv.lowering.memory import elements
from gpuspv.lowering.memory.descriptor import Index, Memref
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value


@rule("memref.load")
def load(context: Context, op: Op, memref: Memref, *indices: Value) -> Value | Vector:
    return elements.load(memref, indices)


@rule("memref.store")
def store(context: Context, op: Op, value: Value | Vector, memref: Memref, *indices: Value) -> None:
    elements.store(memref, indices, value)


@rule("memref.dim")
def size(context: Context, op: Op, memref: Memref, dimension: Value) -> Value:
    index = context.index.type
    return pick(dimension, [index.coerce(size) for size in memref.sizes or [0]])


@rule("memref.rank")
def rank(context: Context, op: Op, memref: Memref) -> Value:
    return context.index.type.constant(len(memref.sizes))


@rule("memref.extract_aligned_pointer_as_index")
def address(context: Context, op: Op, memref: Memref) -> Value:
    (start,) = memref.in_storage(lambda storage: [storage.address()])
    return start + memref.base * memref.kind.bytes


@rule("memref.dealloc", "memref.prefetch")
def nothing(context: Context, op: Op, *operands: object) -> None:
    """A kernel's memory lasts as long as the kernel, and a prefetch is only a hint."""


@rule("memref.copy")
def copy(context: Context, op: Op, source: Memref, target: Memref) -> None:
    index = context.index.type
    if len(source.sizes) != len(target.sizes):
        raise UnsupportedError(f"copies rank {len(source.sizes)} to rank {len(target.sizes)}")

    def copy_within(outer: Sequence[Index]) -> list[Value]:
        if len(outer) == len(source.sizes):
            elements.store(target, outer, elements.load(source, outer))
        else:
            bounds = index.constant(0), index.coerce(source.sizes[len(outer)]), index.constant(1)
            context.spirv.count(bounds, [], lambda position, _: copy_within([*outer, position]))
        return []

    copy_within([])
