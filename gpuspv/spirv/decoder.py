"""Gives the words of each instruction their meaning, from the grammar's operand layouts."""

import struct
from collections import deque
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from gpuspv.spirv.binary import Binary, RawInstruction, corrupt
from gpuspv.spirv.layouts import ENUMERANTS, EXTENDED, INSTRUCTIONS, MASKS


class Number(NamedTuple):
    """A literal whose type is that of its instruction."""

    form: Literal["signed", "unsigned", "float", "encoded"]  # the last: floats that are not IEEE
    width: int
    bits: int = 0


class Operand(NamedTuple):
    kind: Literal["id", "string", "integer", "number", "name"]
    value: Any  # by kind: int, str, int, Number, and the str of an enumerant or mask


class Instruction(NamedTuple):
    name: str  # without the "Op" prefix
    result: int | None
    operands: list[Operand]  # the result's type comes first, if there is one

    @property
    def values(self) -> list[Any]:
        return [operand.value for operand in self.operands]


_FLOAT = Number("float", 32)
# Compilers copy a source into these as it is, and split a long one at any byte.
_SOURCE_TEXT = ("Source", "SourceContinued", "String")
_PAIRS = {
    "PairIdRefIdRef": "IdRef IdRef",
    "PairIdRefLiteralInteger": "IdRef LiteralInteger",
    "PairLiteralIntegerIdRef": "LiteralContextDependentNumber IdRef",  # a case of OpSwitch
}


def decode(binary: Binary) -> list[Instruction]:
    decoder = _Decoder()
    instructions = []
    for raw in binary.instructions:
        try:
            instructions.append(decoder.instruction(raw))
        except (LookupError, ValueError) as error:
            known = INSTRUCTIONS.get(raw.opcode)
            problem = f"bad operands of Op{known[0]}" if known else f"unknown opcode {raw.opcode}"
            raise corrupt(binary.name, f"{problem} at word {raw.position}") from error
    # Every module has this, so a file without it was cut short between two instructions.
    if not any(instruction.name == "MemoryModel" for instruction in instructions):
        raise corrupt(binary.name, "it has no OpMemoryModel")
    return instructions


class _Decoder:
    """Raises LookupError or ValueError for words that do not fit the grammar."""

    def __init__(self) -> None:
        self._number_types: dict[int, Number] = {}  # of scalar types, and of their values
        self._extended_sets: dict[int, str] = {}
        self._words: deque[int] = deque()
        self._operands: list[Operand] = []
        self._result: int | None = None
        self._errors = "strict"

    def instruction(self, raw: RawInstruction) -> Instruction:
        name, layout = INSTRUCTIONS[raw.opcode]
        self._words, self._operands, self._result = deque(raw.operands), [], None
        self._errors = "replace" if name in _SOURCE_TEXT else "strict"
        self._read_all(layout)
        if self._words:
            raise ValueError("words are left over")
        instruction = Instruction(name, self._result, self._operands)
        if instruction.result is not None:
            self._remember(instruction, instruction.result, layout.startswith("IdResultType"))
        return instruction

    def _remember(self, instruction: Instruction, result: int, typed: bool) -> None:
        match instruction.name, instruction.values:
            case "TypeInt", [width, signed]:
                self._number_types[result] = Number("signed" if signed else "unsigned", width)
            case "TypeFloat", [width, *encoding]:
                ieee = width in (16, 32, 64) and not encoding
                self._number_types[result] = Number("float" if ieee else "encoded", width)
            case "ExtInstImport", [name]:
                self._extended_sets[result] = name
            case _, [result_type, *_] if typed and result_type in self._number_types:
                self._number_types[result] = self._number_types[result_type]

    def _read_all(self, layout: str) -> None:
        for kind in layout.split():
            if kind.endswith("*"):
                while self._words:
                    self._read(kind[:-1])
            elif self._words or not kind.endswith("?"):
                self._read(kind.removesuffix("?"))

    def _read(self, kind: str) -> None:
        add, take = self._operands.append, self._words.popleft
        if kind == "IdResult":
            self._result = take()
        elif kind.startswith("Id"):
            add(Operand("id", take()))
        elif kind in _PAIRS:
            self._read_all(_PAIRS[kind])
        elif kind == "LiteralString":
            add(Operand("string", b"".join(self._string_pieces()).decode(errors=self._errors)))
        elif kind == "LiteralInteger":
            add(Operand("integer", take()))
        elif kind == "LiteralFloat":
            self._read_number(_FLOAT)
        elif kind == "LiteralContextDependentNumber":
            self._read_number(self._number_types[self._operands[0].value])
        elif kind == "LiteralExtInstInteger":
            self._read_extended_instruction()
        elif kind == "LiteralSpecConstantOpInteger":
            self._read_nested_instruction()
        else:
            self._read_enumerant(kind)

    def _string_pieces(self) -> Iterator[bytes]:
        end = b""
        while not end:
            piece, end, _ = struct.pack("<I", self._words.popleft()).partition(b"\0")
            yield piece

    def _read_number(self, number: Number) -> None:
        if not 0 < number.width <= 64:
            raise ValueError("unsupported width")
        bits = self._words.popleft()
        if number.width > 32:
            bits |= self._words.popleft() << 32
        self._operands.append(Operand("number", number._replace(bits=bits % 2**number.width)))

    def _read_extended_instruction(self) -> None:
        layouts = EXTENDED.get(self._extended_sets[self._operands[-1].value])
        number = self._words.popleft()
        if layouts is None:
            self._operands.append(Operand("integer", number))
            return
        name, layout = layouts[number]
        self._operands.append(Operand("name", name))
        self._read_all(layout)

    def _read_nested_instruction(self) -> None:
        name, layout = INSTRUCTIONS[self._words.popleft()]
        if name == "SpecConstantOp":
            raise ValueError("it cannot hold itself")
        self._operands.append(Operand("name", name))
        self._read_all(layout.removeprefix("IdResultType IdResult"))

    def _read_enumerant(self, kind: str) -> None:
        value = self._words.popleft()
        parts = [value]
        if kind in MASKS and value:
            parts = [1 << bit for bit in range(32) if value >> bit & 1]
        names, layouts = zip(*(ENUMERANTS[kind][part] for part in parts), strict=True)
        self._operands.append(Operand("name", "|".join(names)))
        self._read_all(" ".join(layouts))
