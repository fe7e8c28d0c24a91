"""Splits a SPIR-V binary into its header and instructions."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.spirv.grammar import MAGIC

_HEADER_WORDS = 5


class Instruction(NamedTuple):
    position: int  # in words, from the start of the file
    opcode: int
    operands: Sequence[int]


class Binary(NamedTuple):
    name: str  # of the file, for messages
    version: tuple[int, int]
    generator: int
    bound: int
    instructions: list[Instruction]

    @contextmanager
    def decoding(self, instruction: Instruction) -> Iterator[None]:
        """Report operands that are missing or make no sense as a fault of the file."""
        try:
            yield
        except (LookupError, ValueError) as error:
            problem = f"cannot decode opcode {instruction.opcode} at word {instruction.position}"
            raise _corrupt(self.name, problem) from error


def _corrupt(name: str, problem: str) -> CompileError:
    return CompileError(Diagnostic(f"{name} is not valid SPIR-V: {problem}"))


def parse(data: bytes, name: str = "the binary") -> Binary:
    order = {MAGIC.to_bytes(4, "little"): "<", MAGIC.to_bytes(4, "big"): ">"}.get(data[:4])
    if order is None:
        raise _corrupt(name, "it does not start with the magic number")
    if len(data) % 4 or len(data) < 4 * _HEADER_WORDS:
        raise _corrupt(name, f"it is cut short at {len(data)} bytes")
    words = struct.unpack(f"{order}{len(data) // 4}I", data)
    instructions = []
    position = _HEADER_WORDS
    while position < len(words):
        length, opcode = divmod(words[position], 1 << 16)
        if not 0 < length <= len(words) - position:
            raise _corrupt(name, f"the instruction at word {position} has a bad length, {length}")
        instructions.append(Instruction(position, opcode, words[position + 1 : position + length]))
        position += length
    _, version, generator, bound = words[:4]
    return Binary(name, (version >> 16 & 0xFF, version >> 8 & 0xFF), generator, bound, instructions)


def split_string(words: Sequence[int]) -> tuple[str, int]:
    """Return the string that the words start with, and how many of them it takes."""
    data = struct.pack(f"<{len(words)}I", *words)
    length = data.index(0)
    return data[:length].decode(), length // 4 + 1
