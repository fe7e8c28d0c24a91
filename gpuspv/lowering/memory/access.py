"""Loads and stores, in the host's element layout whatever the target can address."""

from __future__ import annotations

from typing import NamedTuple

from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory.aliasing import BufferWrites
from gpuspv.lowering.memory.descriptor import Index
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.packing import decode, encode
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value


class Field(NamedTuple):
    """An element that shares a 32-bit word with its neighbours."""

    storage: Storage
    word: Value
    """The index of that word."""
    shift: Value
    mask: int

    def extract(self, word: Value) -> Value:
        return word >> self.shift & self.mask

    def cleared(self) -> Value:
        """Return the mask that keeps only the neighbours."""
        return ~(self.mask << self.shift)


def field_of(storage: Storage, kind: Kind, index: Value) -> Field:
    storage, index = storage.from_whole_word(kind, index)
    u32, per_word = index.type.builder.u32, 4 // kind.bytes
    word = index >> (per_word.bit_length() - 1)
    shift = (index.resize(u32) & (per_word - 1)) * (8 * kind.bytes)
    return Field(storage, word, shift, (1 << 8 * kind.bytes) - 1)


def atomic(instruction: str, storage: Storage, pointer: Value, *operands: Value) -> Value:
    """Emit a relaxed atomic instruction, among all invocations that can reach the memory."""
    spirv = storage.context.spirv
    # OpenCL 1.2 has no other scope for atomics than Device.
    is_narrow = storage.space == "workgroup" and not spirv.is_opencl
    scope = spirv.scope("Workgroup" if is_narrow else "Device")
    semantics = [spirv.semantics()] * (2 if instruction == "AtomicCompareExchange" else 1)
    ids = [operand.id for operand in operands]
    return spirv.emit(instruction, pointer.type.element, pointer.id, scope, *semantics, *ids)


def note_write(storage: Storage, is_one_instruction: bool = False) -> None:
    if storage.space == "constant":
        raise UnsupportedError(
            "writes to constant memory",
            "a kernel can only read a memref.global that has a value, and on OpenCL memory "
            "space 4: pass a plain memref as an argument instead",
        )
    storage.is_written = True
    if storage.space == "global":
        storage.context.state(BufferWrites).add(storage.context, is_one_instruction)


def load_scalar(storage: Storage, kind: Kind, position: Index) -> Value:
    spirv, index = storage.context.spirv, storage.context.index.type.coerce(position)
    if storage.holds(kind):
        return storage.read(kind.type, index)
    bits = 8 * kind.bytes
    cell = storage.integer_cell(bits)
    if cell.bits == bits:
        pattern = storage.read(cell, index)
        return decode(kind, pattern.resize(spirv.u32) if bits < 32 else pattern)
    if cell.bits > bits:
        field = field_of(storage, kind, index)
        return decode(kind, field.extract(field.storage.read(cell, field.word)))
    first = index * 2
    value = floats.from_words(kind.type, storage.read(cell, first), storage.read(cell, first + 1))
    return kind.wrap(value)


def store_scalar(storage: Storage, kind: Kind, position: Index, value: Value) -> None:
    spirv, index = storage.context.spirv, storage.context.index.type.coerce(position)
    if storage.holds(kind):
        note_write(storage, is_one_instruction=True)
        spirv.store(storage.pointer(kind.type, index), value)
        return
    bits = 8 * kind.bytes
    cell = storage.integer_cell(bits)
    note_write(storage, is_one_instruction=cell.bits == bits)
    if cell.bits == bits:
        pattern = encode(kind, value)
        if bits < 32:  # Not folded: a type that is only for storage has no constants.
            pattern = pattern.convert("UConvert", cell)
        spirv.store(storage.pointer(cell, index), pattern)
    elif cell.bits > bits:
        _store_field(field_of(storage, kind, index), encode(kind, value))
    else:
        low, high = floats.words(value)
        first = index * 2
        spirv.store(storage.pointer(cell, first), low)
        spirv.store(storage.pointer(cell, first + 1), high)


def _store_field(field: Field, pattern: Value) -> None:
    storage, spirv = field.storage, field.storage.context.spirv
    word = storage.pointer(spirv.u32, field.word)
    if storage.space == "private":
        spirv.store(word, spirv.load(word) & field.cleared() | pattern << field.shift)
    else:  # Other invocations may be storing the neighbours.
        atomic("AtomicAnd", storage, word, field.cleared())
        atomic("AtomicOr", storage, word, pattern << field.shift)
