"""The operands on which arithmetic and conversions go wrong."""

import math
from functools import cache


def _distinct(values):
    return tuple({repr(value): value for value in values}.values())


@cache
def edge_values(t):
    if t.is_float:
        epsilon = 2.0 ** (1 - t.precision)
        tiny = t.smallest_normal
        both_signs = [0.0, 1.0, 2.5, 7.0, t.largest, tiny * epsilon, math.inf]
        positive = [0.1, 1 / 3, 0.5, 4.0, 1 + epsilon, epsilon / 2, 1e4, tiny, tiny * (1 - epsilon)]
        values = [*both_signs, *(-value for value in both_signs), *positive, math.nan]
        return _distinct(map(t.round, values))
    top, half = 1 << (t.bits - 1), 1 << (t.bits // 2)
    small = [0, 1, 2, 3, 7, -1, -2, -3, -7, t.bits - 1, t.bits // 2]
    large = [top, top + 1, top - 1, half, half - 1, 0x5555_5555_5555_5555, 0xC3A5_1F07_8B2D_E9C1]
    return _distinct(map(t.wrap, small + large))


def _with_neighbours(t, values):
    """Return the nearest value of type `t` to each, its two neighbours and their negatives."""
    if not t.is_float:
        return [t.wrap(sign * (int(v) + d)) for v in values for d in (-1, 0, 1) for sign in (1, -1)]
    patterns = [t.to_bits(t.round(value)) + step for value in values for step in (-1, 0, 1)]
    return [sign * t.from_bits(bits) for bits in patterns if bits >= 0 for sign in (1, -1)]


def _ties(t, exponent):
    """Return numbers above `2**exponent` that lie half-way between two floats."""
    return [((1 << t.precision) + odd) * 2 ** (exponent - t.precision) for odd in (1, 3)]


@cache
def conversion_values(source, result):
    """Return the edge values, and those at which the result's rounding or range changes."""
    if not result.is_float:
        points = [1, 2 ** (result.bits - 1), 2**result.bits, 2**24, 2**31, 2**32, 2**53]
    elif not source.is_float:
        exponents = range(result.precision, source.bits)
        chosen = [*exponents[:2], *exponents[-2:]]
        points = [65504, 65520, *(tie for e in chosen for tie in _ties(result, e))]
    elif result.bits < source.bits:
        tiny = result.smallest_normal
        half_step = tiny * 2.0**-result.precision
        overflow = 2.0**result.max_exponent * (2 - 2.0**-result.precision)
        points = [*_ties(result, 0), *_ties(result, 9), result.largest, overflow]
        points += [tiny, tiny - half_step, half_step, 2 * half_step, 3 * half_step, 5 * half_step]
    else:
        points = []
    return _distinct([*edge_values(source), *_with_neighbours(source, points)])
