"""Operands for float functions: the edge values, and many more where functions are hard."""

import math
from functools import cache
from itertools import product

import numpy as np

from tests.conformance.edges import edge_values

COUNT = 8192

# The f32 and the f64 that lie nearest to a multiple of pi / 2.
NEAREST_RIGHT_ANGLES = [16367173 * 2.0**72, 6381956970095103 * 2.0**797]


def _cast(t, values):
    with np.errstate(all="ignore"):
        return np.asarray(values, float).astype(t.dtype)


def _any_bits(t, rng, count):
    return rng.integers(0, 1 << t.bits, count, f"uint{t.bits}").view(t.dtype)


def _around(t, points):
    """Return the nearest float to each point and two on either side, with both signs."""
    bits = _cast(t, points).view(f"int{t.bits}")
    near = np.add.outer(bits, np.arange(-2, 3, dtype=bits.dtype)).ravel().view(t.dtype)
    return np.concatenate([near, -near])


def _filled(t, rng, parts):
    """Join the parts, and fill what is left with floats of any size."""
    values = np.concatenate([p if p.dtype == t.dtype else _cast(t, p) for p in parts])
    return np.concatenate([values, _any_bits(t, rng, COUNT - len(values))])


def _signed_powers(rng, lowest, highest, count):
    return rng.choice([-1, 1], count) * 2.0 ** rng.uniform(lowest, highest, count)


@cache
def singles(t):
    """Return every value of a 16-bit type, and a choice of the others."""
    if t.bits == 16:
        return np.arange(1 << 16, dtype=np.uint16).view(t.dtype)
    rng = np.random.default_rng(1)
    overflow, underflow = math.log(t.largest), -math.log(t.smallest_normal)
    whole = [2.0 ** (t.precision - drop) for drop in (0, 1, 2)]
    points = [0.5, 1, 1.5, 2, 2.5, math.sqrt(2), math.sqrt(0.5), *whole, 2 ** (t.precision // 2)]
    points += [overflow, overflow + math.log(2), underflow, t.max_exponent + 1, t.precision]
    right_angles = np.rint(2.0 ** np.linspace(0, t.precision // 2 + 3, 60)) * math.pi / 2
    parts = [
        np.array(edge_values(t)),
        _around(t, [*points, *right_angles, 161 * math.pi / 2, *NEAREST_RIGHT_ANGLES]),
        rng.uniform(-1, 1, 1200),
        rng.uniform(-6, 6, 1200),
        rng.uniform(-30, 30, 600),
        rng.uniform(-1.5 * overflow, 1.5 * overflow, 600),
        _signed_powers(rng, -t.precision - 4, t.precision + 4, 1200),
        rng.choice([-1, 1], 800) + _signed_powers(rng, -t.precision, 0, 800),
    ]
    return _filled(t, rng, parts)


@cache
def pairs(t):
    """Return bases and exponents, many with a power in range. They serve as points too."""
    rng = np.random.default_rng(2)
    edges = [*edge_values(t), -0.5, 2, -2, 3, -3, t.round(2**t.precision - 1), 2**t.precision]
    near_one = 1 + _signed_powers(rng, 2 - t.precision, -1, 1500)
    bases = np.concatenate([near_one, 2.0 ** rng.uniform(-t.max_exponent, t.max_exponent, 1000)])
    powers = rng.uniform(-1.05, 1.05, len(bases)) * math.log(t.largest) / np.log(bases)
    parts = [
        np.array(list(product(edges, edges))).T,
        (bases, powers),
        (rng.uniform(-4, 4, 1000), rng.integers(-40, 40, 1000)),
        rng.uniform(-5, 5, (2, 2000)),
    ]
    return tuple(_filled(t, rng, column) for column in zip(*parts, strict=True))


@cache
def triples(t):
    """Return factors and addends, many of which cancel or barely break a tie."""
    rng = np.random.default_rng(3)
    count = COUNT // 8
    edges = [*edge_values(t)[:14], math.nan]
    a, b = _cast(t, rng.uniform(-4, 4, (2, count))).astype(float)
    scales = 2.0 ** rng.integers(-t.max_exponent // 2, t.max_exponent // 2, count)
    parts = [
        np.array(list(product(edges, edges, edges))).T,
        np.array([[t.largest], [2], [-t.largest]]),
        (a, b, -a * b),
        (a * scales, b, -a * b * scales),
        (a * scales, b / scales[::-1], scales / scales[::-1]),
        (a, b, _signed_powers(rng, -3 * t.precision - 8, 3, count)),
    ]
    return tuple(_filled(t, rng, column) for column in zip(*parts, strict=True))
