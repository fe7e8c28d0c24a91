"""MLIR's scalar types, modelled exactly.

An integer is held as its unsigned bit pattern, and a float as a Python float.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import ml_dtypes
import numpy as np

_FLOAT_DTYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": float}

ROUNDINGS = {
    "to_nearest_even": round,
    "to_nearest_away": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
    "toward_zero": math.trunc,
    "upward": math.ceil,
    "downward": math.floor,
}


class Scalar(NamedTuple):
    name: str
    bits: int
    precision: int = 0
    """The significant bits of a float; 0 for an integer."""

    @property
    def is_float(self):
        return self.precision > 0

    @property
    def is_wide(self):
        return self.bits > 32

    @property
    def dtype(self):
        """How the host lays it out."""
        if self.is_float:
            return np.dtype(_FLOAT_DTYPES[self.name])
        if self.bits == 1:
            return np.dtype(bool)
        return np.dtype(next(f"int{size}" for size in (8, 16, 32, 64) if size >= self.bits))

    def type(self, lanes=0):
        """Return the MLIR type of a vector of `lanes` of these, or of the scalar for 0."""
        return f"vector<{lanes}x{self.name}>" if lanes else self.name

    def wrap(self, value):
        return value % (1 << self.bits)

    def signed(self, value):
        return value - (value >> (self.bits - 1) << self.bits)

    def literal(self, value):
        if self.is_float:
            return f"0x{self.to_bits(value):0{self.bits // 4}X}"
        return str(self.signed(value)) if self.bits > 1 else str(bool(value)).lower()

    def constant(self, values, lanes=0):
        """Return the op that makes a scalar, a splat of one value, or a vector of several."""
        literal = ", ".join(map(self.literal, values))
        if lanes:
            literal = f"dense<[{literal}]>" if len(values) > 1 else f"dense<{literal}>"
        elif self.bits == 1:
            return f"arith.constant {literal}"
        return f"arith.constant {literal} : {self.type(lanes)}"

    def array(self, values):
        """Return the values as the host stores them: an odd width has its spare bits clear."""
        if not self.is_float and self.bits in (8, 16, 32, 64):
            values = [self.signed(value) for value in values]
        return np.array(values, self.dtype)

    def values(self, array):
        """Undo `array`."""
        if self.is_float:
            return array.astype(float).ravel().tolist()
        return [self.wrap(value) for value in array.ravel().tolist()]

    def to_bits(self, value):
        return int(np.array(value, self.dtype).view(f"uint{self.bits}"))

    def from_bits(self, bits):
        with np.errstate(invalid="ignore"):
            return float(np.array(bits, f"uint{self.bits}").view(self.dtype))

    @property
    def max_exponent(self):
        return (1 << (self.bits - self.precision - 1)) - 1

    @property
    def largest(self):
        return math.ldexp(2 - 2 ** (1 - self.precision), self.max_exponent)

    @property
    def smallest_normal(self):
        return math.ldexp(1, 1 - self.max_exponent)

    def is_subnormal(self, value):
        return self.is_float and 0 < abs(value) < self.smallest_normal

    def round(self, value, mode="to_nearest_even"):
        """Round an int or a float to this float type, once."""
        if value == 0 or not math.isfinite(value):
            return float(value)
        top = abs(value).bit_length() if isinstance(value, int) else math.frexp(value)[1]
        step = Fraction(2) ** (max(top, 2 - self.max_exponent) - self.precision)
        size = abs(ROUNDINGS[mode](Fraction(value) / step) * step)
        if size > self.largest:
            saturates = mode in ("toward_zero", "downward" if value > 0 else "upward")
            size = self.largest if saturates else math.inf
        return math.copysign(size, value)


def integer(bits):
    return Scalar(f"i{bits}", bits)


INDEX = Scalar("index", 64)
I1, I8, I16, I32, I64 = map(integer, (1, 8, 16, 32, 64))
F16, BF16, F32, F64 = FLOATS = (
    Scalar("f16", 16, 11),
    Scalar("bf16", 16, 8),
    Scalar("f32", 32, 24),
    Scalar("f64", 64, 53),
)
INTEGERS = tuple(map(integer, (1, 5, 8, 16, 24, 32, 48, 64)))


def named(name):
    others = {scalar.name: scalar for scalar in (INDEX, *FLOATS)}
    return others.get(name) or integer(int(name[1:]))
