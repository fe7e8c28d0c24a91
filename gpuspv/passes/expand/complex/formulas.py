"""The arithmetic and the functions of complex numbers, from those of their parts.

The formulas avoid overflow, underflow and cancellation on the way to a result that has none.
Branch cuts are C's, and the sign of a zero chooses their side.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from gpuspv.mlir.builder import Operand, Value
from gpuspv.mlir.ir import types


class Complex(NamedTuple):
    re: Value
    im: Value


class _Limits(NamedTuple):
    safe_exponent: int
    """The square of a number with at most this exponent, of either sign, is normal."""
    rescaling: int
    """An even exponent that brings all other numbers into that range."""
    largest_exp: float
    """`exp` does not overflow up to here."""
    flat_tanh: float
    """From here on, `tanh` rounds to one."""


_LIMITS = {"f32": _Limits(60, 90, 88.0, 10.0), "f64": _Limits(500, 600, 709.0, 22.0)}


def _math(name: str, first: Value, *others: Operand) -> Value:
    return first.builder.value(f"math.{name}", first, *others)


def _number(number: float, like: Value) -> Value:
    return like.builder.constant(number, like.type)


def _choose(condition: Value, if_true: Complex, if_false: Complex) -> Complex:
    return Complex(*map(condition.select, if_true, if_false))


def _unit(x: Value) -> Value:
    return _math("copysign", _number(1.0, x), x)


def _times(factor: Value, x: Value) -> Value:
    """Multiply, where a `factor` of zero is exact and so wins over an infinite `x`."""
    return factor * factor.eq(0.0).select(_unit(x), x)


def _is_zero(z: Complex) -> Value:
    return z.re.eq(0.0) & z.im.eq(0.0)


def _is_infinite(z: Complex) -> Value:
    return _math("isinf", z.re) | _math("isinf", z.im)


def _is_finite(z: Complex) -> Value:
    return _math("isfinite", z.re) & _math("isfinite", z.im)


def add(z: Complex, w: Complex) -> Complex:
    return Complex(z.re + w.re, z.im + w.im)


def subtract(z: Complex, w: Complex) -> Complex:
    return Complex(z.re - w.re, z.im - w.im)


def multiply(z: Complex, w: Complex) -> Complex:
    return Complex(z.re * w.re - z.im * w.im, z.im * w.re + z.re * w.im)


def negate(z: Complex) -> Complex:
    return Complex(-z.re, -z.im)


def conjugate(z: Complex) -> Complex:
    return Complex(z.re, -z.im)


def equal(z: Complex, w: Complex) -> Value:
    return z.re.eq(w.re) & z.im.eq(w.im)


def unequal(z: Complex, w: Complex) -> Value:
    return z.re.ne(w.re) | z.im.ne(w.im)


def _times_i(z: Complex) -> Complex:
    return Complex(-z.im, z.re)


def _over_i(z: Complex) -> Complex:
    return Complex(z.im, -z.re)


def _scaled(z: Complex, factor: Operand) -> Complex:
    return Complex(z.re * factor, z.im * factor)


class _Rescaled:
    """A number times a power of two, chosen so that its parts can be squared."""

    def __init__(self, z: Complex) -> None:
        safe, self._exponent, *_ = _LIMITS[z.re.type.name]
        self.larger = _math("absf", z.re).max(_math("absf", z.im))
        self._is_huge, self._is_tiny = self.larger.gt(2.0**safe), self.larger.lt(2.0**-safe)
        self.z = _scaled(z, self.by_size(2.0**-self._exponent, 2.0**self._exponent, 1.0))
        self.magnitude = _math("sqrt", self.z.re * self.z.re + self.z.im * self.z.im)

    def by_size(self, huge: float, tiny: float, ordinary: float) -> Value:
        return self._is_huge.select(
            huge, self._is_tiny.select(tiny, _number(ordinary, self.larger))
        )

    def undone(self, power: float = 1.0) -> Value:
        """Return what undoes the scaling of the number to this power."""
        return self.by_size(2.0 ** (power * self._exponent), 2.0 ** (-power * self._exponent), 1.0)

    def log_magnitude(self) -> Value:
        shift = self._exponent * math.log(2)
        return _math("log", self.magnitude) + self.by_size(shift, -shift, 0.0)


def _signs_of_infinities(z: Complex) -> Complex:
    parts = (_math("copysign", _math("isinf", x).select(_number(1.0, x), 0.0), x) for x in z)
    return Complex(*parts)


def divide(z: Complex, w: Complex) -> Complex:
    """Smith's method, and C's results where that gives NaN for a zero or an infinity."""
    is_flat = _math("absf", w.re).ge(_math("absf", w.im))
    top, bottom = _choose(is_flat, z, _over_i(z)), _choose(is_flat, w, _over_i(w))
    # Vulkan's division needs a divisor far from both ends of the range.
    size, safe = _math("absf", bottom.re), 2.0 ** _LIMITS[z.re.type.name].safe_exponent
    scale = size.gt(safe * safe).select(0.125, size.lt(1 / safe).select(_number(safe, size), 1.0))
    top, bottom = _scaled(top, scale), _scaled(bottom, scale)
    ratio = bottom.im / bottom.re
    divisor = bottom.re + bottom.im * ratio
    quotient = Complex((top.re + top.im * ratio) / divisor, (top.im - top.re * ratio) / divisor)

    by_zero = _scaled(z, _math("copysign", _number(math.inf, w.re), w.re))
    of_infinity = _scaled(multiply(_signs_of_infinities(z), conjugate(w)), math.inf)
    by_infinity = _scaled(multiply(z, conjugate(_signs_of_infinities(w))), 0.0)
    special = _choose(_is_infinite(w) & _is_finite(z), by_infinity, quotient)
    special = _choose(_is_infinite(z) & _is_finite(w), of_infinity, special)
    is_lost = _math("isnan", quotient.re) & _math("isnan", quotient.im)
    return _choose(_is_zero(w), by_zero, _choose(is_lost, special, quotient))


def magnitude(z: Complex) -> Value:
    rescaled = _Rescaled(z)
    return _is_infinite(z).select(math.inf, rescaled.magnitude * rescaled.undone())


def angle(z: Complex) -> Value:
    return _math("atan2", z.im, z.re)


def sign(z: Complex) -> Complex:
    rescaled = _Rescaled(z)
    return _choose(_is_zero(z), z, Complex(*(x / rescaled.magnitude for x in rescaled.z)))


def square_root(z: Complex) -> Complex:
    rescaled = _Rescaled(z)
    half_sum = (_math("absf", rescaled.z.re) + rescaled.magnitude) * 0.5
    larger = _is_infinite(z).select(math.inf, _math("sqrt", half_sum) * rescaled.undone(0.5))
    ratio = _math("absf", z.im) / (larger + larger)
    smaller = _math("isinf", z.im).select(math.inf, z.im.eq(0.0).select(0.0, ratio))
    is_left = z.re.lt(0.0)
    height = _math("copysign", is_left.select(larger, smaller), z.im)
    return Complex(is_left.select(smaller, larger), height)


def reciprocal_square_root(z: Complex) -> Complex:
    rescaled, root = _Rescaled(z), conjugate(square_root(z))
    size = _math("sqrt", rescaled.magnitude) * rescaled.undone(0.5)
    zero = Complex(_number(0.0, size), _math("copysign", _number(0.0, size), root.im))
    pole = Complex(_number(math.inf, size), _number(math.nan, size))
    ordinary = Complex(*(x / size / size for x in root))
    return _choose(_is_zero(z), pole, _choose(_is_infinite(z), zero, ordinary))


def exp(z: Complex) -> Complex:
    # The result can be finite where exp(re) is not.
    is_huge = z.re.gt(_LIMITS[z.re.type.name].largest_exp)
    size = _math("exp", is_huge.select(z.re * 0.5, z.re))
    again = is_huge.select(size, 1.0)
    turn = _math("cos", z.im), z.im.eq(0.0).select(z.im, _math("sin", z.im))
    turned = Complex(*(_times(_times(x, size), again) for x in turn))
    has_no_angle = z.re.eq(-math.inf) & ~_math("isfinite", z.im)
    return _choose(has_no_angle, Complex(size, size), turned)


def exp_minus_one(z: Complex) -> Complex:
    whole, half_sine = exp(z), _math("sin", z.im * 0.5)
    near_zero = _math("expm1", z.re) * _math("cos", z.im) - 2.0 * half_sine * half_sine
    return Complex(_math("absf", z.re).lt(1.0).select(near_zero, whole.re - 1.0), whole.im)


def log(z: Complex) -> Complex:
    rescaled = _Rescaled(z)
    larger, smaller = rescaled.larger, _math("absf", z.re).min(_math("absf", z.im))
    near_one = _math("log1p", (larger - 1.0) * (larger + 1.0) + smaller * smaller) * 0.5
    size = (larger.gt(0.5) & larger.lt(2.0)).select(near_one, rescaled.log_magnitude())
    return Complex(_is_infinite(z).select(math.inf, size), angle(z))


def log_one_plus(z: Complex) -> Complex:
    whole = log(Complex(z.re + 1.0, z.im))
    near_zero = _math("log1p", z.re * (z.re + 2.0) + z.im * z.im) * 0.5
    is_small = _math("absf", z.re).lt(0.5) & _math("absf", z.im).lt(0.5)
    return Complex(is_small.select(near_zero, whole.re), whole.im)


def sin(z: Complex) -> Complex:
    real = _times(_math("sin", z.re), _math("cosh", z.im))
    return Complex(real, _times(_math("sinh", z.im), _math("cos", z.re)))


def cos(z: Complex) -> Complex:
    sine, growth = _math("sin", z.re), _math("sinh", z.im)
    height = z.im.eq(0.0).select(_times(growth, sine), _times(sine, growth))
    return Complex(_math("cos", z.re) * _math("cosh", z.im), -height)


def tanh(z: Complex) -> Complex:
    """Kahan's formula."""
    tangent, growth = _math("tan", z.im), _math("sinh", z.re)
    secant_squared, size = 1.0 + tangent * tangent, _math("absf", z.re)
    divisor = 1.0 + secant_squared * growth * growth
    real = secant_squared * _math("sqrt", 1.0 + growth * growth) * growth / divisor
    tail = _times(_math("exp", size * -2.0), 4.0 * tangent / secant_squared)
    is_flat = size.gt(_LIMITS[z.re.type.name].flat_tanh)
    return _choose(is_flat, Complex(_unit(z.re), tail), Complex(real, tangent / divisor))


def tan(z: Complex) -> Complex:
    return _over_i(tanh(_times_i(z)))


def power(z: Complex, w: Complex) -> Complex:
    size, turn = log(z)
    exponent = Complex(_times(w.re, size) - w.im * turn, _times(w.im, size) + _times(turn, w.re))
    zero = _number(0.0, size)
    result = _choose(_is_zero(z) & w.re.gt(0.0), Complex(zero, zero), exp(exponent))
    return _choose(_is_zero(w), Complex(_number(1.0, size), zero), result)


def integer_power(z: Complex, n: Value) -> Complex:
    """Square and multiply, so that small powers of whole numbers are exact."""
    b = n.builder
    if types.bit_width(n.type) < 32:
        n = n.cast("extsi", types.I32)
    one, steps = Complex(_number(1.0, z.re), _number(0.0, z.re)), _math("absi", n)

    def step(bit: Value, *parts: Value) -> list[Value]:
        total, square = Complex(*parts[:2]), Complex(*parts[2:])
        is_set = (steps.shrui(bit) & 1).ne(0)
        return [*_choose(is_set, multiply(total, square), total), *multiply(square, square)]

    bits = types.bit_width(n.type) - _math("ctlz", steps)
    total = Complex(*b.loop(0, bits, 1, step, *one, *z)[:2])
    return _choose(n.lt(0), divide(one, total), total)


def atan2(y: Complex, x: Complex) -> Complex:
    """MLIR defines it as -i log((x + iy) / sqrt(x^2 + y^2))."""
    length = square_root(add(multiply(x, x), multiply(y, y)))
    return _over_i(log(divide(add(x, _times_i(y)), length)))
