"""Integer ops of `arith` and `index`."""

from __future__ import annotations

from typing import Any

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import elementwise, rule
from gpuspv.lowering.core.vectors import Vector, chunkwise
from gpuspv.lowering.memory.carrying import Carrier
from gpuspv.lowering.numerics.integers import (
    ARITHMETIC,
    COMPARISONS,
    WITHOUT_SIGNS,
    Binary,
    full_product,
)
from gpuspv.mlir.analysis.intervals import ARITH_NAMES
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.values import Value

_TWINS = {arith: index for index, arith in ARITH_NAMES.items()}


def _register_binary(name: str, compute: Binary) -> None:
    is_signed = name in WITHOUT_SIGNS

    @elementwise(f"arith.{name}", _TWINS[f"arith.{name}"])
    def binary(context: Context, kind: Kind, a: Value, b: Value) -> Value:
        if not kind.is_emulated:
            return compute(a, b)
        return kind.wrap(compute(kind.widen(a, is_signed), kind.widen(b, is_signed)))


for _row in ARITHMETIC.items():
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


@elementwise("arith.cmpi", "index.cmp")
def compare(context: Context, kind: Kind, a: Value, b: Value) -> Value:
    (predicate,) = context.op.words("predicate") or context.op.words("pred")
    if kind.is_emulated:
        a, b = kind.widen(a, predicate[0] == "s"), kind.widen(b, predicate[0] == "s")
    return COMPARISONS[predicate](a, b)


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
