"""Exponentials and the hyperbolic functions."""

from __future__ import annotations

import math

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary import coefficients
from gpuspv.lowering.numerics.elementary.formats import format_of, power_of_two, scale
from gpuspv.lowering.numerics.elementary.pairs import Pair
from gpuspv.lowering.numerics.elementary.steps import (
    clamp,
    keep_nan,
    multiply_add,
    nearest_whole,
    odd_function,
    polynomial,
    to_integer,
)
from gpuspv.spirv.subroutines import subroutine
from gpuspv.spirv.values import Value

_LN_2 = math.log(2)


class _Exponential:
    """exp(x + correction), as 2**exponent * (1 + head + tail)."""

    def __init__(self, x: Value, correction: Value | None = None) -> None:
        """Where x may be large enough to overflow or underflow, pass it through `_saturated`."""
        steps = nearest_whole(x if correction is None else x + correction, 1 / _LN_2)
        ln_2_high, ln_2_low = coefficients.LN_2[x.type.bits]
        rest = (
            steps * -ln_2_low if correction is None else multiply_add(steps, -ln_2_low, correction)
        )
        self.exponent = to_integer(steps)
        self.head = multiply_add(steps, -ln_2_high, x)
        reduced = self.head + rest
        self.tail = multiply_add(reduced * reduced, polynomial(reduced, coefficients.EXP), rest)

    def value(self, halvings: int = 0) -> Value:
        leading = 1 + self.head
        return scale(leading + (1 - leading + self.head + self.tail), self.exponent - halvings)

    def minus_one(self) -> Value:
        """Only for results from -1 to just past overflow: half of 2**exponent must be normal."""
        half = power_of_two(self.head.type, self.exponent - 1)
        return (half - 0.5 + half * self.head + half * self.tail) * 2


def _saturated(x: Value) -> Value:
    form = format_of(x)
    limit = (form.bias + form.precision + 4) * _LN_2
    return clamp(x, -limit, limit)


def exp_of_pair(x: Pair) -> Value:
    # Where the result saturates, the low part may be large too.
    return _Exponential(_saturated(x.high), clamp(x.low, -1, 1)).value()


@subroutine
def exp(x: Value) -> Value:
    return keep_nan(x, _Exponential(_saturated(x)).value())


@subroutine
def exp2(x: Value) -> Value:
    form = format_of(x)
    saturated = form.bias + form.precision + 4
    limited = clamp(x, -saturated, saturated)
    whole = nearest_whole(limited)
    mantissa = _Exponential((limited - whole) * _LN_2).value()
    return keep_nan(x, scale(mantissa, to_integer(whole)))


@subroutine
def expm1(x: Value) -> Value:
    form = format_of(x)
    limited = clamp(x, -(form.precision + 4) * _LN_2, (form.bias + 1.25) * _LN_2)
    is_tiny = floats.absolute(x) < 2.0**-form.precision
    return (is_tiny | floats.is_nan(x)).select(x, _Exponential(limited).minus_one())


@subroutine
def sinh(x: Value) -> Value:
    size = floats.absolute(x)
    exponential = _Exponential(_saturated(size))
    growth = exponential.minus_one()
    moderate = (growth + growth / (growth + 1)) * 0.5
    is_one_sided = size > format_of(x).precision
    return odd_function(x, is_one_sided.select(exponential.value(halvings=1), moderate))


@subroutine
def cosh(x: Value) -> Value:
    half = _Exponential(_saturated(floats.absolute(x))).value(halvings=1)
    return keep_nan(x, half + 0.25 / half)


@subroutine
def tanh(x: Value) -> Value:
    growth = _Exponential(clamp(floats.absolute(x), 0, format_of(x).precision) * 2).minus_one()
    # The second form reaches exactly one, however the driver rounds a quotient.
    size = (growth < 2).select(growth, -2) / (growth + 2)
    return odd_function(x, (growth < 2).select(size, size + 1))
