"""Loads and stores of a memref's elements and of vectors, in the widest cells that fit."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.vectors import CHUNK, Vector
from gpuspv.lowering.memory.access import load_scalar, note_write, store_scalar
from gpuspv.lowering.memory.descriptor import Index, Memref
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.memory.words import MemoryRow, load_row, store_row
from gpuspv.spirv.values import Type, Value


def element_rows(memref: Memref, address: Index) -> list[MemoryRow]:
    """Return the rows of a vector element."""
    length = memref.vector[-1]
    return [MemoryRow(address + lane, length) for lane in memref.lane_offsets()[::length]]


def load_rows(memref: Memref, rows: Sequence[MemoryRow]) -> Vector:
    def load_all(storage: Storage) -> list[Value]:
        return [lane for row in rows for lane in load_row(memref, storage, row)]

    return Vector.of(memref.in_storage(load_all))


def store_rows(memref: Memref, rows: Sequence[MemoryRow], value: Vector) -> None:
    lanes = value.lanes()

    def store_all(storage: Storage) -> list[Value]:
        for at, row in enumerate(rows):
            store_row(memref, storage, row, lanes[at * row.length : (at + 1) * row.length])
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
        return memref.in_storage(lambda s: [load_scalar(s, memref.kind, address)])[0]
    if chunks := _chunks(memref, address):
        cell, cells = chunks
        return Vector(memref.in_storage(lambda s: [s.read(cell, index) for index in cells]))
    return load_rows(memref, element_rows(memref, address))


def store(memref: Memref, indices: Sequence[Index], value: Value | Vector) -> None:
    address = memref.address(indices)
    if isinstance(value, Value):
        memref.in_storage(partial(_store_scalar, memref.kind, address, value))
    elif chunks := _chunks(memref, address):
        memref.in_storage(partial(_store_chunks, *chunks, value))
    else:
        store_rows(memref, element_rows(memref, address), value)


def _store_scalar(kind: Kind, address: Index, value: Value, storage: Storage) -> list[Value]:
    store_scalar(storage, kind, address, value)
    return []


def _store_chunks(cell: Type, indices: list[Value], value: Vector, storage: Storage) -> list[Value]:
    note_write(storage, is_one_instruction=len(indices) == 1)
    for index, chunk in zip(indices, value.chunks, strict=True):
        cell.builder.store(storage.pointer(cell, index), chunk)
    return []
