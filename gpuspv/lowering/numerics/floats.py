"""Bit patterns, rounding and conversion of floats, exact whatever the target has."""

from __future__ import annotations

import struct

from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.quirks import scalar_half_conversions
from gpuspv.spirv.split_integers import from_words as from_words
from gpuspv.spirv.split_integers import words as words
from gpuspv.spirv.subroutines import lanewise, subroutine
from gpuspv.spirv.values import Type, Value

SIGN = 0x8000_0000
MAGNITUDE = 0x7FFF_FFFF
INFINITY = 0x7F80_0000
_F64_INFINITY_WORD = 0x7FF0_0000
_F16_INFINITY = 0x7C00
_F16_REBIAS = (127 - 15) << 23
F16_SMALLEST_NORMAL = (127 - 14) << 23


def constant(kind: Kind, pattern: int) -> Value:
    """Return the scalar, float or not, that has this bit pattern in its own format."""
    if kind.name == "bf16":
        pattern <<= 16
    elif kind.name == "f16" and kind.is_emulated:
        if pattern & 0x7FFF < _F16_INFINITY:
            return kind.type.constant(struct.unpack("<e", struct.pack("<H", pattern))[0])
        pattern = (pattern & 0x8000) << 16 | INFINITY | (pattern & 0x3FF) << 13
    return kind.type.from_bits(pattern & (1 << kind.type.bits) - 1)


def sign_word(value: Value) -> Value:
    """Return a 32-bit word whose top bit is the float's sign."""
    if value.type.bits == 64:
        return lanewise(lambda lane: words(lane)[1], value)
    if value.type.bits == 16:
        return lanewise(_half_bits, value) << 16
    return value.bitcast(value.type.builder.u32)


def is_negative(value: Value) -> Value:
    """Test the sign bit, which negative zero has too."""
    return sign_word(value) >= SIGN


def is_nan(value: Value) -> Value:
    spirv = value.type.builder
    if spirv.is_opencl:
        return value.ne(value)
    # A Vulkan driver may assume that no float is NaN, but it has to believe the bits.
    if value.type.bits == 32:
        word = value.bitcast(spirv.u32)
        return (word & word.type.from_bits(MAGNITUDE)) > word.type.from_bits(INFINITY)
    if value.type.bits == 64:
        return lanewise(_is_nan_f64, value)
    return (sign_word(value) & MAGNITUDE) > _F16_INFINITY << 16


def _is_nan_f64(value: Value) -> Value:
    low, high = words(value)
    return (high & MAGNITUDE | low.ne(0).select(1, 0, low.type)) > _F64_INFINITY_WORD


def is_finite(value: Value) -> Value:
    """Test an f32 or f64 by its bits, for the same reason."""
    infinity = INFINITY if value.type.bits == 32 else _F64_INFINITY_WORD
    return (sign_word(value) & MAGNITUDE) < infinity


def absolute(value: Value) -> Value:
    return value.extended("FAbs", "fabs")


def floor(value: Value) -> Value:
    return value.extended("Floor", "floor")


def is_whole(value: Value) -> Value:
    return floor(value).eq(value)


def square_root(value: Value) -> Value:
    return value.extended("Sqrt", "sqrt")


def exact_sum(a: Value, b: Value) -> tuple[Value, Value]:
    """Return the rounded sum, and what the rounding lost."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def sum_to_odd(a: Value, b: Value) -> Value:
    """Add scalars so that rounding the result to fewer bits is as good as rounding once."""
    total, error = exact_sum(a, b)
    bits = total.bitcast(a.type.builder.integer(a.type.bits))
    toward_zero = bits - ((sign_word(total) ^ sign_word(error)) >> 31).resize(bits.type)
    is_inexact = is_finite(total) & error.ne(0)
    return is_inexact.select(toward_zero | 1, bits).bitcast(a.type)


def with_sign_word(value: Value, sign: Value) -> Value:
    """Give an f32 or f64 the sign that is the top bit of a 32-bit word."""
    if value.type.bits == 32:
        return (sign_word(value) & MAGNITUDE | sign & SIGN).bitcast(value.type.element)

    def replace(lane: Value, lane_sign: Value) -> Value:
        low, high = words(lane)
        return from_words(lane.type, low, high & MAGNITUDE | lane_sign & SIGN)

    return lanewise(replace, value, sign)


def flip_sign(value: Value, flip: Value) -> Value:
    """Negate a scalar f32 or f64 if the top bit of a word is set."""
    if value.type.bits == 32:
        return (sign_word(value) ^ flip & SIGN).bitcast(value.type)
    low, high = words(value)
    return from_words(value.type, low, high ^ flip & SIGN)


def copy_sign(value: Value, sign: Value) -> Value:
    return with_sign_word(value, sign_word(sign))


def to_bits(kind: Kind, value: Value) -> Value:
    """Return a float's bit pattern in an integer of 32 bits, or of 64 for f64."""
    spirv = kind.type.builder
    if kind.bits > 16:
        return value.bitcast(spirv.integer(kind.bits))
    if kind.name == "bf16":
        return value.bitcast(spirv.u32) >> 16
    return _encode_f16(value) if kind.is_emulated else lanewise(_half_bits, value)


def from_bits(kind: Kind, pattern: Value) -> Value:
    """Undo `to_bits`."""
    if kind.bits > 16:
        return pattern.bitcast(kind.type)
    if kind.name == "bf16":
        return (pattern << 16).bitcast(kind.type)
    return _decode_f16(pattern) if kind.is_emulated else lanewise(_half_from_bits, pattern)


def widen(value: Value) -> Value:
    """Return a native f16 as f32, and any other float as it is."""
    if value.type.bits > 16:
        return value
    return convert_half(value, value.type.builder.floating(32))


def convert_half(value: Value, scalar: Type) -> Value:
    """Convert to or from a native f16."""
    if scalar_half_conversions.QUIRK.applies(scalar.builder):
        return scalar.builder.join([lane.convert("FConvert", scalar) for lane in value.split()])
    return value.convert("FConvert", scalar)


def round_to(kind: Kind, value: Value) -> Value:
    """Convert a float of any SPIR-V width to `kind`: to nearest, ties to even."""
    if value.type.element is kind.type and not kind.is_emulated:
        return value
    value = widen(value)
    if kind.bits > 16:
        return value if value.type.bits == kind.bits else value.convert("FConvert", kind.type)
    if value.type.bits == 64:
        value = _round_to_odd_f32(value)
    if kind.name == "bf16":
        return _round_to_bf16(value)
    if kind.is_emulated or not kind.type.builder.is_opencl:
        # Vulkan leaves the rounding of OpFConvert open.
        return from_bits(kind, _encode_f16(value))
    return convert_half(value, kind.type)


def _half_bits(value: Value) -> Value:
    spirv = value.type.builder
    return spirv.emit("Bitcast", spirv.u32, spirv.join([value, value.type.from_bits(0)]).id)


def _half_from_bits(pattern: Value) -> Value:
    spirv = pattern.type.builder
    return spirv.emit("Bitcast", spirv.vector(spirv.floating(16), 2), pattern.id).lane(0)


def _shift_rounding(value: Value, count: Value | int) -> Value:
    """Shift right, rounding to nearest and ties to even."""
    below_half = (1 << (count - 1)) - 1
    return (value + below_half + (value >> count & 1)) >> count


@subroutine
def _encode_f16(value: Value) -> Value:
    bits = sign_word(value)
    magnitude = bits & MAGNITUDE
    normal = _shift_rounding(magnitude - _F16_REBIAS, 13).extended("UMin", "u_min", _F16_INFINITY)
    count = (126 - (magnitude >> 23)).extended("UMin", "u_min", 31)
    subnormal = _shift_rounding(magnitude & 0x7F_FFFF | 0x80_0000, count)
    payload = magnitude >> 13 & 0x3FF
    nan = payload.eq(0).select(0x200, payload) | _F16_INFINITY
    number = (magnitude < F16_SMALLEST_NORMAL).select(subnormal, normal)
    return (magnitude > INFINITY).select(nan, number) | bits >> 16 & 0x8000


@subroutine
def _decode_f16(pattern: Value) -> Value:
    single = pattern.type.builder.floating(32)
    magnitude = pattern & 0x7FFF
    shifted = magnitude << 13
    normal = (magnitude >= _F16_INFINITY).select(shifted | INFINITY, shifted + _F16_REBIAS)
    subnormal = sign_word(magnitude.convert("ConvertUToF", single) * 2.0**-24)
    unsigned = (magnitude < 0x400).select(subnormal, normal)
    return (unsigned | (pattern & 0x8000) << 16).bitcast(single)


@subroutine
def _round_to_bf16(value: Value) -> Value:
    bits = sign_word(value)
    quiet = bits >> 16 | 0x40
    rounded = ((bits & MAGNITUDE) > INFINITY).select(quiet, _shift_rounding(bits, 16))
    return (rounded << 16).bitcast(value.type)


@subroutine
def _round_to_odd_f32(value: Value) -> Value:
    """Narrow an f64 so that rounding the result again is as good as rounding once."""
    single = value.convert("FConvert", value.type.builder.floating(32))
    size, rounded_size = absolute(value), absolute(single.convert("FConvert", value.type))
    bits = sign_word(single)
    toward_zero = (rounded_size > size).select(bits - 1, bits)
    is_inexact = (rounded_size > size) | (rounded_size < size)
    return is_inexact.select(toward_zero | 1, bits).bitcast(single.type)
