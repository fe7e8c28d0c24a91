"""Powers and the cube root."""

from __future__ import annotations

import math
from collections.abc import Callable

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary.exponential import exp_of_pair
from gpuspv.lowering.numerics.elementary.formats import (
    clamp,
    decompose,
    format_of,
    from_sign_word,
    keep_nan,
    power_of_two,
    to_float,
)
from gpuspv.lowering.numerics.elementary.logarithm import log_as_pair
from gpuspv.lowering.numerics.elementary.pairs import Pair
from gpuspv.spirv.subroutines import subroutine
from gpuspv.spirv.values import Value

_NEWTON_STEPS = {32: 3, 64: 4}


def _finish(base: Value, exponent: Value, is_odd: Value, size: Value) -> Value:
    """Complete a power from `size`, which is |base| ** exponent for a finite base but zero."""
    is_zero = base.eq(0)
    extreme = (is_zero ^ (exponent > 0)).select(math.inf, 0, base.type)
    size = (is_zero | ~floats.is_finite(base)).select(extreme, size)
    signed = is_odd.select(floats.copy_sign(size, base), size)
    return exponent.eq(0).select(1, keep_nan(base, signed))


def _real_power(base: Value, exponent: Value, size_of: Callable[[Value, Value], Value]) -> Value:
    # So large an exponent saturates with every base but one, and is even, as C takes infinity.
    saturated = 2.0 ** (format_of(base).precision + 12)
    limited = clamp(exponent, -saturated, saturated)
    is_whole = floats.is_whole(limited)
    is_odd = is_whole & ~floats.is_whole(limited * 0.5)
    result = _finish(base, limited, is_odd, size_of(floats.absolute(base), limited))
    is_complex = (base < 0) & floats.is_finite(base) & ~is_whole
    is_one = base.eq(1) & ~floats.is_nan(base)
    return is_one.select(1, keep_nan(exponent, is_complex.select(math.nan, result)))


@subroutine
def powf(base: Value, exponent: Value) -> Value:
    def size_of(size: Value, exponent: Value) -> Value:
        return exp_of_pair(log_as_pair(size) * Pair(exponent, exponent.type.constant(0)))

    return _real_power(base, exponent, size_of)


@subroutine
def approximate_powf(base: Value, exponent: Value) -> Value:
    """Vulkan's instruction, which is defined only for a positive base, extended to any."""
    return _real_power(base, exponent, lambda size, power: size.extended("Pow", None, power))


@subroutine
def fpowi(base: Value, count: Value) -> Value:
    """The count has 32 or 64 bits, which may be more than one float holds."""
    low_bits = count & 0xFFF
    exponent = Pair.sum(to_float(count - low_bits, base.type), to_float(low_bits, base.type))
    size = exp_of_pair(log_as_pair(floats.absolute(base)) * exponent)
    return _finish(base, exponent.high, (count & 1).ne(0), size)


@subroutine
def cbrt(x: Value) -> Value:
    form = format_of(x)
    mantissa, exponent = decompose(floats.absolute(x))
    third = exponent.sdiv(3)
    reduced = mantissa * power_of_two(x.type, exponent - third * 3)
    # A float's bits are nearly its logarithm, so a third of them is within 6% of the root.
    root = from_sign_word(
        x.type, floats.sign_word(reduced) // 3 + (2 * form.bias << form.shift) // 3
    )
    for _ in range(_NEWTON_STEPS[x.type.bits]):
        root -= (root - reduced / (root * root)) * (1 / 3)
    result = floats.copy_sign(root * power_of_two(x.type, third), x)
    return (x.eq(0) | ~floats.is_finite(x)).select(x, result)
