"""a * b + c with one rounding, from operations that each round."""

from __future__ import annotations

from gpuspv.lowering.core.device_type import on_cpu
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary.formats import decompose, format_of, power_of_two, scale
from gpuspv.lowering.numerics.elementary.pairs import Pair
from gpuspv.lowering.numerics.elementary.steps import multiply_add
from gpuspv.lowering.numerics.integers import signed_maximum, signed_minimum
from gpuspv.lowering.quirks import hidden_fma_test
from gpuspv.spirv.subroutines import subroutine
from gpuspv.spirv.values import Value


def is_fused(*operands: Value) -> Value:
    """Tell whether Vulkan's instruction rounds once, which a driver is free to decide.

    Under NoContraction it must decide the same way every time, so one product of constants tells.
    """
    type_, precision = operands[0].type, format_of(operands[0]).precision
    factor = type_.constant(1 + 2.0 ** (3 - precision))
    if hidden_fma_test.QUIRK.applies(type_.builder):
        factor = hidden_fma_test.varied(factor, operands, on_cpu(type_.builder))
    return multiply_add(factor, factor, -(factor * factor)).ne(0)


@subroutine
def fma(a: Value, b: Value, c: Value) -> Value:
    arms = (lambda: [multiply_add(a, b, c)]), (lambda: [_expansion(a, b, c)])
    return a.type.builder.if_else(is_fused(a, b, c), *arms)[0]


def _expansion(a: Value, b: Value, c: Value) -> Value:
    form = format_of(a)
    limit = 2.0 ** (form.bias // 2 - form.precision)

    def is_moderate(x: Value) -> Value:
        lowest, highest = (floats.sign_word(x.type.constant(end)) for end in (1 / limit, limit))
        return (floats.sign_word(x) & floats.MAGNITUDE) - lowest < highest - lowest

    is_plain = is_moderate(a) & is_moderate(b) & (is_moderate(c) | c.eq(0) & floats.is_finite(c))
    arms = (lambda: [_rounded_once(a, b, c)]), (lambda: [_of_any_size(a, b, c)])
    return a.type.builder.if_else(is_plain, *arms)[0]


def _rounded_once(a: Value, b: Value, c: Value) -> Value:
    """Boldo and Melquiond's method, for operands with which no step overflows or underflows."""
    product = Pair.product(a, b)
    total = Pair.sum(c, product.high)
    return total.high + floats.sum_to_odd(total.low, product.low)


def _of_any_size(a: Value, b: Value, c: Value) -> Value:
    """Work on the mantissas, and scale the result."""
    form = format_of(a)
    (x, x_exponent), (y, y_exponent), (z, z_exponent) = map(_signed_parts, (a, b, c))
    # Of two terms that are further apart than this, only the sign of the smaller one matters.
    above, below = form.precision + 4, 2 * form.precision + 4
    exponent = signed_maximum(x_exponent + y_exponent, z_exponent - above)
    addend = z * power_of_two(a.type, signed_maximum(z_exponent - exponent, -below))
    mantissa = _rounded_once(x, y, addend)
    saturated = 2 * form.bias - 2
    result = scale(mantissa, signed_minimum(signed_maximum(exponent, -saturated), saturated))
    is_finite = floats.is_finite(a) & floats.is_finite(b)
    return _at_edges(a, b, c, (is_finite & a.ne(0) & b.ne(0)).select(result, a * b + c))


def _signed_parts(x: Value) -> tuple[Value, Value]:
    mantissa, exponent = decompose(floats.absolute(x))
    return floats.copy_sign(mantissa, x), exponent


def _at_edges(a: Value, b: Value, c: Value, total: Value) -> Value:
    """An overflow does not cancel an infinite addend, and an underflow keeps its sign."""
    is_addend = floats.is_finite(a) & floats.is_finite(b) & ~floats.is_finite(c)
    is_product = a.ne(0) & b.ne(0) & c.eq(0) & ~floats.is_nan(c)
    return is_addend.select(c, is_product.select(a * b, total))


@subroutine
def fma_f16(a: Value, b: Value, c: Value) -> Value:
    """Take widened operands, and give an f32 that is yet to be rounded. Their product is exact."""
    return floats.sum_to_odd(a * b, c)


@subroutine
def fma_bf16(a: Value, b: Value, c: Value) -> Value:
    """Do the same for factors whose product may leave the range of f32."""
    # Halving keeps the product finite wherever the sum is.
    is_large = (floats.absolute(a) >= 1) & (floats.absolute(c) >= 1)
    shrink = is_large.select(0.5, 1, a.type)
    total = floats.sum_to_odd(a * shrink * b, c * shrink) * is_large.select(2, 1, a.type)
    return _at_edges(a, b, c, total)
