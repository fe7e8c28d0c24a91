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

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import find_rule, rule
from gpuspv.lowering.core.vectors import Vector
from gpuspv.lowering.memory import access
from gpuspv.lowering.memory.descriptor import Memref
from gpuspv.lowering.ops import integer_arithmetic as integers
from gpuspv.lowering.ops.constants import index_constant, mixed_indices
from gpuspv.lowering.ops.structured import conditional, counted_loop
from gpuspv.mlir.ir.op import Op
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


@rule("affine.vector_load")
def vector_load(context: Context, op: Op, memref: Memref, *operands: Value) -> Any:
    indices = results_of(context, op.affine_map("map"), operands)
    return find_rule("vector.load")(context, op, memref, *indices)


@rule("affine.vector_store")
def vector_store(context: Context, op: Op, value: Vector, memref: Memref, *operands: Value) -> None:
    indices = results_of(context, op.affine_map("map"), operands)
    find_rule("vector.store")(context, op, value, memref, *indices)


def _inner_basis(context: Context, op: Op, dynamic: Sequence[Value], parts: int) -> list[Value]:
    """Return the sizes of all parts but the outermost, whose size is optional and not needed."""
    basis = mixed_indices(op, "static_basis", iter(dynamic))
    return [context.index.type.coerce(size) for size in basis[len(basis) - parts + 1 :]]


@rule("affine.delinearize_index")
def delinearize(context: Context, op: Op, rest: Value, *dynamic: Value) -> list[Value]:
    parts = []
    for size in reversed(_inner_basis(context, op, dynamic, len(op.results))):
        outer = _floor_divide(rest, size)
        parts.append(rest - outer * size)
        rest = outer
    return [rest, *reversed(parts)]


@rule("affine.linearize_index")
def linearize(context: Context, op: Op, total: Value, *operands: Value) -> Value:
    inner = len(op.group("indices")) - 1
    basis = _inner_basis(context, op, operands[inner:], inner + 1)
    for part, size in zip(operands[:inner], basis, strict=True):
        total = total * size + part
    return total


@rule("affine.for")
def for_loop(context: Context, op: Op, *operands: Any) -> list[Any]:
    lower, upper, initial = map(context.lowered, op.segments())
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
