"""What each float op of `math` should give, in more precision than the op has."""

import math
from functools import cache

import mpmath
import numpy as np

from tests.lowering.math import samples


def widened(values):
    """Return f64 as long double, which has 64 significant bits or more, and the rest as f64."""
    with np.errstate(invalid="ignore"):
        return values.astype(np.longdouble if values.itemsize >= 8 else float)


def _error_function(name, t, values):
    """NumPy has none. Python's is precise enough for every type but f64."""
    results = np.array([getattr(math, name)(x) for x in values], values.dtype)
    if t.bits == 64:
        with mpmath.workprec(70):
            for i in np.flatnonzero((np.abs(values) < 27) & (values != 0)):
                results[i] = np.longdouble(str(getattr(mpmath, name)(float(values[i]))))
    return results


UNARY = {
    "absf": np.abs,
    "acos": np.arccos,
    "acosh": np.arccosh,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "atanh": np.arctanh,
    "cbrt": np.cbrt,
    "ceil": np.ceil,
    "cos": np.cos,
    "cosh": np.cosh,
    "exp": np.exp,
    "exp2": np.exp2,
    "expm1": np.expm1,
    "floor": np.floor,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "round": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "roundeven": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sin": np.sin,
    "sinh": np.sinh,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
    "trunc": np.trunc,
}
BINARY = {"atan2": np.arctan2, "copysign": np.copysign, "powf": np.power}
ERROR_FUNCTIONS = ("erf", "erfc")


def operands_of(name, t):
    if name in BINARY:
        return samples.pairs(t)
    return (samples.singles(t),)


@cache
def expected(name, t):
    return evaluate(name, t, operands_of(name, t))


def evaluate(name, t, operands):
    operands = map(widened, operands)
    with np.errstate(all="ignore"):
        if name in ERROR_FUNCTIONS:
            return _error_function(name, t, *operands)
        return (UNARY | BINARY)[name](*operands)


@np.errstate(all="ignore")
def errors(t, actual, exact):
    """Return each result's error in units in the last place.

    The wrong sign on a zero and a wrong NaN are infinite errors. Infinity counts as the number
    after the largest.
    """
    actual = widened(actual)
    one = actual.dtype.type(1)
    beyond = np.ldexp(one, t.max_exponent + 1)
    got, wanted = np.clip(actual, -beyond, beyond), np.clip(exact, -beyond, beyond)
    _, exponent = np.frexp(np.clip(np.abs(wanted), t.smallest_normal, t.largest))
    error = np.abs(got - wanted) / np.ldexp(one, exponent - t.precision)
    is_special = (exact == 0) | np.isinf(exact)
    has_wrong_sign = (np.signbit(actual) != np.signbit(exact)) & ~involves_subnormal(t, exact)
    is_wrong = has_wrong_sign | is_special & (actual != exact)
    error = np.where(is_wrong | np.isnan(actual), np.inf, error)
    return np.where(np.isnan(exact), np.where(np.isnan(actual), 0, np.inf), error)


@np.errstate(invalid="ignore")
def involves_subnormal(t, *columns):
    """Mark the samples that a Vulkan device may treat differently, by flushing them to zero."""
    sizes = [np.abs(column if column.itemsize >= 8 else widened(column)) for column in columns]
    vanishes = widened(t.array([t.smallest_normal])) * 2.0 ** (-t.precision - 2)
    return np.any([(size > vanishes) & (size < t.smallest_normal) for size in sizes], axis=0)
