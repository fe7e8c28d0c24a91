"""SPIR-V as text, in the assembly language of spirv-as and spirv-dis."""

import re
import struct

from gpuspv.spirv.binary import parse
from gpuspv.spirv.decoder import Instruction, Number, Operand, decode

# By width: the struct format, the bits of the fraction, and the digits that tell values apart.
_FLOATS = {16: ("<e", 10, 9), 32: ("<f", 23, 9), 64: ("<d", 52, 17)}
_RESULT_COLUMN = 15
_LONGEST_NAME = 48  # types are named after their parts, which can nest without end


def disassemble(data: bytes, name: str = "the binary") -> str:
    """Return the text of a binary. `name` is for the error about a corrupt one."""
    binary = parse(data, name)
    instructions = decode(binary)
    names = _IdNames(instructions)
    lines = [
        "; SPIR-V",
        "; Version: {}.{}".format(*binary.version),
        f"; Generator: {binary.generator:#010x}",
        f"; Bound: {binary.bound}",
    ]
    for instruction in instructions:
        result = "" if instruction.result is None else f"%{names[instruction.result]} = "
        operands = (_operand_text(operand, names) for operand in instruction.operands)
        lines.append(" ".join([f"{result:>{_RESULT_COLUMN}}Op{instruction.name}", *operands]))
    return "\n".join(lines) + "\n"


class _IdNames:
    """A unique, readable name for each id: its debug name, what it is, or its number."""

    def __init__(self, instructions: list[Instruction]) -> None:
        self._names: dict[int, str] = {}
        self._taken: set[str] = set()
        for instruction in instructions:
            match instruction.name, instruction.values:
                case ("Name", [target, text]) | ("Decorate", [target, "BuiltIn", text]):
                    self._claim(target, text)
                case _ if instruction.result is not None:
                    self._claim(instruction.result, self._describe(instruction))

    def __getitem__(self, number: int) -> str:
        return self._names.get(number) or str(number)

    def _claim(self, number: int, text: str) -> None:
        if not text or number in self._names:
            return
        name = re.sub(r"\W|^(?=\d)", "_", text[:_LONGEST_NAME], flags=re.ASCII)
        while name in self._taken:
            name += f"_{number}"
        self._names[number] = name
        self._taken.add(name)

    def _describe(self, instruction: Instruction) -> str:
        match instruction.name, instruction.values:
            case "TypeVoid" | "TypeBool" | "ConstantTrue" | "ConstantFalse", _:
                return instruction.name.removeprefix("Type").removeprefix("Constant").lower()
            case "TypeInt", [width, signed]:
                return f"{'i' if signed else 'u'}{width}"
            case "TypeFloat", [width]:
                return f"f{width}"
            case "TypeVector", [element, count]:
                return f"v{count}{self[element]}"
            case "TypeArray" | "TypeRuntimeArray", [element, *_]:
                return f"array_{self[element]}"
            case "TypePointer", [storage_class, pointee]:
                return f"ptr_{storage_class}_{self[pointee]}"
            case "Constant", [result_type, number]:
                return f"{self[result_type]}_{_number_text(number).replace('-', 'n')}"
        return ""


def _operand_text(operand: Operand, names: _IdNames) -> str:
    match operand.kind:
        case "id":
            return f"%{names[operand.value]}"
        case "string":
            return '"' + re.sub(r'["\\]', r"\\\g<0>", operand.value) + '"'
        case "number":
            return _number_text(operand.value)
    return str(operand.value)


def _number_text(number: Number) -> str:
    form, width, bits = number
    if form == "float":
        return _float_text(width, bits)
    if form == "encoded":
        return f"!{bits:#x}"  # the assembler's escape for a raw word
    negative = form == "signed" and bits >> (width - 1)
    return str(bits - 2**width if negative else bits)


def _float_text(width: int, bits: int) -> str:
    code, fraction_bits, digits = _FLOATS[width]
    exponent_bits = width - 1 - fraction_bits
    exponent, fraction = divmod(bits % 2 ** (width - 1), 2**fraction_bits)
    if exponent == 2**exponent_bits - 1:
        # Infinities and NaNs are written as hex floats with an exponent that is one too large.
        sign = "-" if bits >> (width - 1) else ""
        mantissa = f"1.{fraction << (52 - fraction_bits):013x}".rstrip("0").rstrip(".")
        return f"{sign}0x{mantissa}p+{2 ** (exponent_bits - 1)}"
    value: float = struct.unpack(code, bits.to_bytes(width // 8, "little"))[0]
    subnormal = exponent == 0 and fraction != 0
    return value.hex() if subnormal else f"{value:.{digits}g}"
