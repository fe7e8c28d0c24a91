"""Rows of narrow elements, which are loaded and stored a whole word at a time."""

from __future__ import annotations

from collections.abc import Sequence

from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory import access
from gpuspv.lowering.memory.descriptor import Index, Memref
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.numerics.packing import WORD_BYTES, pack, unpack
from gpuspv.spirv.values import Value


def load_row(memref: Memref, storage: Storage, start: Index, count: int) -> list[Value]:
    """Load scalars that lie side by side."""
    kind, word_count = memref.kind, _whole_words(memref, storage, count)
    words = _read(memref, storage, start, word_count) if word_count else []
    lanes = [lane for word in words for lane in unpack(kind, word)]
    rest = range(len(lanes), count)
    return lanes + [access.load_scalar(storage, kind, start + lane) for lane in rest]


def store_row(memref: Memref, storage: Storage, start: Index, values: Sequence[Value]) -> None:
    kind = memref.kind
    packed = _whole_words(memref, storage, len(values)) * WORD_BYTES // kind.bytes

    def store_each(lanes: range) -> None:
        for lane in lanes:
            access.store_scalar(storage, kind, start + lane, values[lane])

    if packed:
        field = _first_field(memref, storage, start)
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


def _whole_words(memref: Memref, storage: Storage, count: int) -> int:
    """Return how many words of a row are best taken whole."""
    kind = memref.kind
    if kind.bytes >= WORD_BYTES:
        return 0
    is_worthwhile = (storage.space == "global" and _is_aligned(memref)) or (
        not storage.holds(kind) and storage.integer_cell(8 * kind.bytes).bits == 32
    )
    return count * kind.bytes // WORD_BYTES if is_worthwhile else 0


def _first_field(memref: Memref, storage: Storage, start: Index) -> access.Field:
    index, u32 = storage.context.index.type.coerce(start), storage.context.spirv.u32
    if not _is_aligned(memref):
        return access.field_of(storage, memref.kind, index)
    storage.alignment = max(storage.alignment, WORD_BYTES)
    word = index >> (WORD_BYTES // memref.kind.bytes).bit_length() - 1
    return access.Field(storage, word, u32.constant(0), 0)


def _read(memref: Memref, storage: Storage, start: Index, count: int) -> list[Value]:
    field, u32 = _first_field(memref, storage, start), storage.context.spirv.u32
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
