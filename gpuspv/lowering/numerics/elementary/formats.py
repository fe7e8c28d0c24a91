"""The fields of f32 and f64: taking a float apart, and scaling one by a power of two."""

from __future__ import annotations

import math
from typing import NamedTuple

from gpuspv.lowering.numerics import floats
from gpuspv.spirv.values import Type, Value


class Format(NamedTuple):
    precision: int
    bias: int
    shift: int
    """Where the exponent starts in the word that has the sign."""


_FORMATS = {32: Format(24, 127, 23), 64: Format(53, 1023, 20)}


def format_of(x: Value) -> Format:
    return _FORMATS[x.type.bits]


def is_positive_normal(x: Value) -> Value:
    form = format_of(x)
    return floats.sign_word(x) - (1 << form.shift) < 2 * form.bias << form.shift


def from_sign_word(type_: Type, word: Value) -> Value:
    """Return the float that starts with this word, and has zeros in any other."""
    if type_.bits == 32:
        return word.bitcast(type_)
    return floats.from_words(type_, word.type.constant(0), word)


def with_leading_word(x: Value, word: Value) -> Value:
    """Replace the word that has the sign."""
    if x.type.bits == 32:
        return word.bitcast(x.type)
    return floats.from_words(x.type, floats.words(x)[0], word)


def power_of_two(type_: Type, exponent: Value) -> Value:
    """The exponent must be that of a normal number."""
    form = _FORMATS[type_.bits]
    return from_sign_word(type_, (exponent + form.bias) << form.shift)


def scale(x: Value, exponent: Value) -> Value:
    """Return x * 2**exponent, in two steps so that it can overflow and underflow."""
    half = exponent.sar(1)
    return x * power_of_two(x.type, half) * power_of_two(x.type, exponent - half)


def decompose(x: Value) -> tuple[Value, Value]:
    """Write a positive, finite x as mantissa * 2**exponent, within sqrt(2) times 1 either way."""
    form = format_of(x)
    is_subnormal = x < 2.0 ** (1 - form.bias)
    mantissa, exponent = decompose_normal(is_subnormal.select(x * 2.0**form.precision, x))
    return mantissa, is_subnormal.select(exponent - form.precision, exponent)


def decompose_normal(x: Value) -> tuple[Value, Value]:
    form, word = format_of(x), floats.sign_word(x)
    root_of_half = int(math.ldexp(form.bias - 2 + math.sqrt(2), form.shift))
    above = word - root_of_half
    return with_leading_word(x, word - (above & -(1 << form.shift))), above.sar(form.shift)
