"""Finding the end of an op whose syntax is unknown."""

from __future__ import annotations

from gpuspv.mlir.ir.spelling import BARE_NAME
from gpuspv.mlir.syntax.scanner import BLANK, STRING, SUFFIX_NAME, Scanner, pattern

_RESULT = rf"%{SUFFIX_NAME}{BLANK}(?::{BLANK}\d++{BLANK})?"
_OP_NAME = rf'(?:\w++\.\w|(?:return|call|module)\b|"\w++\.[\w.]++"{BLANK}\()'
STATEMENT_START = rf"(?:{_RESULT}(?:,{BLANK}{_RESULT}){{0,64}}+={BLANK})?(?!\d){_OP_NAME}"

_LABEL = rf"\^{SUFFIX_NAME}{BLANK}(?:\([^()]*+\){BLANK})?:"
_OP_END = rf"{STATEMENT_START}|{_LABEL}|[#!]{SUFFIX_NAME}{BLANK}=|\}}|\{{-#|$"
_TOKEN = rf"{STRING}|[%^#!@]?[\w$.]++|->|."
_KERNEL_OP = r"gpu\.(?:func|launch|module)"
_KERNEL = rf'//[^\n]*+|({_KERNEL_OP}\b|"{_KERNEL_OP}"{BLANK}\()|{STRING}|{BARE_NAME}'


def skip_op(scanner: Scanner) -> int | None:
    """Go from after an op's name to what follows the op. Return the offset of its location."""
    while not scanner.peek(_OP_END):
        if (location := scanner.location()) is not None:
            return location
        if scanner.at(("(", "[", "{", "<")):
            scanner.skip_brackets()
        else:
            scanner.match(_TOKEN)
    return None


def holds_kernel(text: str, start: int, end: int) -> bool:
    return any(part[1] for part in pattern(_KERNEL).finditer(text, start, end))
