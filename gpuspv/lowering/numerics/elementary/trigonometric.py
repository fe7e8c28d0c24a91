"""Sine, cosine and tangent of any angle, and their inverses."""

from __future__ import annotations

import math

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary import coefficients
from gpuspv.lowering.numerics.elementary.angles import reduce_angle
from gpuspv.lowering.numerics.elementary.formats import with_leading_word
from gpuspv.lowering.numerics.elementary.steps import keep_nan, multiply_add, polynomial
from gpuspv.spirv.subroutines import subroutine
from gpuspv.spirv.values import Value


@subroutine
def sincos(x: Value) -> tuple[Value, Value]:
    right_angles, angle = reduce_angle(x)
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
