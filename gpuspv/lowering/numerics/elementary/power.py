"""Powers and the cube root."""

from __future__ import annotations

import math

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary.exponential import exp_of_pair
from gpuspv.lowering.numerics.elementary.formats import (
    decompose,
    format_of,
    from_sign_word,
    power_of_two,
)
from gpuspv.lowering.numerics.elementary.logarithm import log_as_pair
from gpuspv.lowering.numerics.elementary.ordinary_power import ordinary_power
from gpuspv.lowering.numerics.elementary.pairs import Pair
from gpuspv.lowering.numerics.elementary.steps import (
    clamp,
    keep_nan,
    to_float,
    to_integer,
    unless_rare,
)
from gpuspv.spirv.subroutines import subroutine
from gpuspv.spirv.values import Value

_ALL_EVEN = 2.0**24
"""From here on, every f32 is an even number."""
_NEWTON_STEPS = {32: 3, 64: 4}


def _finish(base: Value, exponent: Value, is_odd: Value, size: Value) -> Value:
    """Complete a power from `size`, which is |base| ** exponent for a finite base but zero."""
    is_zero = base.eq(0)
    extreme = (is_zero ^ (exponent > 0)).select(math.inf, 0, base.type)
    size = (is_zero | ~floats.is_finite(base)).select(extreme, size)
    signed = is_odd.select(floats.copy_sign(size, base), size)
    return exponent.eq(0).select(1, keep_nan(base, signed))


def _any_power(base: Value, exponent: Value) -> Value:
    # So large an exponent saturates with every base but one, and is even, as C takes infinity.
    saturated = 2.0 ** (format_of(base).precision + 12)
    limited = clamp(exponent, -saturated, saturated)
    is_whole = floats.is_whole(limited)
    is_odd = is_whole & ~floats.is_whole(limited * 0.5)
    size = exp_of_pair(log_as_pair(floats.absolute(base)) * Pair(limited, base.type.constant(0)))
    result = _finish(base, limited, is_odd, size)
    is_complex = (base < 0) & floats.is_finite(base) & ~is_whole
    is_one = base.eq(1) & ~floats.is_nan(base)
    return is_one.select(1, keep_nan(exponent, is_complex.select(math.nan, result)))


@subroutine
def powf(base: Value, exponent: Value) -> Value:
    if base.type.bits == 64:
        return _any_power(base, exponent)
    is_rare, usual = ordinary_power(base, exponent)
    return unless_rare(is_rare, [usual], lambda: [_any_power(base, exponent)])[0]


def approximate_powf(base: Value, exponent: Value) -> Value:
    """The driver's quick instruction, which takes neither a negative base nor 0 ** 0, mended.

    The result may not be NaN, so a negative base comes with a whole exponent.
    """
    known = exponent.uniform_number()
    if (base.uniform_number() or 0) > 0 or (known is not None and known % 1):
        return base.extended("Pow", "native_powr", exponent)
    size = floats.absolute(base).extended("Pow", "native_powr", exponent)
    count = to_integer(floats.absolute(exponent).extended("FMin", "fmin", _ALL_EVEN))
    word = floats.sign_word(base) & count << 31 | floats.sign_word(size)
    return exponent.eq(0).select(1, word.bitcast(base.type.element))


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
