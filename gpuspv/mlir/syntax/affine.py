"""Affine expressions, maps and sets."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.ir.affine import (
    AffineConstantExpr,
    AffineConstraintExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSet,
    AffineSymExpr,
)

from gpuspv.mlir.ir import affine, limits
from gpuspv.mlir.ir.affine import Kind, Sum
from gpuspv.mlir.syntax.scanner import INTEGER, Scanner

_DIVISIONS = {"floordiv": Kind.FloorDiv, "ceildiv": Kind.CeilDiv, "mod": Kind.Mod}


class AffineParser:
    """Reads expressions whose variables `variable` takes: names in a map, or SSA values."""

    def __init__(self, scanner: Scanner, variable: Callable[[], AffineExpr]) -> None:
        self.scanner = scanner
        self.variable = variable
        self.leaves = 0

    def expression(self) -> AffineExpr:
        self.leaves = 0
        return self._checked(self._sum())

    def constraint(self) -> AffineConstraintExpr:
        scanner = self.scanner
        self.leaves = 0
        left = self._sum()
        relation = scanner.match("[<>=]")
        if relation is None:
            raise scanner.expected("'>=', '<=' or '=='")
        scanner.expect("=")
        difference = affine.add(left, affine.scale(self._sum(), -1))
        sign = scanner.text[relation.start()]
        kind = AffineConstraintKind.eq if sign == "=" else AffineConstraintKind.ge
        value = self._checked(affine.scale(difference, -1 if sign == "<" else 1))
        return AffineConstraintExpr(kind, value, AffineConstantExpr(0), canonicalize=False)

    def _checked(self, terms: Sum) -> AffineExpr:
        if any(abs(coefficient) >= 1 << 63 for coefficient in terms.values()):
            raise self.scanner.error("a constant in this affine expression does not fit 64 bits")
        return affine.expression(terms)

    def _sum(self) -> Sum:
        total = self._product()
        while True:
            if self.scanner.take("+"):
                total = affine.add(total, self._product())
            elif self.scanner.take("-"):
                total = affine.add(total, affine.scale(self._product(), -1))
            else:
                return total

    def _product(self) -> Sum:
        left = self._factor()
        while operator := self.scanner.match(r"(\*|(?:floordiv|ceildiv|mod)\b)"):
            right = self._factor()
            multiplies = operator[1] == "*"
            varies = affine.has_dimension(self._checked(right))
            varying_left = affine.has_dimension(self._checked(left))
            if varies and (varying_left or not multiplies):
                side = "one side" if multiplies else "the right side"
                message = f"{side} of '{operator[1]}' must hold only constants and symbols"
                raise self.scanner.error(f"this is not affine: {message}", at=operator.start())
            if multiplies:
                left = affine.multiply(left, right)
            else:
                left = affine.divide(_DIVISIONS[operator[1]], left, right)
        return left

    def _factor(self) -> Sum:
        scanner = self.scanner
        scanner.descend()
        if scanner.take("-"):
            terms = affine.scale(self._factor(), -1)
        elif scanner.take("("):
            terms = self._sum()
            scanner.expect(")")
        else:
            self.leaves += 1
            if self.leaves > limits.AFFINE_TERMS:
                limit = f"the limit of {limits.AFFINE_TERMS}"
                raise scanner.error(f"this affine expression has more terms than {limit}")
            is_number = scanner.peek(INTEGER)
            terms = affine.constant(scanner.integer()) if is_number else {self.variable(): 1}
        scanner.depth -= 1
        return terms


def parse_map(scanner: Scanner) -> AffineMap:
    dimensions, symbols, parser = _header(scanner)
    scanner.expect("->")
    return AffineMap(dimensions, symbols, tuple(scanner.enclosed("()", parser.expression)))


def parse_set(scanner: Scanner) -> AffineSet:
    dimensions, symbols, parser = _header(scanner)
    scanner.expect(":")
    zero = AffineConstantExpr(0)
    always = AffineConstraintExpr(AffineConstraintKind.eq, zero, zero, canonicalize=False)
    constraints = scanner.enclosed("()", parser.constraint) or [always]
    return AffineSet(dimensions, symbols, tuple(constraints))


def _header(scanner: Scanner) -> tuple[int, int, AffineParser]:
    start = scanner.pos
    dimensions = scanner.enclosed("()", scanner.word)
    symbols = scanner.enclosed("[]", scanner.word) if scanner.at("[") else []
    variables: dict[str, AffineExpr] = {}
    variables.update((name, AffineDimExpr(index)) for index, name in enumerate(dimensions))
    variables.update((name, AffineSymExpr(index)) for index, name in enumerate(symbols))
    if len(variables) != len(dimensions) + len(symbols):
        raise scanner.error("two dimensions or symbols have the same name", at=start)

    def variable() -> AffineExpr:
        at = scanner.pos
        name = scanner.word("a dimension, a symbol or a number")
        if name not in variables:
            raise scanner.error(f"'{name}' is not one of the dimensions or symbols", at=at)
        return variables[name]

    return len(dimensions), len(symbols), AffineParser(scanner, variable)
