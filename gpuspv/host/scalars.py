"""How C holds each scalar type, named as by `types.scalar_name`.

An `i1` is a bool, another integer is sign-extended in the smallest type that fits it, and an
`f16` or `bf16` is a float. In memory those two, and integers of odd widths, are raw bits.
"""

from __future__ import annotations

import math

from gpuspv.abi.signature import scalar_bytes
from gpuspv.host.code import INT64, Tree, number
from gpuspv.mlir.ir.constants import float_value

HALVES = ("f16", "bf16")
DOUBLE: Tree = ["double"]
NEAREST_EVEN: Tree = ["to_nearest_even"]

_NATIVE_WIDTHS = (8, 16, 32, 64)


def is_float(scalar: str) -> bool:
    return scalar[0] != "i"


def width(scalar: str) -> int:
    return 8 * scalar_bytes(scalar) if scalar == "index" or is_float(scalar) else int(scalar[1:])


def value_type(scalar: str) -> Tree:
    if is_float(scalar):
        return DOUBLE if scalar == "f64" else ["float"]
    return ["bool"] if scalar == "i1" else [f"int{8 * scalar_bytes(scalar)}"]


def bits_type(scalar: str) -> Tree:
    return [f"uint{8 * scalar_bytes(scalar)}"]


def is_stored_as_bits(scalar: str) -> bool:
    return scalar in HALVES or width(scalar) not in _NATIVE_WIDTHS


def stored_type(scalar: str) -> Tree:
    return bits_type(scalar) if is_stored_as_bits(scalar) else value_type(scalar)


def to_stored(value: Tree, scalar: str) -> Tree:
    return to_bits(value, scalar) if is_stored_as_bits(scalar) else value


def from_stored(stored: Tree, scalar: str) -> Tree:
    return from_bits(stored, scalar) if is_stored_as_bits(scalar) else stored


def signed(value: Tree, scalar: str) -> Tree:
    return ["negate", ["cast", INT64, value]] if scalar == "i1" else value


def unsigned(value: Tree, scalar: str) -> Tree:
    # Compilers warn of comparing with a literal unsigned zero.
    if width(scalar) in _NATIVE_WIDTHS and value != 0:
        return ["cast", bits_type(scalar), value]
    return value if scalar == "i1" else ["zero_extend", value, width(scalar)]


def wrapped(value: Tree, scalar: str) -> Tree:
    """Cut a 64-bit result down to an integer type."""
    bits = width(scalar)
    if bits == 64:
        return value
    if bits == 1:
        return ["low_bit", value]
    exact = value if bits in _NATIVE_WIDTHS else ["sign_extend", value, bits]
    return ["cast", value_type(scalar), exact]


def rounded(value: Tree, scalar: str) -> Tree:
    """Round a double to a float type."""
    if scalar in HALVES:
        return [f"round_{scalar}", value, NEAREST_EVEN]
    return value if scalar == "f64" else ["cast", value_type(scalar), value]


def normalised(value: Tree, scalar: str) -> Tree:
    """Make what foreign code passed in a type's C type a value of that type."""
    if scalar in HALVES:
        return rounded(value, scalar)
    return wrapped(value, scalar) if scalar != "i1" and is_stored_as_bits(scalar) else value


def to_bits(value: Tree, scalar: str) -> Tree:
    return [f"{scalar}_bits", value] if is_float(scalar) else unsigned(value, scalar)


def from_bits(bits: Tree, scalar: str) -> Tree:
    return [f"{scalar}_from_bits", bits] if is_float(scalar) else wrapped(bits, scalar)


def literal(bits: int, scalar: str) -> Tree:
    """Return the constant with these bits."""
    if scalar == "i1":
        return ["true" if bits else "false"]
    if not is_float(scalar):
        sign = 1 << (width(scalar) - 1)
        return number((bits ^ sign) - sign)
    value = float_value(bits, scalar)
    if not math.isfinite(value):
        return from_bits(["hexadecimal", f"{bits:x}"], scalar)
    if scalar == "f64":
        return ["double_literal", repr(value)]
    return ["float_literal", repr(float(f"{value:.9g}"))]  # Nine digits tell all floats apart.
