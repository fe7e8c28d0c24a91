"""Takes the branches out of reads of a padded tensor, so that a loop of them is straight code."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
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


def speculated(roots: Sequence[Expr], axes: Iterable[Axis]) -> list[Expr]:
    """Turn choices into selections. What is not chosen then loads from a place that exists.

    The expressions are computed only at points of `axes`, so none of those is empty.
    """
    extents = (axis.extent for axis in axes if len(axis.extent.terms) == 1)
    is_harmless = partial(_is_harmless, {size for extent in extents for size in extent.operands})

    def rule(old: Expr, operands: tuple[Expr, ...]) -> Expr | None:
        if not isinstance(old, Choice):
            return None
        then, otherwise, *conditions = operands
        if not isinstance(otherwise, Constant) or not all(map(is_harmless, walk([then]))):
            return None
        holds = Conjunction.make(types.I1, tuple(conditions))
        (guarded,) = rewrite(
            [then], lambda part, _: _guarded(part, holds) if isinstance(part, Load) else None
        )
        return Selection.make(old.type, (guarded, otherwise, holds))

    return rewrite(roots, rule)


def _is_harmless(positive: set[Expr], expr: Any) -> bool:
    if isinstance(expr, Load):
        size = expr.detail.size
        has_elements = len(size.terms) == 1 and positive.issuperset(size.operands)
        return has_elements and not expr.detail.has_layout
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
