"""The short way to an f32 power, for a positive base and a result that is far from the limits.

The power is the exponential of exponent * log(base). Both are taken to a base just above e, the one
in which the logarithm of two is `_LOG_2`. That number is so short that its multiples are exact, and
the polynomials make up for the odd base at no cost. Logarithms are kept divided by four, which is
how the quotient in `_quarter_log` comes out.
"""

from __future__ import annotations

import math

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary import coefficients
from gpuspv.lowering.numerics.elementary.formats import decompose_normal
from gpuspv.lowering.numerics.elementary.fused_multiply_add import is_fused
from gpuspv.lowering.numerics.elementary.pairs import Pair
from gpuspv.lowering.numerics.elementary.steps import (
    is_beyond,
    multiply_add,
    nearest_whole,
    polynomial,
    to_float,
    to_integer,
    unless_rare,
)
from gpuspv.spirv.values import Value

_LOG_2 = coefficients.LN_2[32][0]
_LOG_E = _LOG_2 / math.log(2)
_LARGEST_SCALE = 125
"""The base and the result must be within this power of two of one."""
_LARGEST_LOW_PART = 0.0069
"""The error grows with the low part of the result's logarithm. Exponents up to 8 stay below."""
_COARSENING = 96
"""Adding and subtracting this rounds the logarithm of any normal number to units of 2**-17."""


def ordinary_power(base: Value, exponent: Value) -> tuple[Value, Value]:
    """Return whether the operands are beyond this method, and else their power within 1 ULP."""
    fuses = is_fused(base, exponent)
    mantissa, twos = decompose_normal(base)
    base_scale = to_float(twos, base.type)  # Beyond the limit for all but positive, normal bases.
    logarithm = _quarter_log(mantissa, base_scale, fuses)
    high = multiply_add(exponent, logarithm.high, _COARSENING) - _COARSENING
    low = multiply_add(exponent, logarithm.low, _difference(fuses, exponent, logarithm.high, -high))
    scale = nearest_whole(high, 4 / _LOG_2)
    size = _exp_of_quarter(Pair(multiply_add(scale, -_LOG_2 / 4, high), low))
    power = (floats.sign_word(size) + (to_integer(scale) << 23)).bitcast(base.type)
    larger_scale = floats.absolute(base_scale).extended("FMax", None, floats.absolute(scale))
    return is_beyond(low, _LARGEST_LOW_PART) | is_beyond(larger_scale, _LARGEST_SCALE), power


def _difference(fuses: Value, a: Value, b: Value, c: Value) -> Value:
    """Return a * b + c with one rounding, where c nearly cancels the product."""

    def in_halves() -> list[Value]:
        product = Pair.product(a, b)
        return [product.high + c + product.low]

    return unless_rare(~fuses, [multiply_add(a, b, c)], in_halves)[0]


def _quarter_log(mantissa: Value, scale: Value, fuses: Value) -> Pair:
    """The low part holds the series in 1/2 - 1 / (mantissa + 1), and the high part is exact."""
    reciprocal = 1 / (mantissa + 1)
    # With these bits cleared, a multiple of `_LOG_2` can be added without rounding.
    short = (floats.sign_word(reciprocal) & -(1 << 6)).bitcast(mantissa.type)
    head, tail = 0.5 - short, _difference(fuses, mantissa, short, short - 1) * reciprocal
    ratio = head + tail
    square = ratio * ratio
    excess = multiply_add(square, polynomial(square, coefficients.POWER_LOG), _LOG_E - 1)
    return Pair(multiply_add(scale, _LOG_2 / 4, head), multiply_add(ratio, excess, tail))


def _exp_of_quarter(x: Pair) -> Value:
    """The high part must be coarse enough to add to one without rounding."""
    whole = x.rounded()
    excess = multiply_add(whole, polynomial(whole, coefficients.POWER_EXP), 1 / _LOG_E - 1)
    return multiply_add(multiply_add(whole, excess, x.low), 4, multiply_add(x.high, 4, 1))
