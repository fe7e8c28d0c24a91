"""Sine, cosine and tangent of any angle, and their inverses."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary import coefficients
from gpuspv.lowering.numerics.elementary.formats import (
    format_of,
    is_beyond,
    keep_nan,
    multiply_add,
    nearest_whole,
    polynomial,
    to_float,
    to_integer,
    unless_rare,
    with_leading_word,
)
from gpuspv.lowering.numerics.elementary.pairs import Pair
from gpuspv.lowering.numerics.integers import full_product
from gpuspv.spirv.subroutines import subroutine
from gpuspv.spirv.values import Type, Value


def _reduce_moderate(x: Value) -> tuple[Value, Value]:
    """Return a count of right angles, and the angle that is left: at most about pi / 4."""
    right_angles = nearest_whole(x, 2 / math.pi)
    rest = x
    for step in coefficients.HALF_PI_STEPS[x.type.bits]:  # Each is positive, so -0 stays -0.
        rest = multiply_add(right_angles, -step, rest)
    return to_integer(right_angles), rest


def _reduce_large(size: Value) -> tuple[Value, Value]:
    """Do the same by Payne and Hanek's method: multiply by the bits of 2 / pi that matter.

    Earlier bits give whole turns, and later ones are too small to change the result.
    """
    form = format_of(size)
    *low_words, top = floats.words(size) if size.type.bits == 64 else [floats.sign_word(size)]
    hidden_bit = 1 << form.shift
    significand = [*low_words, top & hidden_bit - 1 | hidden_bit]
    exponent = (top >> form.shift) - (form.bias + form.precision - 1)
    # The product has two bits before its point. The table has 32.
    window = _bits_of_two_over_pi(size.type, exponent + (32 - 2), 3 * len(significand))
    *fraction, leading = _truncated_product(window, significand)
    right_angles = (leading + (1 << 29)) >> 30
    rest = _fixed_to_pair(size.type, [*fraction, leading - (right_angles << 30)])
    return right_angles, (rest * Pair.constant(size.type, coefficients.HALF_PI)).rounded()


def _bits_of_two_over_pi(type_: Type, start: Value, count: int) -> list[Value]:
    """Return `count` words of the table from bit `start` on, the least significant first."""
    spirv, u32 = type_.builder, start.type
    words = [u32.constant(word) for word in coefficients.TWO_OVER_PI[type_.bits]]
    array = spirv.array(u32, len(words))
    table = spirv.variable(array)
    spirv.store(table, spirv.constant_composite(array, words))
    first, offset = start >> 5, start & 31
    loaded = [spirv.load(spirv.element_pointer(table, u32, first + i)) for i in range(count + 1)]
    back = 31 - offset  # One more shift follows, since none may be by 32.
    return [loaded[i] << offset | loaded[i + 1] >> back >> 1 for i in reversed(range(count))]


def _truncated_product(a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
    """Multiply numbers of several words, least significant first, keeping as many as `a` has."""
    u32 = a[0].type
    total = [u32.constant(0)] * len(a)
    for place, factor in enumerate(b):
        carry = u32.constant(0)
        for position in range(place, len(a)):
            word, high = full_product(a[position - place], factor)
            for addend in (carry, total[position]):
                if addend.known is None:
                    word += addend
                    high += (word < addend).select(1, 0, u32)
            total[position], carry = word, high
    return total


def _fixed_to_pair(type_: Type, words: Sequence[Value]) -> Pair:
    """Convert a signed number with two bits before its point, in pieces that are each exact."""
    *lower, leading = words
    if type_.bits == 64:
        pieces = [leading, *reversed(lower)]
    else:
        pieces = [leading.sar(16), leading & 0xFFFF]
        pieces += [half for word in reversed(lower) for half in (word >> 16, word & 0xFFFF)]
    piece_bits = type_.bits // 2
    total = Pair(to_float(pieces[0], type_) * 2.0 ** (2 - piece_bits), type_.constant(0))
    for place, piece in enumerate(pieces[1:], 2):
        total += piece.convert("ConvertUToF", type_) * 2.0 ** (2 - place * piece_bits)
    return total


def _reduce_any(x: Value) -> list[Value]:
    is_finite = floats.is_finite(x)
    right_angles, angle = _reduce_large(floats.absolute(is_finite.select(x, 2.0**32)))
    angle = floats.flip_sign(is_finite.select(angle, math.nan), floats.sign_word(x))
    return [floats.is_negative(x).select(-right_angles, right_angles), angle]


@subroutine
def sincos(x: Value) -> tuple[Value, Value]:
    is_large = is_beyond(x, 2.0 ** (format_of(x).precision // 2))
    right_angles, angle = unless_rare(is_large, _reduce_moderate(x), lambda: _reduce_any(x))
    square = angle * angle
    series = polynomial(square, coefficients.SIN), polynomial(square, coefficients.COS)

    def sine_after(turns: Value) -> Value:
        """Each quarter turn leads on, from the sine to the cosine, -sine and -cosine."""
        top = turns << 30
        is_cosine = top.bitcast(x.type.builder.floating(32)).ne(0)  # It reads as 2 or 0, signed.
        # The top bit gives the sign. The next is set only for a cosine, whose 1 allows for it.
        one = floats.sign_word(x.type.constant(1)) ^ 1 << 30
        word = is_cosine.select(one, floats.sign_word(angle)) ^ top
        first_term = with_leading_word(is_cosine.select(1, angle), word)
        # Adding zero makes the factor of a zero angle +0, which keeps that angle's sign.
        factor = multiply_add(square, is_cosine.select(series[1], series[0]), 0)
        return multiply_add(first_term, factor, first_term)

    return sine_after(right_angles), sine_after(right_angles + 1)


def sin(x: Value) -> Value:
    return sincos(x)[0]


def cos(x: Value) -> Value:
    return sincos(x)[1]


def tan(x: Value) -> Value:
    sine, cosine = sincos(x)
    return sine / cosine


@subroutine
def atan2(y: Value, x: Value) -> Value:
    height, width = floats.absolute(y), floats.absolute(x)
    is_steep = height > width
    short, long = is_steep.select(width, height), is_steep.select(height, width)
    # Vulkan's division may go wrong when the divisor is near overflow.
    shrink = (long > 2.0**100).select(0.25, 1, x.type)
    slope = (short * shrink) / (long * shrink)
    slope = floats.is_finite(short).select(long.eq(0).select(0, slope), 1)
    square = slope * slope
    angle = slope + slope * (square * polynomial(square, coefficients.ATAN))

    is_left = floats.is_negative(x)
    right_angles = is_steep.select(1, is_left.select(2, 0, x.type))
    high, low = coefficients.HALF_PI[x.type.bits]
    turned = right_angles * low + (is_steep ^ is_left).select(-angle, angle) + right_angles * high
    return keep_nan(x, keep_nan(y, floats.copy_sign(turned, y)))


def atan(x: Value) -> Value:
    return atan2(x, x.type.constant(1))


def _other_side(x: Value) -> Value:
    """Return sqrt(1 - x * x), or NaN."""
    return (floats.absolute(x) > 1).select(math.nan, floats.square_root((1 - x) * (1 + x)))


def asin(x: Value) -> Value:
    return atan2(x, _other_side(x))


def acos(x: Value) -> Value:
    return atan2(_other_side(x), x)
