"""Affine expressions in a normal form, so that equal ones give equal code however written."""

from __future__ import annotations

from math import gcd

from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

Kind = AffineBinaryOpKind

Sum = dict[AffineExpr | None, int]
"""Each term's coefficient, never zero. The term None is the constant 1."""


def constant(value: int) -> Sum:
    return {None: value} if value else {}


def constant_value(terms: Sum) -> int | None:
    return terms.get(None, 0) if terms.keys() <= {None} else None


def add(left: Sum, right: Sum) -> Sum:
    total = dict(left)
    for term, coefficient in right.items():
        total[term] = total.get(term, 0) + coefficient
    return {term: coefficient for term, coefficient in total.items() if coefficient}


def scale(terms: Sum, factor: int) -> Sum:
    return {term: coefficient * factor for term, coefficient in terms.items() if factor}


def multiply(left: Sum, right: Sum) -> Sum:
    """Multiply two sums, of which at least one holds no dimension."""
    for terms, other in ((left, right), (right, left)):
        factor = constant_value(other)
        if factor is not None:
            return scale(terms, factor)
    if has_dimension(expression(right)):
        left, right = right, left
    (left_factor, left), (right_factor, right) = _factored(left), _factored(right)
    product = AffineBinaryOpExpr(Kind.Mul, expression(left), expression(right))
    return {product: left_factor * right_factor}


def divide(kind: Kind, left: Sum, right: Sum) -> Sum:
    """Apply `floordiv`, `ceildiv` or `mod`, taking out the terms that divide exactly."""
    divisor = constant_value(right)
    if divisor is None or divisor < 1:
        return {AffineBinaryOpExpr(kind, expression(left), expression(right)): 1}
    exact = {term: n // divisor for term, n in left.items() if n % divisor == 0}
    rest = {term: n for term, n in left.items() if term not in exact}
    value = constant_value(rest)
    if value is None:
        inexact: Sum = {AffineBinaryOpExpr(kind, expression(rest), expression(right)): 1}
    elif kind is Kind.Mod:
        inexact = constant(value % divisor)
    else:
        inexact = constant(value // divisor if kind is Kind.FloorDiv else -(-value // divisor))
    return inexact if kind is Kind.Mod else add(exact, inexact)


def expression(terms: Sum) -> AffineExpr:
    """Return the sum as an expression: dimensions, symbols, other terms, then the constant."""
    total: AffineExpr | None = None
    for term in sorted(terms, key=_rank):
        part: AffineExpr = AffineConstantExpr(terms[term])
        if term is not None:
            part = term if terms[term] == 1 else AffineBinaryOpExpr(Kind.Mul, term, part)
        total = part if total is None else AffineBinaryOpExpr(Kind.Add, total, part)
    return AffineConstantExpr(0) if total is None else total


def has_dimension(expr: AffineExpr) -> bool:
    if isinstance(expr, AffineBinaryOpExpr):
        return has_dimension(expr.lhs) or has_dimension(expr.rhs)
    return isinstance(expr, AffineDimExpr)


def dimensions_of(map: AffineMap) -> list[int | None]:
    """Return the dimension that each result is, or None where it is something else."""
    return [expr.position if isinstance(expr, AffineDimExpr) else None for expr in map.results]


def projection(dimensions: int, kept: list[int] | range) -> AffineMap:
    return AffineMap(dimensions, 0, tuple(AffineDimExpr(position) for position in kept))


def strides_of_map(map: AffineMap) -> tuple[tuple[int | None, ...], int | None] | None:
    """Return a layout's strides and offset, None for each that a symbol gives."""
    if len(map.results) != 1:
        return None
    # Keyed by dimension; the key None is the offset.
    found: dict[int | None, int | None] = dict.fromkeys([*range(map.num_dims), None], 0)

    def collect(expr: AffineExpr, factor: int | None) -> bool:
        if not has_dimension(expr) or isinstance(expr, AffineDimExpr):
            key = expr.position if isinstance(expr, AffineDimExpr) else None
            part = factor if key is not None else _times(factor, expr)
            known = found[key]
            found[key] = None if known is None or part is None else known + part
            return True
        assert isinstance(expr, AffineBinaryOpExpr)
        if expr.kind is Kind.Add:
            return collect(expr.lhs, factor) and collect(expr.rhs, factor)
        return expr.kind is Kind.Mul and collect(expr.lhs, _times(factor, expr.rhs))

    if not collect(map.results[0], 1):
        return None
    return tuple(found[dimension] for dimension in range(map.num_dims)), found[None]


def _times(factor: int | None, expr: AffineExpr) -> int | None:
    if factor is None or not isinstance(expr, AffineConstantExpr):
        return None
    return factor * expr.value


def _factored(terms: Sum) -> tuple[int, Sum]:
    factor = gcd(*terms.values()) * (1 if terms[min(terms, key=_rank)] > 0 else -1)
    return factor, {term: coefficient // factor for term, coefficient in terms.items()}


def _rank(term: AffineExpr | None) -> tuple[int, int, str]:
    if isinstance(term, AffineDimExpr | AffineSymExpr):
        return int(isinstance(term, AffineSymExpr)), term.position, ""
    return (3, 0, "") if term is None else (2, 0, str(term))
