"""What the integer ops compute, on values of any width."""

from __future__ import annotations

import operator
from collections.abc import Callable

from gpuspv.lowering.quirks import multiply_high, selected_extremes
from gpuspv.spirv.split_integers import words
from gpuspv.spirv.subroutines import lanewise
from gpuspv.spirv.values import Operand, Value

Binary = Callable[[Value, Value], Value]


def magnitude(value: Value) -> Value:
    """Return the absolute value, which is right for the most negative number when unsigned."""
    return value.slt(0).select(-value, value)


def _signed_remainder(a: Value, b: Value) -> Value:
    # Vulkan leaves OpSRem undefined for negative operands, and CPUs trap on the most negative.
    remainder = magnitude(a) % magnitude(b)
    return a.slt(0).select(-remainder, remainder)


def _floor_divide(a: Value, b: Value) -> Value:
    quotient = a.sdiv(b)
    rounded_up = (quotient * b).ne(a) & (a ^ b).slt(0)
    return rounded_up.select(quotient - 1, quotient)


def _ceiling_divide(a: Value, b: Value) -> Value:
    quotient = a.sdiv(b)
    rounded_down = (quotient * b).ne(a) & (a ^ b).sge(0)
    return rounded_down.select(quotient + 1, quotient)


def _unsigned_ceiling_divide(a: Value, b: Value) -> Value:
    return a.eq(0).select(a, (a - 1) // b + 1)


def _extreme(glsl: str, opencl: str, takes_first: Binary) -> Callable[[Value, Operand], Value]:
    def choose(a: Value, other: Operand) -> Value:
        b = a.type.coerce(other)
        is_faulty = glsl[0] == "S" and selected_extremes.QUIRK.applies(a.type.builder)
        if is_faulty or (a.known is not None and b.known is not None):
            return takes_first(a, b).select(a, b)
        return a.extended(glsl, opencl, b)

    return choose


signed_minimum = _extreme("SMin", "s_min", Value.slt)
signed_maximum = _extreme("SMax", "s_max", Value.sgt)
unsigned_minimum = _extreme("UMin", "u_min", operator.lt)

ARITHMETIC: dict[str, Binary] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divui": operator.floordiv,
    "divsi": Value.sdiv,
    "remui": operator.mod,
    "remsi": _signed_remainder,
    "ceildivui": _unsigned_ceiling_divide,
    "ceildivsi": _ceiling_divide,
    "floordivsi": _floor_divide,
    "minui": unsigned_minimum,
    "maxui": _extreme("UMax", "u_max", operator.gt),
    "minsi": signed_minimum,
    "maxsi": signed_maximum,
    "shli": operator.lshift,
    "shrui": operator.rshift,
    "shrsi": Value.sar,
}

COMPARISONS: dict[str, Binary] = {
    "eq": Value.eq,
    "ne": Value.ne,
    "slt": Value.slt,
    "sle": Value.sle,
    "sgt": Value.sgt,
    "sge": Value.sge,
    "ult": operator.lt,
    "ule": operator.le,
    "ugt": operator.gt,
    "uge": operator.ge,
}

WITHOUT_SIGNS = {
    **{f"{name}si": f"{name}ui" for name in ("div", "rem", "ceildiv", "min", "max", "shr")},
    **{f"s{name}": f"u{name}" for name in ("lt", "le", "gt", "ge")},
    "floordivsi": "divui",
}
"""For each op or predicate that reads signs, the one that does the same where none is negative."""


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
