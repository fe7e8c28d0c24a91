"""The ways in which atomics and reductions combine two values."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from gpuspv.lowering.kinds import Kind
from gpuspv.lowering.rules import ELEMENTWISE, find_rule
from gpuspv.spirv.values import Value

if TYPE_CHECKING:
    from gpuspv.lowering.context import Context

_ARITH_NAMES = {
    "and": "andi",
    "or": "ori",
    "xor": "xori",
    "maxs": "maxsi",
    "maxu": "maxui",
    "mins": "minsi",
    "minu": "minui",
}
_FLOAT_IDENTITIES = {
    "addf": -0.0,
    "mulf": 1.0,
    "minimumf": math.inf,
    "maximumf": -math.inf,
    "minnumf": math.nan,
    "maxnumf": math.nan,
}


def combining_op(keyword: str, kind: Kind) -> str:
    """Return the `arith` op behind a keyword of `memref`, `vector` or `gpu`."""
    if keyword in ("add", "mul"):
        return f"arith.{keyword}{'f' if kind.is_float else 'i'}"
    return f"arith.{_ARITH_NAMES.get(keyword, keyword)}"


def identity(keyword: str, kind: Kind) -> Value:
    """Return the value that leaves any other as it is when the two are combined."""
    name, top_bit = combining_op(keyword, kind).removeprefix("arith."), 1 << kind.bits - 1
    if kind.is_float:
        return kind.type.constant(_FLOAT_IDENTITIES[name])
    ones = 2 * top_bit - 1
    patterns = {"muli": 1, "andi": ones, "minui": ones, "minsi": top_bit - 1, "maxsi": top_bit}
    return kind.type.from_bits(patterns.get(name, 0))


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
