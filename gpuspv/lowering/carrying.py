"""Lowered values as flat lists of SPIR-V values, to pass through phis, variables and calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any, cast

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType, VectorType
from xdsl.ir import Block, SSAValue

from gpuspv.lowering.context import Context
from gpuspv.lowering.memory.descriptor import (
    Index,
    Memref,
    describe,
    dynamic_entries,
    vector_shape,
)
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.rules import find_rule
from gpuspv.lowering.vectors import Vector, chunk_types
from gpuspv.mlir.attributes import MmaMatrixType
from gpuspv.mlir.ir import Op
from gpuspv.mlir.types import is_scalar, layout_of, shape_of
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Type, Value

# Their rules give the same memory however often, and however early, they are called.
_MEMORY_SOURCES = frozenset(
    {"memref.alloc", "memref.alloca", "memref.get_global", "gpu.dynamic_shared_memory"}
)


class Carrier:
    """Carries whatever reaches some block arguments or results, from wherever it comes."""

    def __init__(self, context: Context, destinations: Sequence[SSAValue]) -> None:
        self._slots = [_slot(context, destination) for destination in destinations]
        self.types = [type_ for slot in self._slots for type_ in slot.types]

    def flatten(self, values: Sequence[Any]) -> list[Value]:
        pairs = zip(self._slots, values, strict=True)
        return [part for slot, value in pairs for part in slot.flatten(value)]

    def rebuild(self, flat: Sequence[Value]) -> list[Any]:
        parts = iter(flat)
        return [slot.rebuild([next(parts) for _ in slot.types]) for slot in self._slots]


def map_parts(value: Any, change: Callable[[Value], Value]) -> Any:
    """Apply `change` to each SPIR-V value within a lowered value that is not a constant."""

    def changed(part: Index) -> Any:
        return part if isinstance(part, int) or part.known is not None else change(part)

    if isinstance(value, Vector):
        return Vector([changed(chunk) for chunk in value.chunks])
    if isinstance(value, Memref):
        return value._replace(
            sizes=[changed(size) for size in value.sizes],
            strides=[changed(stride) for stride in value.strides],
            offset=changed(value.offset),
            base=changed(value.base),
            choice=changed(value.choice),
        )
    return changed(value)


class _Slot:
    def __init__(self, types: list[Type]) -> None:
        self.types = types

    def flatten(self, value: Any) -> Sequence[Value]:
        return [value]

    def rebuild(self, parts: list[Value]) -> Any:
        return parts[0]


class _VectorSlot(_Slot):
    def flatten(self, value: Vector) -> Sequence[Value]:
        return value.chunks

    def rebuild(self, parts: list[Value]) -> Vector:
        return Vector(parts)


class _MemrefSlot(_Slot):
    """Vulkan cannot pass pointers around, so a memref travels as the number of its storage."""

    def __init__(self, context: Context, destination: SSAValue, type_: MemRefType[Any]) -> None:
        self._index = context.index.type
        self._kind = context.kind(type_)
        self._vector = vector_shape(type_.element_type)
        self._layout = layout = layout_of(type_)
        self._storages = _possible_storages(context, destination)
        dynamic = (*layout.sizes, *(layout.strides or ()), layout.offset).count(None)
        super().__init__([self._index] * (dynamic + 2))

    def flatten(self, value: Memref) -> Sequence[Value]:
        if not set(value.storages) <= set(self._storages):
            raise UnsupportedError(
                "passes on a memref that a called function has allocated",
                "allocate it in the kernel, and pass it to the function",
            )
        first, *others = (self._storages.index(storage) for storage in value.storages)
        choice: Index = first
        for old, new in enumerate(others, 1):
            choice = self._index.coerce(value.choice).eq(old).select(new, choice, self._index)
        parts = [choice, value.base, *dynamic_entries(value, self._layout)]
        return [self._index.coerce(part) for part in parts]

    def rebuild(self, parts: list[Value]) -> Memref:
        choice, base, *dynamic = parts
        memref = describe(self._storages, self._kind, self._vector, self._layout, dynamic)
        return memref._replace(base=base, choice=choice if len(self._storages) > 1 else 0)


def _slot(context: Context, destination: SSAValue) -> _Slot:
    type_ = destination.type
    if is_scalar(type_):
        return _Slot([context.kind(type_).type])
    if isinstance(type_, MemRefType):
        return _MemrefSlot(context, destination, type_)
    if isinstance(type_, UnrankedMemRefType):
        raise UnsupportedError("passes on an unranked memref", "cast it to a ranked one first")
    if isinstance(type_, VectorType):
        return _VectorSlot(chunk_types(context.kind(type_).type, prod(shape_of(type_))))
    if isinstance(type_, MmaMatrixType):
        from gpuspv.lowering.ops.matrices import matrix_type

        return _Slot([matrix_type(context, type_)])
    raise UnsupportedError(f"passes on a {type_}, which a kernel cannot hold")


def _possible_storages(context: Context, destination: SSAValue) -> tuple[Storage, ...]:
    """Follow a memref back through views and control flow to every memory it can look into."""
    found: dict[Storage, None] = {}
    seen, waiting = {destination}, [destination]
    while waiting:
        value = waiting.pop()
        owner = value.owner
        if id(value) in context.values:
            found.update(dict.fromkeys(context.values[id(value)].storages))
        elif isinstance(owner, Op) and owner.name in _MEMORY_SOURCES:
            found.update(dict.fromkeys(_memory_of(context, owner).storages))
        else:
            sources = [source for source in _sources(context, value) if source not in seen]
            seen.update(sources)
            waiting += sources
    return tuple(found)


def _memory_of(context: Context, op: Op) -> Memref:
    sizes = [
        context.values.get(id(operand)) or _constant_size(context, operand) for operand in op.inputs
    ]
    return cast("Memref", find_rule(op.name)(context, op, *sizes))


def _constant_size(context: Context, size: SSAValue) -> Value:
    owner = size.owner
    if not (isinstance(owner, Op) and owner.name in ("arith.constant", "index.constant")):
        raise UnsupportedError("passes on an allocation whose size is not a constant")
    return cast("Value", find_rule(owner.name)(context, owner))


def _sources(context: Context, value: SSAValue) -> Iterator[SSAValue]:
    """Yield the memrefs that a memref can be, or be a view of."""
    owner = value.owner
    op = cast("Op", owner.parent_op() if isinstance(owner, Block) else owner)
    if not op.regions:
        yield from (v for v in op.inputs if isinstance(v.type, MemRefType | UnrankedMemRefType))
        if op.name != "func.call":
            return
        op = context.backend.module.symbols[op.string("callee") or ""]  # It may return a global.
    terminators = (cast("Op", block.last_op) for region in op.regions for block in region.blocks)
    for passer in (op, *terminators):
        yield from (operand for operand in passer.inputs if operand.type is value.type)
