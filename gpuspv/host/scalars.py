"""How C holds each scalar type, named as by `types.scalar_name`.

An `i1` is a bool, another integer is sign-extended in the smallest type that fits it, and an
`f16` or `bf16` is a float. In memory those two, and integers of odd widths, are raw bits.
"""

from __future__ import annotations

import math
from functools import cache

from gpuspv.abi.signature import scalar_bytes
from gpuspv.host.expressions import DOUBLE, INT64, boolean, number, runtime
from gpuspv.host.tree import Cast, Constant, Expression, Named, Token, Type, TypeName, Unary
from gpuspv.mlir.ir.constants import float_value

HALVES = ("f16", "bf16")
NEAREST_EVEN = Constant("to_nearest_even")

_NATIVE_WIDTHS = (8, 16, 32, 64)
_SIGNED: dict[int, TypeName] = {1: "int8", 2: "int16", 4: "int32", 8: "int64"}
_UNSIGNED: dict[int, TypeName] = {1: "uint8", 2: "uint16", 4: "uint32", 8: "uint64"}


def is_float(scalar: str) -> bool:
    return scalar[0] != "i"


@cache
def width(scalar: str) -> int:
    return 8 * scalar_bytes(scalar) if scalar == "index" or is_float(scalar) else int(scalar[1:])


@cache
def value_type(scalar: str) -> Type:
    if is_float(scalar):
        return DOUBLE if scalar == "f64" else Named("float")
    return Named("bool" if scalar == "i1" else _SIGNED[scalar_bytes(scalar)])


@cache
def bits_type(scalar: str) -> Type:
    return Named(_UNSIGNED[scalar_bytes(scalar)])


def is_stored_as_bits(scalar: str) -> bool:
    return scalar in HALVES or width(scalar) not in _NATIVE_WIDTHS


def stored_type(scalar: str) -> Type:
    return bits_type(scalar) if is_stored_as_bits(scalar) else value_type(scalar)


def to_stored(value: Expression, scalar: str) -> Expression:
    return to_bits(value, scalar) if is_stored_as_bits(scalar) else value


def from_stored(stored: Expression, scalar: str) -> Expression:
    return from_bits(stored, scalar) if is_stored_as_bits(scalar) else stored


def signed(value: Expression, scalar: str) -> Expression:
    return Unary(Cast(INT64, value), "negate") if scalar == "i1" else value


def unsigned(value: Expression, scalar: str) -> Expression:
    # Compilers warn of comparing with a literal unsigned zero.
    if width(scalar) in _NATIVE_WIDTHS and value != 0:
        return Cast(bits_type(scalar), value)
    return value if scalar == "i1" else runtime("zero_extend", value, width(scalar))


def wrapped(value: Expression, scalar: str) -> Expression:
    """Cut a 64-bit result down to an integer type."""
    bits = width(scalar)
    if bits == 64:
        return value
    if bits == 1:
        return Unary(value, "low_bit")
    exact = value if bits in _NATIVE_WIDTHS else runtime("sign_extend", value, bits)
    return Cast(value_type(scalar), exact)


def rounded(value: Expression, scalar: str) -> Expression:
    """Round a double to a float type."""
    if scalar in HALVES:
        return runtime(f"round_{scalar}", value, NEAREST_EVEN)
    return value if scalar == "f64" else Cast(value_type(scalar), value)


def normalised(value: Expression, scalar: str) -> Expression:
    """Make what foreign code passed in a type's C type a value of that type."""
    if scalar in HALVES:
        return rounded(value, scalar)
    return wrapped(value, scalar) if scalar != "i1" and is_stored_as_bits(scalar) else value


def to_bits(value: Expression, scalar: str) -> Expression:
    return runtime(f"{scalar}_bits", value) if is_float(scalar) else unsigned(value, scalar)


def from_bits(bits: Expression, scalar: str) -> Expression:
    return runtime(f"{scalar}_from_bits", bits) if is_float(scalar) else wrapped(bits, scalar)


def literal(bits: int, scalar: str) -> Expression:
    """Return the constant with these bits."""
    if scalar == "i1":
        return boolean(bool(bits))
    if not is_float(scalar):
        sign = 1 << (width(scalar) - 1)
        return number((bits ^ sign) - sign)
    value = float_value(bits, scalar)
    if not math.isfinite(value):
        return from_bits(Token(f"{bits:x}", "hexadecimal"), scalar)
    if scalar == "f64":
        return Token(repr(value), "double_literal")
    # Nine digits tell all floats apart.
    return Token(repr(float(f"{value:.9g}")), "float_literal")
