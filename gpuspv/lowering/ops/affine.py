"""The `affine` dialect."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, cast

from xdsl.dialects.builtin import AffineSetAttr
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from gpuspv.lowering.context import Context
from gpuspv.lowering.memory import access
from gpuspv.lowering.memory.descriptor import Memref
from gpuspv.lowering.ops import integer_arithmetic as integers
from gpuspv.lowering.ops.constants import index_constant
from gpuspv.lowering.ops.structured import conditional, counted_loop
from gpuspv.lowering.rules import rule
from gpuspv.lowering.vectors import Vector
from gpuspv.mlir.ir import Op
from gpuspv.spirv.values import Value


def _floor_divide(a: Value, b: Value) -> Value:
    if b.known and b.known.bit_count() == 1:
        return a.sar(b.known.bit_length() - 1)
    return integers.floor_divide(a, b)


_OPERATORS: dict[AffineBinaryOpKind, Callable[[Value, Value], Value]] = {
    AffineBinaryOpKind.Add: operator.add,
    AffineBinaryOpKind.Mul: operator.mul,
    AffineBinaryOpKind.FloorDiv: _floor_divide,
    AffineBinaryOpKind.CeilDiv: integers.ceiling_divide,
    AffineBinaryOpKind.Mod: lambda a, b: a - _floor_divide(a, b) * b,
}


def _evaluate(context: Context, expr: AffineExpr, operands: Sequence[Value], dims: int) -> Value:
    if isinstance(expr, AffineDimExpr):
        return operands[expr.position]
    if isinstance(expr, AffineSymExpr):
        return operands[dims + expr.position]
    if isinstance(expr, AffineConstantExpr):
        return index_constant(context.index, expr.value)
    assert isinstance(expr, AffineBinaryOpExpr)
    left, right = (_evaluate(context, side, operands, dims) for side in (expr.lhs, expr.rhs))
    return _OPERATORS[expr.kind](left, right)


def results_of(context: Context, map_: AffineMap, operands: Sequence[Value]) -> list[Value]:
    return [_evaluate(context, expr, operands, map_.num_dims) for expr in map_.results]


@rule("affine.apply", "affine.min", "affine.max")
def apply(context: Context, op: Op, *operands: Value) -> Value:
    extreme = integers.signed_maximum if op.name == "affine.max" else integers.signed_minimum
    return reduce(extreme, results_of(context, op.affine_map("map"), operands))


@rule("affine.load")
def load(context: Context, op: Op, memref: Memref, *operands: Value) -> Value | Vector:
    return access.load(memref, results_of(context, op.affine_map("map"), operands))


@rule("affine.store")
def store(
    context: Context, op: Op, value: Value | Vector, memref: Memref, *operands: Value
) -> None:
    access.store(memref, results_of(context, op.affine_map("map"), operands), value)


@rule("affine.for")
def for_loop(context: Context, op: Op, *operands: Any) -> list[Any]:
    lower, upper, initial = ([context.values[v] for v in group] for group in op.segments())
    starts = results_of(context, op.affine_map("lowerBoundMap"), lower)
    stops = results_of(context, op.affine_map("upperBoundMap"), upper)
    step = index_constant(context.index, op.integer("step") or 1)
    bounds = reduce(integers.signed_maximum, starts), reduce(integers.signed_minimum, stops), step
    return counted_loop(context, op, bounds, initial)


@rule("affine.if")
def if_in_set(context: Context, op: Op, *operands: Value) -> list[Any]:
    integer_set = cast("AffineSetAttr", op.get("condition")).data
    holds = context.spirv.boolean().constant(True)
    for constraint in integer_set.constraints:
        sides = (constraint.lhs, constraint.rhs)
        left, right = (_evaluate(context, side, operands, integer_set.num_dims) for side in sides)
        holds &= _RELATIONS[constraint.kind](left, right)
    return conditional(context, op, holds)


_RELATIONS = {
    AffineConstraintKind.eq: Value.eq,
    AffineConstraintKind.ge: Value.sge,
    AffineConstraintKind.le: Value.sle,
}
