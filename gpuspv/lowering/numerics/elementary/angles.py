"""Takes whole right angles out of an angle of any size."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary import coefficients
from gpuspv.lowering.numerics.elementary.formats import format_of
from gpuspv.lowering.numerics.elementary.pairs import Pair
from gpuspv.lowering.numerics.elementary.steps import (
    is_beyond,
    multiply_add,
    nearest_whole,
    to_float,
    to_integer,
    unless_rare,
)
from gpuspv.lowering.numerics.integers import full_product
from gpuspv.spirv.values import Type, Value


def reduce_angle(x: Value) -> list[Value]:
    """Return a count of right angles, and the angle that is left: at most about pi / 4."""
    is_large = is_beyond(x, 2.0 ** (format_of(x).precision // 2))
    return unless_rare(is_large, _reduce_moderate(x), lambda: _reduce_any(x))


def _reduce_moderate(x: Value) -> tuple[Value, Value]:
    """Subtract pi / 2 in parts whose multiples are exact, as Cody and Waite do."""
    right_angles = nearest_whole(x, 2 / math.pi)
    rest = x
    for step in coefficients.HALF_PI_STEPS[x.type.bits]:  # Each is positive, so -0 stays -0.
        rest = multiply_add(right_angles, -step, rest)
    return to_integer(right_angles), rest


def _reduce_any(x: Value) -> list[Value]:
    is_finite = floats.is_finite(x)
    right_angles, angle = _reduce_large(floats.absolute(is_finite.select(x, 2.0**32)))
    angle = floats.flip_sign(is_finite.select(angle, math.nan), floats.sign_word(x))
    return [floats.is_negative(x).select(-right_angles, right_angles), angle]


def _reduce_large(size: Value) -> tuple[Value, Value]:
    """Multiply a positive angle by the bits of 2 / pi that matter, as Payne and Hanek do.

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
