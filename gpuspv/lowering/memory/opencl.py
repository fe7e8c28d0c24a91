"""Memory under OpenCL's physical addressing, where a pointer can be cast to any type."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpuspv.abi.signature import Space
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.quirks.volatile_loads import Loads
from gpuspv.spirv.values import Type, Value

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context

_WORD_BYTES = 4
ALIGNMENT = 8
"""Enough for a view, or an atomic update, to use a variable as any scalar type."""


def cell_for(kind: Kind) -> Type:
    return kind.type.builder.integer(8 * kind.bytes) if kind.is_emulated else kind.type


class Pointer(Storage):
    """The memory that a kernel parameter or a variable points at."""

    def __init__(self, context: Context, space: Space, base: Value) -> None:
        super().__init__(context, space)
        self._base = base
        self.fits_registers = space == "private"

    def holds(self, kind: Kind) -> bool:
        return not kind.is_emulated

    def integer_cell(self, bits: int) -> Type:
        return self.context.spirv.integer(bits)

    def pointer(self, cell: Type, index: Value) -> Value:
        spirv, base = self.context.spirv, self._base
        if index.known is None:
            self.fits_registers = False
        type_ = spirv.pointer(base.type.storage, cell)
        if base.type is not type_:
            base = spirv.emit("Bitcast", type_, base.id)
        return spirv.emit("InBoundsPtrAccessChain", type_, base.id, index.id)

    def read(self, cell: Type, index: Value) -> Value:
        value = super().read(cell, index)
        self.context.state(Loads)[value.id] = self
        return value

    def from_whole_word(self, kind: Kind, index: Value) -> tuple[Storage, Value]:
        if self.space != "global":  # Only a buffer can be a view that starts within a word.
            return self, index
        before = (self.address() & (_WORD_BYTES - 1)) // kind.bytes
        start = self.pointer(self.integer_cell(8 * kind.bytes), 0 - before)
        return Pointer(self.context, self.space, start), index + before

    def address(self) -> Value:
        return self.context.spirv.emit("ConvertPtrToU", self.context.index.type, self._base.id)


def new_variable(context: Context, space: Space, kind: Kind, count: int, name: str) -> Pointer:
    spirv = context.spirv
    # Atomics on narrow elements update whole words.
    size = max(-(-count * kind.bytes // _WORD_BYTES) * _WORD_BYTES, kind.bytes, _WORD_BYTES)
    type_ = spirv.array(cell_for(kind), size // kind.bytes)
    if space == "private":
        variable = spirv.variable(type_)
        spirv.name(variable.id, name)
    else:
        variable = context.use(spirv.global_variable("Workgroup", type_, name))
        context.workgroup_bytes += size
    spirv.decorate(variable.id, "Alignment", ALIGNMENT)
    return Pointer(context, space, variable)
