"""Reads a ballot with shifts and masks."""

from __future__ import annotations

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.values import Value

QUIRK = Quirk("opencl", "PoCL 7.1", "Cannot link the instructions that read a ballot")


def has_lane(votes: Value, lane: Value) -> Value:
    position = lane >> 5 & 3
    word = lane.type.builder.emit("VectorExtractDynamic", lane.type, votes.id, position.id)
    return (word >> (lane & 31) & 1).ne(0)


def first_lane(votes: Value) -> Value:
    first = votes.type.element.constant(0)
    for position, word in reversed(list(enumerate(votes.split()))):
        first = word.ne(0).select(word.extended("FindILsb", "ctz") + 32 * position, first)
    return first
