"""Numbers of a given type, one at a time or by the million."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from math import prod

from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import Attribute

from gpuspv.mlir.ir import limits
from gpuspv.mlir.ir.constants import UNSIGNED_CODES, float_bits
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.ir.types import (
    bit_width,
    byte_size,
    element_of,
    is_complex,
    is_float,
    scalar_name,
    shape_of,
)
from gpuspv.mlir.syntax.aliases import AliasParser
from gpuspv.mlir.syntax.scanner import INTEGER, Scanner, pattern

FLOAT = r"\d++\.\d*+(?:[eE][-+]?\d++)?"
RESOURCE_ALIGNMENT_BYTES = 4
"""A resource's blob starts with its alignment."""

_ELEMENT = rf"[\[\s]*+(?:(?:-\s*+)?(?:{FLOAT}|{INTEGER})|true|false)[\]\s]*+"
_ELEMENTS = rf"{_ELEMENT}(?:,{_ELEMENT})*+"
_ONLY_STRUCTURE = dict.fromkeys(code for code in range(128) if chr(code) not in "[],")
_NO_STRUCTURE = dict.fromkeys(map(ord, "[] \t\r\n\f\v"))
_BATCH = 1 << 20


class LiteralError(ValueError):
    """A number that its type cannot hold."""


def literal_bits(literal: str, scalar: Attribute) -> int:
    """Return the bit pattern of a number or a boolean, written without spaces."""
    width = bit_width(scalar)
    if "." in literal:
        if not is_float(scalar):
            raise LiteralError(f"{literal} is not an integer, but its type is {spell(scalar)}")
        return float_bits(float(literal), scalar.name)
    if literal in ("true", "false"):
        if width != 1:
            raise LiteralError(f"{literal} is an i1, but its type is {spell(scalar)}")
        return int(literal == "true")
    if is_float(scalar) and not literal.startswith("0x"):
        fix = "leave out the sign" if "x" in literal else f"write {literal}.0"
        raise LiteralError(f"{literal} is an integer, but its type is {spell(scalar)}: {fix}")
    digits = literal.lstrip("-")
    value = int(literal, 16 if "x" in literal else 10) if len(digits) < 100 else 1 << width
    if value not in _range(scalar) or (value == 0 and digits != literal):
        raise LiteralError(f"{literal} does not fit {spell(scalar)}")
    return value % (1 << width)


def dense_data(scanner: AliasParser, start: int, end: int, type: Attribute) -> bytes:
    """Return the elements of the `dense` literal between two offsets; just one for a splat."""
    scalar, shape = element_of(type), shape_of(type)
    text = scanner.text
    try:
        if text.startswith('"', start):
            after = text.find('"', start + 1, end) + 1
            data = from_hex(scanner, start, after if scanner.token_after(after) == end else start)
            return raw_data(data, type, packed_booleans=True)
        body = text[start:end]
        if "//" in body:
            body = pattern(r"//[^\n]*").sub(lambda comment: " " * len(comment[0]), body)
        if not body.strip() and prod(shape) == 0:
            return b""
        if is_complex(scalar):  # Each `(real, imaginary)` is read as a last dimension of two.
            is_splat = body.lstrip().startswith("(")
            body = body.replace("(", "[").replace(")", "]")
            scalar, shape = element_of(scalar), (2,) if is_splat else (*shape, 2)
            if "[" not in body:
                raise LiteralError("a complex element is written as (real, imaginary)")
        numbers = _check_numbers(scanner, start, body)
        structure = ",".join(batch.translate(_ONLY_STRUCTURE) for batch in _batches(body))
        if structure and not _has_shape(structure, shape):
            raise LiteralError(f"the elements do not have the shape of {spell(type)}")
        if prod(shape) == 0:
            return b""
        if not numbers:
            raise LiteralError(f"{spell(type)} needs {prod(shape)} elements")
        return b"".join(_pack(batch.translate(_NO_STRUCTURE), scalar) for batch in _batches(body))
    except LiteralError as problem:
        raise scanner.error(str(problem), at=start) from None


def check_size(scanner: Scanner, type: Attribute, at: int) -> None:
    size = prod(shape_of(type)) * byte_size(element_of(type))
    if size > limits.CONSTANT_BYTES:
        limit = f"the limit of {limits.CONSTANT_BYTES >> 20} MiB"
        raise scanner.error(f"this constant is larger than {limit}", "pass it as a buffer", at=at)


def from_hex(parser: AliasParser, start: int, end: int, skipped: int = 0) -> bytes:
    """Decode the `"0x..."` between two offsets, without its first `skipped` bytes."""
    digits = start + len('"0x') + 2 * skipped
    try:
        if parser.text.startswith('"0x', start, end):
            if digits in parser.source.blobs:
                parser.repeatable = False
                return parser.source.blobs[digits]
            return bytes.fromhex(parser.text[digits : end - 1])
    except ValueError:
        pass
    raise LiteralError('expected a string of hex digit pairs that starts with "0x"')


def raw_data(data: bytes, type: Attribute, packed_booleans: bool = False) -> bytes:
    """Check a constant's little-endian bytes, and widen each element to its size in a buffer.

    MLIR 22 packs the booleans of a `dense` constant into bits, and later versions give each a byte.
    """
    scalar, count = element_of(type), prod(shape_of(type))
    size = byte_size(scalar)
    width = 8 * size if is_complex(scalar) else bit_width(scalar)
    if width == 1 and packed_booleans:
        if data in (b"\x00", b"\xff"):
            return bytes([data[0] & 1])
        if len(data) == (count + 7) // 8:
            return _unpacked(data, count)
    stored = (width + 7) // 8
    if len(data) not in (stored, stored * count):
        raise LiteralError(f"{spell(type)} needs {stored * count} bytes, but this has {len(data)}")
    if width == 8 * size:
        return data
    if size == 1:
        return data.translate(bytes(byte % (1 << width) for byte in range(256)))
    elements = (data[at : at + stored] for at in range(0, len(data), stored))
    bits = (int.from_bytes(element, "little") % (1 << width) for element in elements)
    return array(UNSIGNED_CODES[size], bits).tobytes()


def _unpacked(data: bytes, count: int) -> bytes:
    booleans = bytearray(8 * len(data))
    for bit in range(8):
        booleans[bit::8] = data.translate(bytes(byte >> bit & 1 for byte in range(256)))
    return bytes(memoryview(booleans)[:count])


def _range(scalar: Attribute) -> range:
    width = bit_width(scalar)
    half = 1 << (width - 1)
    if is_float(scalar):
        return range(2 * half)
    signedness = scalar.signedness.data if isinstance(scalar, IntegerType) else Signedness.SIGNED
    low = 0 if signedness is Signedness.UNSIGNED else -half
    return range(low, half if signedness is Signedness.SIGNED else 2 * half)


def _check_numbers(scanner: Scanner, start: int, body: str) -> bool:
    """Refuse anything but numbers, commas and brackets, and say whether there is a number."""
    if pattern(r"[][, \t\r\n]*+").fullmatch(body):
        return False
    good = pattern(_ELEMENTS).match(body)
    if good is None or good.end() < len(body):
        scanner.move_to(start + (good.end() + body.startswith(",", good.end()) if good else 0))
        raise scanner.expected("a number such as 1, -2.5 or 1.0e-3")
    return True


def _has_shape(structure: str, shape: tuple[int, ...]) -> bool:
    """Compare a literal's brackets and commas with those that a shape calls for."""
    expected = ""
    for size in reversed(shape):
        if size * (len(expected) + 1) > len(structure):
            return False
        expected = f"[{((expected + ',') * size)[:-1]}]"
    return structure == expected


def _batches(body: str) -> Iterator[str]:
    """Yield runs of elements, so that a large table never exists as millions of strings."""
    start = 0
    while start <= len(body):
        end = body.find(",", start + _BATCH)
        end = len(body) if end < 0 else end
        yield body[start:end]
        start = end + 1


def _pack(batch: str, scalar: Attribute) -> bytes:
    literals = batch.split(",")
    name = scalar_name(scalar)
    if name in ("f32", "f64") and batch.count(".") == len(literals):
        return array("f" if name == "f32" else "d", map(float, literals)).tobytes()
    code = UNSIGNED_CODES[byte_size(scalar)]
    if not is_float(scalar) and pattern(r"(?:(?!-0)-?\d{1,20}+,?)*+").fullmatch(batch):
        values = list(map(int, literals))
        if min(values) in _range(scalar) and max(values) in _range(scalar):
            mask = (1 << bit_width(scalar)) - 1
            return array(code, [value & mask for value in values]).tobytes()
    bits = {literal: literal_bits(literal, scalar) for literal in dict.fromkeys(literals)}
    return array(code, map(bits.__getitem__, literals)).tobytes()
