"""Follows the host's arithmetic on sizes.

Front ends work out each dynamic shape again, with casts, tests for negative sizes and divisions.
Seeing through those tells which sizes are equal or constant, so that reshapes cancel.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)

from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.folding import integer_of
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.tensors.indices import ONE, ZERO, Division, Index

_LARGEST_NUMBER = 1 << 31
"""With larger constants in it, a polynomial might not wrap as the program's integers do."""
_MOST_FACTORS = 16
_CASTS = ("arith.index_cast", "arith.extui")
_WIDE = (types.INDEX, types.I64)
_ARITHMETIC = {
    AffineBinaryOpKind.Add: Index.__add__,
    AffineBinaryOpKind.Mul: Index.__mul__,
    AffineBinaryOpKind.Mod: Index.__mod__,
    AffineBinaryOpKind.FloorDiv: Index.__floordiv__,
    AffineBinaryOpKind.CeilDiv: Index.ceildiv,
}


def evaluate(expr: AffineExpr, dimensions: Sequence[Index], symbols: Sequence[Index] = ()) -> Index:
    if isinstance(expr, AffineDimExpr):
        return dimensions[expr.position]
    if isinstance(expr, AffineSymExpr):
        return symbols[expr.position]
    if isinstance(expr, AffineConstantExpr):
        return Index.of(expr.value)
    assert isinstance(expr, AffineBinaryOpExpr)
    left, right = (evaluate(side, dimensions, symbols) for side in (expr.lhs, expr.rhs))
    return _ARITHMETIC[expr.kind](left, right)


class Sizes(dict[SSAValue, Index]):
    """The integers that are polynomials of tensors' sizes. A boolean is zero or one."""

    def of(self, value: SSAValue) -> Index | None:
        number = integer_of(value)
        if number is None:
            return self.get(value)
        return Index.of(-number if value.type is types.I1 else number)

    def follow(self, op: Op) -> None:
        if len(op.results) == 1 and op.results[0].type in (*_WIDE, types.I1):
            result = self._result(op)
            if result is not None and _is_small(result):
                self[op.results[0]] = result

    def _result(self, op: Op) -> Index | None:
        known = list(map(self.of, op.inputs))
        if op.name == "arith.select" and known[0] is not None:
            return known[1 if known[0] is ONE else 2]
        if not known or None in known:
            return None
        operands, type = cast("list[Index]", known), op.inputs[0].type
        if op.name == "affine.apply":
            applied = op.affine_map("map")
            return evaluate(applied.results[0], operands, operands[applied.num_dims :])
        if op.name in _CASTS:
            is_exact = type is types.I1 if op.name == "arith.extui" else type in _WIDE
            return operands[0] if is_exact and op.results[0].type in _WIDE else None
        return _binary(op, *operands) if len(operands) == 2 and type in _WIDE else None


def _is_small(index: Index) -> bool:
    factors = [factor for monomial, _ in index.terms for factor in monomial]
    is_plain = len(factors) <= _MOST_FACTORS and not any(isinstance(f, Division) for f in factors)
    return is_plain and all(abs(number) < _LARGEST_NUMBER for _, number in index.terms)


def _binary(op: Op, left: Index, right: Index) -> Index | None:
    low, high = (left - right).bounds
    match op.name.removeprefix("arith."):
        case "addi":
            return left + right
        case "subi":
            return left - right
        case "muli":
            return left * right
        case "divsi" | "divui" | "floordivsi" if left.bounds[0] >= 0 and right.bounds[0] >= 0:
            return None if right is ZERO else left // right
        case "maxsi" | "minsi" if low >= 0 or high <= 0:
            return left if (low >= 0) == (op.name == "arith.maxsi") else right
        case "cmpi":
            is_equal, differs = low == high == 0, low > 0 or high < 0
            holds, fails = {
                "eq": (is_equal, differs),
                "ne": (differs, is_equal),
                "slt": (high < 0, low >= 0),
                "sle": (high <= 0, low > 0),
                "sgt": (low > 0, high <= 0),
                "sge": (low >= 0, high < 0),
            }.get(op.words("predicate")[0], (False, False))
            return Index.of(int(holds)) if holds or fails else None
    return None
