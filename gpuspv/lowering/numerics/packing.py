"""Scalars as bit patterns, and narrow ones side by side in a 32-bit word."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_

from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.numerics import floats
from gpuspv.spirv.values import Value

WORD_BYTES = 4


class _Unpacked(Value):
    """Remembers where it came from, so that a word that is packed again costs nothing."""

    __slots__ = ("position", "word")

    word: Value
    position: int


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


def unpack(kind: Kind, word: Value) -> list[Value]:
    """Return the elements in a word, from its lowest bits up."""
    bits, lanes = 8 * kind.bytes, []
    for position in range(WORD_BYTES // kind.bytes):
        lane = decode(kind, word >> position * bits & (1 << bits) - 1)
        if lane.known is None and kind.bits == bits:
            lane = _Unpacked(lane.id, lane.type)
            lane.word, lane.position = word, position
        lanes.append(lane)
    return lanes


def pack(kind: Kind, lanes: Sequence[Value]) -> Value:
    """Undo `unpack`."""
    first = lanes[0]
    if isinstance(first, _Unpacked) and all(
        isinstance(lane, _Unpacked) and lane.word is first.word and lane.position == position
        for position, lane in enumerate(lanes)
    ):
        return first.word
    return reduce(or_, (encode(kind, lane) << 8 * kind.bytes * at for at, lane in enumerate(lanes)))
