"""The conversions of `arith` that also scale by a power of two."""

from __future__ import annotations

import math

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import elementwise, rule
from gpuspv.lowering.core.vectors import Vector, chunkwise
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.combining import apply
from gpuspv.lowering.ops.casts import truncate_float
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.values import Value

_SMALLEST_SCALE = 2.0**-127


def _power_of_two(context: Context, scale: Value, kind: Kind) -> Value:
    """Pass a scale through f8E8M0FNU, which is f32's exponent alone, and has no zero."""
    single = context.backend.kind("f32")
    exponent = floats.sign_word(floats.round_to(single, scale)) & floats.INFINITY
    power = floats.round_to(kind, exponent.bitcast(single.type))
    power = exponent.eq(0).select(_SMALLEST_SCALE, power)
    return exponent.eq(floats.INFINITY).select(math.nan, power)


@elementwise("arith.scaling_extf")
def extend(context: Context, kind: Kind, value: Value, scale: Value) -> Value:
    target = context.kind(context.op.results[0].type)
    factor = _power_of_two(context, scale, target)
    return apply(context, "arith.mulf", target, floats.round_to(target, value), factor)


@rule("arith.scaling_truncf")
def truncate(
    context: Context, op: Op, value: Value | Vector, scale: Value | Vector
) -> Value | Vector:
    source = context.kind(op.inputs[0].type)

    def divide(value: Value, scale: Value) -> Value:
        return apply(context, "arith.divf", source, value, _power_of_two(context, scale, source))

    return truncate_float(context, op, chunkwise(divide, value, scale))
