"""Loads and stores, in the host's element layout whatever the target can address."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.vectors import CHUNK, Vector
from gpuspv.lowering.memory.aliasing import BufferWrites
from gpuspv.lowering.memory.descriptor import Index, Memref
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.numerics import floats
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Type, Value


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


def encode(kind: Kind, value: Value) -> Value:
    """Return a scalar's bit pattern in an integer of 32 bits, or of 64 if it needs them."""
    if kind.is_float:
        return floats.to_bits(kind, value)
    pattern = kind.unsigned(value)
    return pattern if pattern.type.bits >= 32 else pattern.resize(kind.type.builder.u32)


def decode(kind: Kind, pattern: Value) -> Value:
    """Undo `encode`."""
    if kind.is_float:
        return floats.from_bits(kind, pattern)
    return pattern.ne(0) if kind.bits == 1 else kind.from_integer(pattern)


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


def load_scalars(memref: Memref, positions: list[Index]) -> list[Value]:
    kind = memref.kind
    return list(memref.in_storage(lambda s: [load_scalar(s, kind, at) for at in positions]))


def store_scalars(memref: Memref, positions: list[Index], values: list[Value]) -> None:
    def store_all(storage: Storage) -> list[Value]:
        for position, value in zip(positions, values, strict=True):
            store_scalar(storage, memref.kind, position, value)
        return []

    memref.in_storage(store_all)


def _chunks(memref: Memref, address: Index) -> tuple[Type, list[Value]] | None:
    """Return the type and indices of a vector element's 16-byte chunks, if it has whole ones."""
    kind = memref.kind
    is_aligned = memref.vector[-1] % CHUNK == 0 and memref.base == 0 and kind.bytes == 4
    in_buffers = all(s.space == "global" and s.holds(kind) for s in memref.storages)
    if not (is_aligned and in_buffers and memref.storages):
        return None
    for storage in memref.storages:
        storage.alignment = CHUNK * kind.bytes
    first = memref.storages[0].context.index.type.coerce(address) >> (CHUNK.bit_length() - 1)
    indices = [first + lane // CHUNK for lane in memref.lane_offsets()[::CHUNK]]
    return kind.type.builder.vector(kind.type, CHUNK), indices


def load(memref: Memref, indices: Sequence[Index]) -> Value | Vector:
    """Load one element, which may be a vector."""
    address = memref.address(indices)
    if not memref.vector:
        if len(memref.storages) == 1:
            return load_scalar(memref.storages[0], memref.kind, address)
        return load_scalars(memref, [address])[0]
    if chunks := _chunks(memref, address):
        cell, cells = chunks
        return Vector(memref.in_storage(lambda s: [s.read(cell, index) for index in cells]))
    return Vector.of(load_scalars(memref, [address + lane for lane in memref.lane_offsets()]))


def store(memref: Memref, indices: Sequence[Index], value: Value | Vector) -> None:
    address = memref.address(indices)
    if isinstance(value, Value):
        store_scalars(memref, [address], [value])
    elif chunks := _chunks(memref, address):
        memref.in_storage(partial(_store_chunks, *chunks, value))
    else:
        store_scalars(memref, [address + lane for lane in memref.lane_offsets()], value.lanes())


def _store_chunks(cell: Type, indices: list[Value], value: Vector, storage: Storage) -> list[Value]:
    note_write(storage, is_one_instruction=len(indices) == 1)
    for index, chunk in zip(indices, value.chunks, strict=True):
        cell.builder.store(storage.pointer(cell, index), chunk)
    return []
