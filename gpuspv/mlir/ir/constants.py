"""Numbers as bit patterns, and the attributes that hold them."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, cast

from xdsl.dialects.builtin import (
    BytesAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    FloatData,
    IntAttr,
    IntegerAttr,
    IntegerType,
)
from xdsl.ir import Attribute

from gpuspv.mlir.ir.types import (
    BYTE_FLOATS,
    FLOATS,
    I64,
    bit_width,
    byte_size,
    element_of,
    integer_type,
    signed,
)

UNSIGNED_CODES: dict[int, Literal["B", "H", "I", "Q"]] = {1: "B", 2: "H", 4: "I", 8: "Q"}
"""The `struct` and `array` code for each size in bytes."""

_FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}
_FLOAT_CODES = {"f16": "<e", "f32": "<f", "f64": "<d"}


def element_bits(attribute: Attribute) -> Sequence[int]:
    """Return the unsigned bit pattern of each element; just one for a scalar or a splat.

    The reader turns `dense_resource` into `dense`, and stores a splat's element once. A complex
    element gives two: its real part, then its imaginary part.
    """
    if type(attribute) is IntegerAttr:
        return (attribute.value.data & ((1 << bit_width(attribute.type)) - 1),)
    if type(attribute) is FloatAttr:
        return (float_bits(attribute.value.data, attribute.type.name),)
    dense = cast("DenseIntOrFPElementsAttr[Any]", attribute)
    size = byte_size(element_of(element_of(dense.type)))
    return memoryview(dense.data.data).cast(UNSIGNED_CODES[size])


def float_bits(value: float, scalar: str) -> int:
    """Round to the nearest number of a float type, and return its bits."""
    if scalar in BYTE_FLOATS:
        byte = BYTE_FLOATS[scalar]
        return byte.encode_bits(value if byte.SEMANTICS.has_sign or value > 0 else math.nan)
    width, fraction = bit_width(FLOATS[scalar]), _FRACTION_BITS[scalar]
    if math.isfinite(value):
        try:
            if scalar == "bf16":
                return float_bits(_round_to_bf16(value), "f32") >> 16
            return int.from_bytes(struct.pack(_FLOAT_CODES[scalar], value), "little")
        except OverflowError:
            value = math.copysign(math.inf, value)
    # A hardware conversion would change a NaN's payload.
    double = int.from_bytes(struct.pack("<d", value), "little")
    exponent = (1 << (width - 1)) - (1 << fraction)
    return (double >> 63) << (width - 1) | exponent | (double % (1 << 52)) >> (52 - fraction)


def float_value(bits: int, scalar: str) -> float:
    """Return the number with these bits, such that `float_bits` gives them back."""
    if scalar in BYTE_FLOATS:
        return BYTE_FLOATS[scalar].decode_bits(bits)
    if scalar == "bf16":
        return float_value(bits << 16, "f32")
    size, fraction = byte_size(FLOATS[scalar]), _FRACTION_BITS[scalar]
    value: float = struct.unpack(_FLOAT_CODES[scalar], bits.to_bytes(size, "little"))[0]
    if math.isnan(value):
        payload = (bits % (1 << fraction)) << (52 - fraction)
        double = (bits >> (8 * size - 1)) << 63 | 0x7FF << 52 | payload
        value = struct.unpack("<d", double.to_bytes(8, "little"))[0]
    return value


def integer_attribute(bits: int, type: Attribute) -> Attribute:
    """Make an integer from its bits, or from a value that its type holds."""
    value = signed(bits % (1 << bit_width(type)), type)
    return _unchecked(IntegerAttr, value=_unchecked(IntAttr, data=value), type=type)


def float_attribute(bits: int, type: Attribute) -> Attribute:
    value = _unchecked(FloatData, data=float_value(bits, type.name))
    return _unchecked(FloatAttr, value=value, type=type)


def _unchecked(kind: type[Attribute], /, **fields: object) -> Attribute:
    """xDSL's checks of a constant that is known to fit would cost more than reading its line."""
    attribute = object.__new__(kind)
    vars(attribute).update(fields)
    return attribute


def dense_attribute(type: Attribute, data: bytes) -> Attribute:
    """Make a vector's or tensor's constant from its elements, zero-extended, or from one."""
    size = byte_size(element_of(type))
    if data.startswith(memoryview(data)[size:]):
        data = data[:size]
    return _unchecked(DenseIntOrFPElementsAttr, type=type, data=_unchecked(BytesAttr, data=data))


def dense_array(numbers: Sequence[int], type: IntegerType = I64) -> Attribute:
    """Make an `array<i64: ...>` or `array<i32: ...>`."""
    return _dense_array(tuple(numbers), type.bitwidth)


@lru_cache(maxsize=4096)
def _dense_array(numbers: tuple[int, ...], width: int) -> Attribute:
    type = integer_type(width)
    return DenseArrayBase(type, BytesAttr(type.pack(numbers)))


def _round_to_bf16(value: float) -> float:
    last_place = max(math.frexp(value)[1] - 8, -133)
    return math.copysign(math.ldexp(round(math.ldexp(value, -last_place)), last_place), value)
