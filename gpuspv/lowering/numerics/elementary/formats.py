"""The fields of f32 and f64, and the steps that the expansions share."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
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


def multiply_add(a: Value, b: Operand, c: Operand) -> Value:
    """Return a * b + c in one instruction, which may round once or twice."""
    return a.type.builder.exact(a.extended("Fma", "fma", b, c))


def unless_rare(
    is_rare: Value, usual: Sequence[Value], general: Callable[[], list[Value]]
) -> list[Value]:
    """Compute results again, by a longer way, for the operands that the short one gets wrong."""
    spirv = is_rare.type.builder
    variables = [spirv.variable(value.type) for value in usual]

    def keep(values: Sequence[Value]) -> None:
        for variable, value in zip(variables, values, strict=True):
            spirv.store(variable, value)

    keep(usual)  # So that the branch has one arm, which is the cheapest to skip.
    spirv.if_else(is_rare, lambda: keep(general()))
    return [spirv.load(variable) for variable in variables]


def is_beyond(x: Value, limit: float) -> Value:
    """Tell whether |x| exceeds a limit, or is NaN."""
    return ~(floats.absolute(x) <= limit)


def is_positive_normal(x: Value) -> Value:
    form = format_of(x)
    return floats.sign_word(x) - (1 << form.shift) < 2 * form.bias << form.shift


def polynomial(x: Value, table: Table) -> Value:
    *lower, highest = table[x.type.bits]
    total = x.type.constant(highest)
    for coefficient in reversed(lower):
        total = multiply_add(total, x, coefficient)
    return total


def clamp(x: Value, lowest: Operand, highest: Operand) -> Value:
    """Limit a number. What becomes of NaN is left open."""
    return x.extended("FClamp", "fclamp", lowest, highest)


def nearest_whole(x: Value, factor: float = 1) -> Value:
    """Round x * factor. Near a tie, either neighbour may come out."""
    return floats.floor(multiply_add(x, factor, 0.5))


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
