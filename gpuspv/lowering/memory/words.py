"""Rows of narrow elements, which are loaded and stored a whole word at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory import access
from gpuspv.lowering.memory.descriptor import Index, Memref
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.numerics.packing import WORD_BYTES, pack, unpack
from gpuspv.spirv.values import Value


class MemoryRow(NamedTuple):
    """Scalars that lie side by side."""

    start: Index
    length: int
    alignment: int = 1
    """A number of scalars that is known to divide the start."""


def load_row(memref: Memref, storage: Storage, row: MemoryRow) -> list[Value]:
    kind, word_count = memref.kind, _whole_words(memref, storage, row)
    words = _read(_first_field(memref, storage, row), word_count) if word_count else []
    lanes = [lane for word in words for lane in unpack(kind, word)]
    rest = range(len(lanes), row.length)
    return lanes + [access.load_scalar(storage, kind, row.start + lane) for lane in rest]


def store_row(memref: Memref, storage: Storage, row: MemoryRow, values: Sequence[Value]) -> None:
    kind = memref.kind
    packed = _whole_words(memref, storage, row) * WORD_BYTES // kind.bytes

    def store_each(lanes: range) -> None:
        for lane in lanes:
            access.store_scalar(storage, kind, row.start + lane, values[lane])

    if packed:
        field = _first_field(memref, storage, row)
        storage.context.spirv.if_else(
            field.shift.eq(0),
            lambda: _write(storage, field, kind, values[:packed]),
            lambda: store_each(range(packed)),
        )
    store_each(range(packed, len(values)))


def _is_aligned(memref: Memref) -> bool:
    """Tell whether its type makes every row start on a word."""
    row_bytes = memref.vector[-1] * memref.kind.bytes if memref.vector else 1
    return row_bytes % WORD_BYTES == 0 and memref.base == 0


def _is_on_a_word(memref: Memref, row: MemoryRow) -> bool:
    """Tell whether a row starts on a word provided that its memory does, which a view may not."""
    return row.alignment * memref.kind.bytes % WORD_BYTES == 0


def _whole_words(memref: Memref, storage: Storage, row: MemoryRow) -> int:
    """Return how many words of a row are best taken whole."""
    kind = memref.kind
    if kind.bytes >= WORD_BYTES:
        return 0
    # Drivers merge narrow loads by themselves, but then split and rejoin the bytes of a word.
    is_bytes = kind.bytes == 1 and _is_on_a_word(memref, row)
    is_worthwhile = (storage.space == "global" and (is_bytes or _is_aligned(memref))) or (
        not storage.holds(kind) and storage.integer_cell(8 * kind.bytes).bits == 32
    )
    return row.length * kind.bytes // WORD_BYTES if is_worthwhile else 0


def _first_field(memref: Memref, storage: Storage, row: MemoryRow) -> access.Field:
    index, u32 = storage.context.index.type.coerce(row.start), storage.context.spirv.u32
    if _is_aligned(memref):
        storage.alignment = max(storage.alignment, WORD_BYTES)
        origin = access.Field(storage, index.type.constant(0), u32.constant(0), 0)
    elif _is_on_a_word(memref, row):  # The driver then knows the shift.
        origin = access.field_of(storage, memref.kind, index.type.constant(0))
    else:
        return access.field_of(storage, memref.kind, index)
    words = index >> (WORD_BYTES // memref.kind.bytes).bit_length() - 1
    return origin._replace(word=words + origin.word)


def _read(field: access.Field, count: int) -> list[Value]:
    u32 = field.shift.type
    words = [field.storage.read(u32, field.word + number) for number in range(count)]
    if field.shift.known == 0:
        return words
    # The row may reach into one more word. A driver that can tell that it does not drops the rest.
    last = field.word + field.shift.eq(0).select(count - 1, count, field.word.type)
    following = [*words[1:], field.storage.read(u32, last)]
    back = 31 - field.shift  # One more shift follows, since none may be by 32.
    return [a >> field.shift | b << back << 1 for a, b in zip(words, following, strict=True)]


def _write(storage: Storage, field: access.Field, kind: Kind, values: Sequence[Value]) -> None:
    spirv, per_word = storage.context.spirv, WORD_BYTES // kind.bytes
    access.note_write(storage, is_one_instruction=len(values) == per_word)
    for number, first in enumerate(range(0, len(values), per_word)):
        pointer = field.storage.pointer(spirv.u32, field.word + number)
        spirv.store(pointer, pack(kind, values[first : first + per_word]))
