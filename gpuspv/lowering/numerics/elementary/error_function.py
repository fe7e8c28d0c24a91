"""The error function and its complement."""

from __future__ import annotations

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary import coefficients
from gpuspv.lowering.numerics.elementary.exponential import exp, exp_of_pair
from gpuspv.lowering.numerics.elementary.pairs import Pair
from gpuspv.lowering.numerics.elementary.steps import clamp, keep_nan, polynomial
from gpuspv.spirv.subroutines import subroutine
from gpuspv.spirv.values import Value

_UNDERFLOWS = 28
"""Where erfc is zero even in f64."""


def _near_zero(x: Value) -> Value:
    """Return erf(x), for |x| up to 1."""
    excess = polynomial(x * x, coefficients.ERF)
    # For the smallest x the second term is subnormal, and a device may drop it.
    return (floats.absolute(x) < 2.0**-100).select(x * (1 + excess), x + x * excess)


def _scaled_erfc(size: Value) -> Value:
    """Return erfc(size) * exp(size * size)."""
    return (1 + polynomial((size - 3) / (size + 3), coefficients.ERFC)) / (1 + (size + size))


@subroutine
def erf(x: Value) -> Value:
    size = clamp(floats.absolute(x), 0, _UNDERFLOWS)
    # The complement is small beside the result, so the driver's exponential is good enough.
    exponent = -(size * size)
    decay = exponent.extended("Exp", "exp") if x.type.bits == 32 else exp(exponent)
    result = (size < 1).select(_near_zero(size), 1 - decay * _scaled_erfc(size))
    return keep_nan(x, floats.copy_sign(result, x))


@subroutine
def erfc(x: Value) -> Value:
    size = clamp(floats.absolute(x), 0, _UNDERFLOWS)
    tail = exp_of_pair(Pair.product(-size, size)) * _scaled_erfc(size)
    return keep_nan(x, (size < 0.5).select(1 - _near_zero(x), (x < 0).select(2 - tail, tail)))
