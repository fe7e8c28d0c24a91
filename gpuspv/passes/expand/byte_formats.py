"""The encodings of the 8-bit floats, and the ops that convert to and from them."""

from __future__ import annotations

from typing import Literal, NamedTuple

from xdsl.ir import Attribute

from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import float_bits

F32 = types.FLOATS["f32"]
NEAREST = "to_nearest_even"

_SIGN = 0x80
_F32_INFINITY, _F32_NAN = 0x7F80_0000, 0x7FC0_0000
_WIDE_FORMATS = {32: (23, 127), 64: (52, 1023)}
"""The fraction's bits and the bias, by width."""


class ByteFormat(NamedTuple):
    fraction: int
    bias: int
    specials: Literal["ieee", "nan", "negative_zero", "unsigned"]
    """Infinities and NaN as in IEEE 754; only NaN, as all ones or in the place of -0; or all ones,
    in a type that has neither a sign nor a zero."""

    @property
    def largest(self) -> int:
        """The bits of the largest finite number."""
        ieee = _SIGN - (1 << self.fraction) - 1
        return {"ieee": ieee, "nan": 0x7E, "negative_zero": 0x7F, "unsigned": 0xFE}[self.specials]

    @property
    def smallest_normal(self) -> float:
        return 0.0 if self.specials == "unsigned" else 2.0 ** (1 - self.bias)


FORMATS = {
    "f8E5M2": ByteFormat(2, 15, "ieee"),
    "f8E4M3": ByteFormat(3, 7, "ieee"),
    "f8E3M4": ByteFormat(4, 3, "ieee"),
    "f8E4M3FN": ByteFormat(3, 7, "nan"),
    "f8E5M2FNUZ": ByteFormat(2, 16, "negative_zero"),
    "f8E4M3FNUZ": ByteFormat(3, 8, "negative_zero"),
    "f8E4M3B11FNUZ": ByteFormat(3, 11, "negative_zero"),
    "f8E8M0FNU": ByteFormat(0, 127, "unsigned"),
}


def decode(value: Value) -> Value:
    """Return an 8-bit float as the `f32` that is equal to it."""
    form = FORMATS[types.element_of(value.type).name]
    byte = value.cast("bitcast", types.I8).cast("extui", types.I32)
    if form.specials == "unsigned":  # Its smallest number is subnormal in f32.
        return byte.eq(0xFF).select(_F32_NAN, (byte << 23).max(1 << 22)).cast("bitcast", F32)
    size = byte & _SIGN - 1
    normal = (size << 23 - form.fraction) + (127 - form.bias << 23)
    subnormal = size.cast("sitofp", F32) * 2.0 ** (1 - form.bias - form.fraction)
    bits = size.lt(1 << form.fraction).select(subnormal.cast("bitcast", types.I32), normal)
    if form.specials == "ieee":  # The fraction tells infinity from NaN in both types.
        bits = size.gt(form.largest).select(size << 23 - form.fraction | _F32_INFINITY, bits)
    else:
        is_nan = byte.eq(_SIGN) if form.specials == "negative_zero" else size.gt(form.largest)
        bits = is_nan.select(_F32_NAN, bits)
    return (bits | (byte & _SIGN) << 24).cast("bitcast", F32)


def encode(value: Value, target: Attribute, mode: str) -> Value:
    """Round an `f32` or an `f64`. What is too large becomes infinity, or NaN if there is none."""
    form, width = FORMATS[target.name], types.bit_width(types.element_of(value.type))
    fraction, bias = _WIDE_FORMATS[width]
    bits = value.cast("bitcast", types.integer_type(width))
    size, is_negative = bits & (1 << width - 1) - 1, bits.lt(0)
    infinity = 2 * bias + 1 << fraction

    # Count from the target's subnormals, and shift further for a number that is among them.
    lowest = bias - form.bias + 1
    exponent = size.shrui(fraction).max(1).min(lowest)
    scaled = size - (exponent - 1 << fraction)
    shift = (fraction - form.fraction + lowest - exponent).min(fraction + 2)
    dropped = (1 << shift) - 1
    if mode in (NEAREST, "to_nearest_away"):
        # With no fraction, the last bit is the leading one, which is always odd.
        is_even = mode == NEAREST and form.fraction > 0
        code = (scaled + dropped.shrui(1) + (scaled.shrui(shift) & 1 if is_even else 1)).shrui(
            shift
        )
    else:
        code = scaled.shrui(shift).min(size.lt(infinity).select(form.largest, size))
        if mode != "toward_zero":
            goes_out = is_negative if mode == "downward" else ~is_negative
            code = goes_out.select((scaled + dropped).shrui(shift), code)
    code = code.min(form.largest + 1)

    if form.specials == "unsigned":
        # Its least code is no zero, but half of the next.
        least = float_bits(2.0**-form.bias, f"f{width}")
        tie = float_bits(1.5 * 2.0**-form.bias, f"f{width}")
        is_least = size.lt(tie if mode.startswith("to_nearest") else least + 1)
        code = bits.le(0).select(0xFF, is_least.select(0, code))
    else:
        signed = code | bits.shrui(width - 8) & _SIGN
        if form.specials == "ieee":
            signed = size.gt(infinity).select(signed | 1 << form.fraction - 1, signed)
        code = code.eq(0).select(code, signed) if form.specials == "negative_zero" else signed
    return code.cast("trunci", types.I8).cast("bitcast", target)
