"""Splits a SPIR-V binary into its header and instructions."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.spirv.grammar import MAGIC

_HEADER_WORDS = 5
_BYTE_ORDERS = {MAGIC.to_bytes(4, "little"): "<", MAGIC.to_bytes(4, "big"): ">"}


class RawInstruction(NamedTuple):
    position: int  # in words, from the start of the file
    opcode: int
    operands: Sequence[int]


class Binary(NamedTuple):
    name: str  # of the file, for messages
    version: tuple[int, int]
    generator: int
    bound: int
    instructions: list[RawInstruction]


def corrupt(name: str, problem: str) -> CompileError:
    return CompileError(Diagnostic(f"{name} is not valid SPIR-V: {problem}"))


def parse(data: bytes, name: str = "the binary") -> Binary:
    order = _BYTE_ORDERS.get(data[:4])
    if order is None:
        raise corrupt(name, "it does not start with the magic number")
    if len(data) % 4 or len(data) < 4 * _HEADER_WORDS:
        raise corrupt(name, f"it is cut short at {len(data)} bytes")
    words = struct.unpack(f"{order}{len(data) // 4}I", data)
    instructions = []
    position = _HEADER_WORDS
    while position < len(words):
        length, opcode = divmod(words[position], 1 << 16)
        if not 0 < length <= len(words) - position:
            raise corrupt(name, f"the instruction at word {position} has a bad length, {length}")
        operands = words[position + 1 : position + length]
        instructions.append(RawInstruction(position, opcode, operands))
        position += length
    _, version, generator, bound = words[:4]
    return Binary(name, (version >> 16 & 0xFF, version >> 8 & 0xFF), generator, bound, instructions)
