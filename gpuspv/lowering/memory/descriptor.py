"""A memref while it is being compiled: which memory it looks into, and where."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.builtin import MemRefType, VectorType
from xdsl.ir import Attribute

from gpuspv.abi.signature import Layout, Space, padded_shape
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory.storage import Storage
from gpuspv.mlir.analysis.vector_lanes import lane_offsets
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.ir.types import layout_of
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context

Index = int | Value
"""An index that costs no instruction while it is a Python number."""

_MAX_VARIABLE_BYTES = 2**31 - 1


class Globals(dict[str, "Memref"]):
    """A kernel's memrefs, by the name of their `memref.global`."""


class PrivateMemory:
    """The arrays of one thread of a kernel. A driver may widen each element to a word."""

    bytes = 0


class Memref(NamedTuple):
    storages: tuple[Storage, ...]
    """The memory, or each memory that control flow can have chosen."""
    kind: Kind
    vector: tuple[int, ...]
    """The shape of a vector element."""
    sizes: Sequence[Index]
    strides: Sequence[Index]
    offset: Index = 0
    base: Index = 0
    """Where a view starts, in scalars. The offset and strides count elements from there."""
    choice: Index = 0
    """Which of the storages it is."""

    def address(self, indices: Iterable[Index]) -> Index:
        """Return an element's position in its storage, in scalars."""
        position = self.offset
        for index, stride in zip(indices, self.strides, strict=True):
            term = index if stride == 1 else index * stride
            position = term if position == 0 else position + term
        if self.vector:
            position = position * prod(padded_shape(self.vector))
        return position if self.base == 0 else position + self.base

    def lane_offsets(self) -> list[int]:
        """Return where each lane of an element lies, in scalars from its start."""
        return lane_offsets(self.vector)

    def in_storage(self, access: Callable[[Storage], Sequence[Value]]) -> Sequence[Value]:
        """Emit an access to the memory that the memref looks into when the kernel runs."""
        if not self.storages:
            raise UnsupportedError("accesses a memref that is always poison")
        choice = self.choice
        if isinstance(choice, int):
            return access(self.storages[choice])
        first, *others = self.storages
        cases = {i: (lambda s=storage: access(s)) for i, storage in enumerate(others, 1)}
        return choice.type.builder.switch(choice, cases, lambda: access(first))


def row_major(sizes: Sequence[Index]) -> list[Index]:
    strides: list[Index] = [1] if sizes else []
    for size in reversed(sizes[1:]):
        strides.append(size * strides[-1])
    return strides[::-1]


def vector_shape(type_: Attribute) -> tuple[int, ...]:
    """Return the shape of a vector type, and nothing for a scalar type."""
    return (type_.get_shape() or (1,)) if type(type_) is VectorType else ()


def describe(
    storages: tuple[Storage, ...],
    kind: Kind,
    vector: tuple[int, ...],
    layout: Layout,
    dynamic: Iterable[Index],
) -> Memref:
    """Make a memref from its layout and a value for each `?`: sizes, strides, then offset."""
    given = iter(dynamic)
    for storage in storages:
        storage.alignment = max(storage.alignment, kind.bytes)

    def filled(entries: Iterable[int | None]) -> list[Index]:
        return [next(given) if entry is None else entry for entry in entries]

    sizes = filled(layout.sizes)
    strides = row_major(sizes) if layout.strides is None else filled(layout.strides)
    return Memref(storages, kind, vector, sizes, strides, *filled([layout.offset]))


def dynamic_entries(memref: Memref, layout: Layout) -> list[Index]:
    """Return the values that `describe` takes to make this memref with this layout."""
    pairs = [
        *zip(layout.sizes, memref.sizes, strict=True),
        *zip(layout.strides or (), memref.strides, strict=False),
        (layout.offset, memref.offset),
    ]
    return [value for entry, value in pairs if entry is None]


def conformed(memref: Memref, type_: Attribute) -> Memref:
    """Return a memref that takes from its type whatever the type fixes."""
    if not isinstance(type_, MemRefType):
        return memref
    layout = layout_of(type_)
    dynamic = dynamic_entries(memref, layout)
    described = describe(memref.storages, memref.kind, memref.vector, layout, dynamic)
    return described._replace(base=memref.base, choice=memref.choice)


def allocate(
    context: Context,
    type_: Attribute,
    dynamic: Sequence[Value],
    name: str,
    space: Space | None = None,
) -> Memref:
    """Declare a variable: by default in workgroup memory if its type says so, or else private."""
    assert isinstance(type_, MemRefType)
    layout, kind = layout_of(type_), context.kind(type_)
    known = [value.known for value in dynamic if value.known is not None]
    if len(known) < layout.dynamic_count:
        raise UnsupportedError(
            f"allocates {spell(type_)}, whose size has no bound that is known while compiling",
            "limit the size with affine.min or arith.minui, or use gpu.dynamic_shared_memory",
        )
    memref = describe((), kind, vector_shape(type_.element_type), layout, known)
    last = memref.address(size - 1 for size in memref.sizes)
    assert isinstance(last, int)
    count = 0 if 0 in memref.sizes else last + prod(padded_shape(memref.vector))
    if not 0 <= count * kind.bytes <= _MAX_VARIABLE_BYTES:
        raise UnsupportedError(
            f"allocates {spell(type_)}, which is too large for a kernel's own memory"
        )
    space = space or ("workgroup" if layout.space == "workgroup" else "private")
    if space == "private":
        context.state(PrivateMemory).bytes += count * max(kind.bytes, 4)
    name = f"{context.kernel.signature.name}_{name}"
    return memref._replace(storages=(context.backend.variable(context, space, kind, count, name),))
