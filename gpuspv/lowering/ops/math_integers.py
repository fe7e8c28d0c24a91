"""The integer ops of `math`."""

from __future__ import annotations

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import elementwise
from gpuspv.lowering.numerics.integers import magnitude
from gpuspv.spirv.subroutines import subroutine
from gpuspv.spirv.values import Value


def at_least_a_word(kind: Kind, value: Value, is_signed: bool) -> Value:
    """Extend an integer to 32 bits, or leave it with 64."""
    value = kind.widen(value, is_signed)
    return value if value.type.bits >= 32 else value.resize(value.type.builder.u32, is_signed)


def _halves(value: Value) -> tuple[Value, Value]:
    """Vulkan counts bits only in 32-bit integers."""
    u32 = value.type.builder.u32
    return value.resize(u32), (value >> 32).resize(u32)


def _count_ones(value: Value) -> Value:
    if value.type.builder.is_opencl:
        return value.extended(None, "popcount")
    if value.type.bits == 32:
        return value.apply("BitCount")
    low, high = _halves(value)
    return _count_ones(low) + _count_ones(high)


def _significant_bits(value: Value) -> Value:
    if value.type.builder.is_opencl:
        return value.type.bits - value.extended(None, "clz")
    if value.type.bits == 32:
        return value.extended("FindUMsb", None) + 1
    low, high = _halves(value)
    return high.eq(0).select(_significant_bits(low), _significant_bits(high) + 32)


@elementwise("math.absi")
def absolute(context: Context, kind: Kind, value: Value) -> Value:
    return kind.wrap(magnitude(kind.signed(value)))


@elementwise("math.ctpop")
def count_ones(context: Context, kind: Kind, value: Value) -> Value:
    return kind.from_integer(_count_ones(at_least_a_word(kind, value, is_signed=False)))


@elementwise("math.ctlz")
def count_leading_zeros(context: Context, kind: Kind, value: Value) -> Value:
    used = _significant_bits(at_least_a_word(kind, value, is_signed=False))
    return kind.from_integer(kind.bits - used)


@elementwise("math.cttz")
def count_trailing_zeros(context: Context, kind: Kind, value: Value) -> Value:
    value = at_least_a_word(kind, value, is_signed=False)
    trailing = (value - 1) & ~value & (1 << kind.bits) - 1
    return kind.from_integer(_count_ones(trailing))


@elementwise("math.ipowi")
def power(context: Context, kind: Kind, base: Value, exponent: Value) -> Value:
    operands = (at_least_a_word(kind, value, is_signed=True) for value in (base, exponent))
    return kind.from_integer(_ipowi(*operands))


@subroutine
def _ipowi(base: Value, exponent: Value) -> Value:
    """A negative exponent gives the reciprocal, truncated: zero unless the base is 1 or -1."""

    def square(state: list[Value]) -> list[Value]:
        product, factor, rest = state
        return [(rest & 1).ne(0).select(product * factor, product), factor * factor, rest >> 1]

    is_negative = exponent.slt(0)
    initial = [base.type.constant(1), base, is_negative.select(exponent & 1, exponent)]
    product, _, _ = base.type.builder.loop(initial, lambda state: (state[2].ne(0), state), square)
    return (is_negative & magnitude(base).ne(1)).select(0, product)
