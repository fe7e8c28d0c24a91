"""Integer arithmetic that takes more than one instruction."""

from __future__ import annotations

from gpuspv.lowering.quirks import multiply_high
from gpuspv.spirv.split_integers import words
from gpuspv.spirv.subroutines import lanewise
from gpuspv.spirv.values import Value


def magnitude(value: Value) -> Value:
    """Return the absolute value, which is right for the most negative number when unsigned."""
    return value.slt(0).select(-value, value)


def signed_remainder(a: Value, b: Value) -> Value:
    # Vulkan leaves OpSRem undefined for negative operands, and CPUs trap on the most negative.
    remainder = magnitude(a) % magnitude(b)
    return a.slt(0).select(-remainder, remainder)


def floor_divide(a: Value, b: Value) -> Value:
    quotient = a.sdiv(b)
    rounded_up = (quotient * b).ne(a) & (a ^ b).slt(0)
    return rounded_up.select(quotient - 1, quotient)


def ceiling_divide(a: Value, b: Value) -> Value:
    quotient = a.sdiv(b)
    rounded_down = (quotient * b).ne(a) & (a ^ b).sge(0)
    return rounded_down.select(quotient + 1, quotient)


def full_product(a: Value, b: Value, is_signed: bool = False) -> tuple[Value, Value]:
    """Return the low and high halves of a product."""
    spirv = a.type.builder
    if multiply_high.QUIRK.applies(spirv):
        return multiply_high.full_product(a, b, is_signed)
    if a.type.is_split:
        high = lanewise(_high_half, a, b)
        return a * b, high - (a.sar(63) & b) - (b.sar(63) & a) if is_signed else high
    halves = [a.type, a.type]
    instruction = "SMulExtended" if is_signed else "UMulExtended"
    low, high = spirv.members(spirv.emit(instruction, spirv.struct(halves), a.id, b.id), halves)
    return low, high


def _high_half(a: Value, b: Value) -> Value:
    """Multiply 64-bit numbers word by word."""
    a_low, a_high, b_low, b_high = (word.resize(a.type) for word in (*words(a), *words(b)))
    first = a_high * b_low + (a_low * b_low >> 32)
    second = a_low * b_high + (first & 0xFFFF_FFFF)
    return a_high * b_high + (first >> 32) + (second >> 32)
