"""Logarithms and the inverse hyperbolic functions."""

from __future__ import annotations

import math

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary import coefficients
from gpuspv.lowering.numerics.elementary.formats import (
    decompose,
    decompose_normal,
    format_of,
    is_positive_normal,
)
from gpuspv.lowering.numerics.elementary.pairs import Pair, halves
from gpuspv.lowering.numerics.elementary.steps import (
    Table,
    keep_nan,
    multiply_add,
    odd_function,
    polynomial,
    to_float,
    unless_rare,
)
from gpuspv.spirv.subroutines import subroutine
from gpuspv.spirv.values import Value


def _log(mantissa: Value, exponent: Value, correction: Value | None = None) -> Value:
    """Return the logarithm of a number that has been decomposed, plus a correction."""
    steps, excess = to_float(exponent, mantissa.type), mantissa - 1
    ln_2_high, ln_2_low = coefficients.LN_2[mantissa.type.bits]
    ratio = excess / (excess + 2)
    square = ratio * ratio
    series = multiply_add(square, polynomial(square, coefficients.LOG), 2 / 3)
    # 2 * ratio is excess - ratio * excess, which keeps the quotient's error out of the main term.
    rest = multiply_add(ratio, multiply_add(square, series, -excess), steps * ln_2_low)
    if correction is not None:
        rest += correction
    return multiply_add(steps, ln_2_high, excess + rest)


def log_as_pair(x: Value) -> Pair:
    """Return log(x) with bits to spare for any power, for a positive, finite x."""
    high, low = _precise_log(x)
    return Pair(high, low)


@subroutine
def _precise_log(x: Value) -> tuple[Value, Value]:
    mantissa, exponent = decompose(x)
    steps, excess = to_float(exponent, x.type), mantissa - 1
    multiple = Pair(*(steps * part for part in coefficients.LN_2[x.type.bits]))
    two = x.type.constant(2)
    ratio = Pair.sum(two, excess).divide_into(excess)
    square = ratio * ratio
    higher_terms = square.high * polynomial(square.high, coefficients.LOG)
    series = square * (Pair.constant(x.type, coefficients.TWO_THIRDS) + higher_terms)
    total = multiple + ratio * (series + two)
    return floats.exact_sum(total.high, total.low)


def _at_edges(x: Value, logarithm: Value) -> Value:
    defined = floats.is_finite(x).select(logarithm, x)
    return keep_nan(x, (x < 0).select(math.nan, x.eq(0).select(-math.inf, defined)))


def _in_base(x: Value, log_of_e: Table) -> Value:
    """Precise enough that a power of the base gives a whole number."""
    logarithm, (head, tail) = _log_with_short_head(x), log_of_e[x.type.bits]
    rest = multiply_add(logarithm.low, head + tail, logarithm.high * tail)
    return _at_edges(x, multiply_add(logarithm.high, head, rest))


def _log_with_short_head(x: Value) -> Pair:
    """Return log(x) with eight bits to spare, for a positive, finite x.

    Each head here has half a float's bits, so that the product of two is exact.
    """
    mantissa, exponent = decompose(x)
    steps, excess = to_float(exponent, x.type), mantissa - 1
    ln_2_high, ln_2_low = coefficients.LN_2[x.type.bits]
    # The ratio is excess / (2 + excess). Its tail comes from the exact remainder.
    reciprocal, (excess_head, excess_tail) = 1 / (mantissa + 1), halves(excess)
    head = halves(excess * reciprocal)[0]
    remainder = multiply_add(head, -excess_head, multiply_add(head, -2, excess))
    tail = multiply_add(head, -excess_tail, remainder) * reciprocal
    ratio = head + tail
    # The mantissa's logarithm is ratio * (2 + series), and the series starts with 2/3 ratio**2.
    square, head_square = ratio * ratio, head * head
    series_head = halves(head_square * (2 / 3))[0]
    left_out = multiply_add(head + ratio, tail, multiply_add(series_head, -1.5, head_square))
    higher_terms = square * square * polynomial(square, coefficients.LOG)
    series_tail = multiply_add(left_out, 2 / 3, higher_terms)
    rest = multiply_add(ratio, series_tail, multiply_add(tail, series_head + 2, steps * ln_2_low))

    def leading_terms(start: Value) -> Value:
        return multiply_add(head, series_head, multiply_add(head, 2, start))

    high = halves(leading_terms(steps * ln_2_high))[0]
    return Pair(high, leading_terms(multiply_add(steps, ln_2_high, -high)) + rest)


@subroutine
def log(x: Value) -> Value:
    usual, is_rare = [_log(*decompose_normal(x))], ~is_positive_normal(x)
    return unless_rare(is_rare, usual, lambda: [_at_edges(x, _log(*decompose(x)))])[0]


@subroutine
def log2(x: Value) -> Value:
    return _in_base(x, coefficients.LOG2_E)


@subroutine
def log10(x: Value) -> Value:
    return _in_base(x, coefficients.LOG10_E)


@subroutine
def log1p(x: Value) -> Value:
    total = Pair.sum(x, x.type.constant(1))
    logarithm = _at_edges(total.high, _log(*decompose(total.high), total.low / total.high))
    is_tiny = floats.absolute(x) < 2.0 ** -format_of(x).precision
    return (is_tiny | floats.is_nan(x)).select(x, logarithm)


def _inverse_hyperbolic(size: Value, growth: Value) -> Value:
    """Return log(1 + growth), or log(2 * size) where that is the same and growth may overflow."""
    is_large = size > 2.0 ** format_of(size).precision
    logarithm = log1p(is_large.select(size, growth))
    return is_large.select(logarithm + math.log(2), logarithm)


@subroutine
def asinh(x: Value) -> Value:
    size, square = floats.absolute(x), x * x
    growth = size + square / (1 + floats.square_root(1 + square))
    return odd_function(x, _inverse_hyperbolic(size, growth))


@subroutine
def acosh(x: Value) -> Value:
    excess = x - 1
    growth = excess + floats.square_root(excess * excess + (excess + excess))
    return keep_nan(x, (x < 1).select(math.nan, _inverse_hyperbolic(x, growth)))


@subroutine
def atanh(x: Value) -> Value:
    size = floats.absolute(x)
    inside = log1p((size + size) / (1 - size)) * 0.5
    return odd_function(x, (size > 1).select(math.nan, size.eq(1).select(math.inf, inside)))
