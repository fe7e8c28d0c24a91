"""Integer ops of `arith` and `index`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import elementwise, rule
from gpuspv.lowering.core.vectors import Vector, chunkwise
from gpuspv.lowering.memory.carrying import Carrier
from gpuspv.lowering.numerics.integers import (
    ceiling_divide,
    floor_divide,
    full_product,
    signed_remainder,
)
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.values import Value

Binary = Callable[[Value, Value], Value]


def _unsigned_ceiling_divide(a: Value, b: Value) -> Value:
    return a.eq(0).select(a, (a - 1) // b + 1)


def _extreme(glsl: str, opencl: str, takes_first: Binary) -> Binary:
    def choose(a: Value, b: Value) -> Value:
        if a.known is None or b.known is None:
            return a.extended(glsl, opencl, b)
        return takes_first(a, b).select(a, b)

    return choose


signed_minimum = _extreme("SMin", "s_min", Value.slt)
signed_maximum = _extreme("SMax", "s_max", Value.sgt)

# The op in arith, the op in index, whether it reads its operands as signed, and what it does.
_BINARY_OPS: list[tuple[str, str, bool, Binary]] = [
    ("addi", "add", False, operator.add),
    ("subi", "sub", False, operator.sub),
    ("muli", "mul", False, operator.mul),
    ("divui", "divu", False, operator.floordiv),
    ("divsi", "divs", True, Value.sdiv),
    ("remui", "remu", False, operator.mod),
    ("remsi", "rems", True, signed_remainder),
    ("ceildivui", "ceildivu", False, _unsigned_ceiling_divide),
    ("ceildivsi", "ceildivs", True, ceiling_divide),
    ("floordivsi", "floordivs", True, floor_divide),
    ("minui", "minu", False, _extreme("UMin", "u_min", operator.lt)),
    ("maxui", "maxu", False, _extreme("UMax", "u_max", operator.gt)),
    ("minsi", "mins", True, signed_minimum),
    ("maxsi", "maxs", True, signed_maximum),
    ("shli", "shl", False, operator.lshift),
    ("shrui", "shru", False, operator.rshift),
    ("shrsi", "shrs", True, Value.sar),
]


def _register_binary(arith: str, index: str, is_signed: bool, compute: Binary) -> None:
    @elementwise(f"arith.{arith}", f"index.{index}")
    def binary(context: Context, kind: Kind, a: Value, b: Value) -> Value:
        if not kind.is_emulated:
            return compute(a, b)
        return kind.wrap(compute(kind.widen(a, is_signed), kind.widen(b, is_signed)))


for _row in _BINARY_OPS:
    _register_binary(*_row)


@elementwise("arith.andi", "index.and")
def bitwise_and(context: Context, kind: Kind, a: Value, b: Value) -> Value:
    return a & b


@elementwise("arith.ori", "index.or")
def bitwise_or(context: Context, kind: Kind, a: Value, b: Value) -> Value:
    return a | b


@elementwise("arith.xori", "index.xor")
def bitwise_xor(context: Context, kind: Kind, a: Value, b: Value) -> Value:
    return a ^ b


_PREDICATES: dict[str, Binary] = {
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


@elementwise("arith.cmpi", "index.cmp")
def compare(context: Context, kind: Kind, a: Value, b: Value) -> Value:
    (predicate,) = context.op.words("predicate") or context.op.words("pred")
    if kind.is_emulated:
        a, b = kind.widen(a, predicate[0] == "s"), kind.widen(b, predicate[0] == "s")
    return _PREDICATES[predicate](a, b)


@rule("arith.select")
def select(context: Context, op: Op, condition: Value | Vector, a: Any, b: Any) -> Any:
    if isinstance(condition, Vector):
        return chunkwise(Value.select, condition, a, b)
    if isinstance(a, Value) and a.type.family != "other":
        return condition.select(a, b)
    if isinstance(a, Vector):
        return chunkwise(condition.select, a, b)
    carrier = Carrier(context, op.results)
    arms = (lambda: carrier.flatten([a])), (lambda: carrier.flatten([b]))
    return carrier.rebuild(context.spirv.if_else(condition, *arms))


@elementwise("arith.addui_extended")
def add_extended(context: Context, kind: Kind, a: Value, b: Value) -> tuple[Value, Value]:
    total = kind.wrap(kind.unsigned(a) + kind.unsigned(b))
    return total, kind.unsigned(total) < kind.unsigned(a)


@elementwise("arith.mulsi_extended", "arith.mului_extended")
def multiply_extended(context: Context, kind: Kind, a: Value, b: Value) -> tuple[Value, Value]:
    is_signed = context.op.name == "arith.mulsi_extended"
    a, b = kind.widen(a, is_signed), kind.widen(b, is_signed)
    if kind.bits <= 16:
        u32 = context.spirv.u32
        low = a.resize(u32, is_signed) * b.resize(u32, is_signed)
        return kind.from_integer(low), kind.from_integer(low >> kind.bits)
    low, high = full_product(a, b, is_signed)
    if kind.is_emulated:
        high = high << (low.type.bits - kind.bits) | low >> kind.bits
    return kind.wrap(low), kind.wrap(high)
