"""Takes the branches out of reads of a padded tensor, so that a loop of them is straight code."""

from __future__ import annotations

from typing import Any

from gpuspv.mlir.ir import types
from gpuspv.passes.tensors.expressions import Expr, rewrite, walk
from gpuspv.passes.tensors.indices import ZERO, Axis, Division, Index
from gpuspv.passes.tensors.scalars import (
    Apply,
    Choice,
    Conjunction,
    Constant,
    Load,
    Outside,
    Selection,
    load,
)

_HARMLESS = Index | Axis | Outside | Constant


def speculated(expr: Expr) -> Expr:
    """Turn choices into selections. What is not chosen then loads from a place that exists."""

    def rule(old: Expr, operands: tuple[Expr, ...]) -> Expr | None:
        if not isinstance(old, Choice):
            return None
        then, otherwise, *conditions = operands
        if not isinstance(otherwise, Constant) or not all(map(_is_harmless, walk([then]))):
            return None
        holds = Conjunction.make(types.I1, tuple(conditions))
        (guarded,) = rewrite(
            [then], lambda part, _: _guarded(part, holds) if isinstance(part, Load) else None
        )
        return Selection.make(old.type, (guarded, otherwise, holds))

    return rewrite([expr], rule)[0]


def _is_harmless(expr: Any) -> bool:
    if isinstance(expr, Load):
        return not expr.detail.has_layout and bool(expr.detail.size.number)
    if isinstance(expr, Apply):
        return all(types.is_float(operand.type) for operand in expr.operands)
    if isinstance(expr, Division):
        return expr.operands[1].number is not None
    return isinstance(expr, _HARMLESS)


def _guarded(element: Load, holds: Expr) -> Expr:
    """Leave out of the selection the terms that cannot stray, so that it can be hoisted."""
    (position,) = element.operands
    terms = position.terms
    steady = Index.sum({m: n for m, n in terms if m and all(_is_apart(f, holds) for f in m)})
    if not steady.is_below(element.detail.size):
        steady = ZERO
    chosen = Selection.make(types.INDEX, (position - steady, ZERO, holds))
    return load(element.detail, [steady + Index.of(chosen)])


def _is_apart(factor: Expr, condition: Expr) -> bool:
    return factor.free.isdisjoint(condition.free)
