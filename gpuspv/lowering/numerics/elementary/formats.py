"""The fields of f32 and f64, and the steps that the expansions share."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gpuspv.lowering.numerics import floats
from gpuspv.spirv.values import Operand, Type, Value

Table = Mapping[int, Sequence[float]]
"""Numbers for each width of float."""


class Format(NamedTuple):
    precision: int
    bias: int
    shift: int
    """Where the exponent starts in the word that has the sign."""


_FORMATS = {32: Format(24, 127, 23), 64: Format(53, 1023, 20)}


def format_of(x: Value) -> Format:
    return _FORMATS[x.type.bits]


def polynomial(x: Value, table: Table) -> Value:
    *lower, highest = table[x.type.bits]
    total = x.type.constant(highest)
    for coefficient in reversed(lower):
        total = total * x + coefficient
    return total


def clamp(x: Value, lowest: Operand, highest: Operand) -> Value:
    """Limit a number. What becomes of NaN is left open."""
    return x.extended("FClamp", "fclamp", lowest, highest)


def nearest_whole(x: Value) -> Value:
    """Near a tie, either neighbour may come out."""
    return floats.floor(x + 0.5)


def to_integer(x: Value) -> Value:
    return x.convert("ConvertFToS", x.type.builder.u32)


def to_float(number: Value, type_: Type) -> Value:
    return number.convert("ConvertSToF", type_)


def keep_nan(x: Value, result: Value) -> Value:
    return floats.is_nan(x).select(x, result)


def odd_function(x: Value, size: Value) -> Value:
    """Finish a function that is odd, and whose slope at zero is one, from its value at |x|."""
    is_tiny = floats.absolute(x) < 2.0 ** -format_of(x).precision
    return (is_tiny | floats.is_nan(x)).select(x, floats.copy_sign(size, x))


def from_sign_word(type_: Type, word: Value) -> Value:
    """Return the float that starts with this word, and has zeros in any other."""
    if type_.bits == 32:
        return word.bitcast(type_)
    return floats.from_words(type_, word.type.constant(0), word)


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
    normal = is_subnormal.select(x * 2.0**form.precision, x)
    word = floats.sign_word(normal)
    root_of_half = int(math.ldexp(form.bias - 2 + math.sqrt(2), form.shift))
    exponent = (word - root_of_half).sar(form.shift)
    word -= exponent << form.shift
    if x.type.bits == 32:
        mantissa = word.bitcast(x.type)
    else:
        mantissa = floats.from_words(x.type, floats.words(normal)[0], word)
    return mantissa, is_subnormal.select(exponent - form.precision, exponent)
