"""The ways in which atomics and reductions combine two values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import ELEMENTWISE, find_rule
from gpuspv.lowering.numerics import floats
from gpuspv.mlir.ir import combining
from gpuspv.spirv.values import Value

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context


def combining_op(keyword: str, kind: Kind) -> str:
    return combining.combining_op(keyword, kind.is_float)


def identity(keyword: str, kind: Kind) -> Value:
    """Return the value that leaves any other as it is when the two are combined."""
    if combining_op(keyword, kind) == "arith.addf":
        return kind.type.constant(-0.0)  # Adding 0.0 would change a negative zero.
    return floats.constant(kind, combining.identity_bits(keyword, kind.name, kind.bits))


def apply(context: Context, name: str, kind: Kind, *operands: Value) -> Value:
    """Compute an elementwise op as part of the current op, under its fast-math flags."""
    if name not in ELEMENTWISE:
        find_rule(name)
    if kind.is_float:
        context.read_fast_math()
    result: Value = ELEMENTWISE[name](context, kind, *operands)
    return result


def combine(context: Context, keyword: str, kind: Kind, a: Value, b: Value) -> Value:
    return apply(context, combining_op(keyword, kind), kind, a, b)
