"""Lowered values as flat lists of SPIR-V values, to pass through phis, variables and calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType, VectorType
from xdsl.ir import SSAValue

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.matrix_types import matrix_type
from gpuspv.lowering.core.vectors import Vector, chunk_types
from gpuspv.lowering.memory.descriptor import (
    Index,
    Memref,
    describe,
    dynamic_entries,
    vector_shape,
)
from gpuspv.lowering.memory.origins import possible_storages
from gpuspv.lowering.numerics.index_widths import Widths
from gpuspv.mlir.ir.attributes import MmaMatrixType
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.ir.types import INDEX, is_scalar, layout_of, shape_of
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Type, Value


class Carrier:
    """Carries whatever reaches some block arguments or results, from wherever it comes."""

    def __init__(self, context: Context, destinations: Sequence[SSAValue]) -> None:
        self._slots = [_slot(context, destination) for destination in destinations]
        self.types = [type_ for slot in self._slots for type_ in slot.types]
        self._is_flat = {*map(type, self._slots)} <= {_Slot}

    def flatten(self, values: Sequence[Any]) -> list[Value]:
        if self._is_flat:
            return list(values)
        pairs = zip(self._slots, values, strict=True)
        return [part for slot, value in pairs for part in slot.flatten(value)]

    def rebuild(self, flat: Sequence[Value]) -> list[Any]:
        if self._is_flat:
            return list(flat)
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


class _IndexSlot(_Slot):
    """On Vulkan an `index` may come with 32 bits or with 64."""

    def flatten(self, value: Value) -> Sequence[Value]:
        return [value.resize(self.types[0], is_signed=True)]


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
        self._storages = possible_storages(context, destination)
        super().__init__([self._index] * (2 + layout.dynamic_count))  # The choice and base first.

    def flatten(self, value: Memref) -> Sequence[Value]:
        # A memref that has no storage is poison, for which any will do.
        first, *others = [self._storages.index(storage) for storage in value.storages] or [0]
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
    if type_ is INDEX:
        is_wide = id(destination) in context.backend.state(Widths).carried
        return _IndexSlot([context.spirv.integer(64) if is_wide else context.index.type])
    if is_scalar(type_):
        return _Slot([context.kind(type_).type])
    if isinstance(type_, MemRefType):
        return _MemrefSlot(context, destination, type_)
    if isinstance(type_, UnrankedMemRefType):
        raise UnsupportedError("passes on an unranked memref", "cast it to a ranked one first")
    if isinstance(type_, VectorType):
        return _VectorSlot(chunk_types(context.kind(type_).type, prod(shape_of(type_))))
    if isinstance(type_, MmaMatrixType):
        return _Slot([matrix_type(context, type_)])
    raise UnsupportedError(f"passes on a {spell(type_)}, which a kernel cannot hold")
