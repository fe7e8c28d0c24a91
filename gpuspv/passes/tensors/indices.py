"""Sizes and positions: polynomials in a normal form, with divisions that cancel where they can."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from math import gcd, inf, prod
from typing import Any, cast

from gpuspv.mlir.ir.types import INDEX
from gpuspv.passes.tensors.expressions import Expr, Variable

Monomial = tuple[Expr, ...]
Terms = Mapping[Monomial, int]

_TYPICAL_SIZE = 512


class Index(Expr):
    """A sum of products of factors, each of which is any other expression of type `index`."""

    __slots__ = ("_bounds",)
    _bounds: tuple[float, float]

    @staticmethod
    def of(value: Expr | int) -> Index:
        if isinstance(value, Index):
            return value
        return Index.sum({(): value} if isinstance(value, int) else {(value,): 1})

    @staticmethod
    def sum(terms: Terms) -> Index:
        kept = [term for term in terms.items() if term[1]]
        if len(kept) > 1:
            kept.sort(key=lambda term: [factor.serial for factor in term[0]])
        factors = dict.fromkeys(factor for monomial, _ in kept for factor in monomial)
        return Index.make(INDEX, tuple(factors), tuple(kept))

    @property
    def terms(self) -> tuple[tuple[Monomial, int], ...]:
        return cast("tuple[tuple[Monomial, int], ...]", self.detail)

    @property
    def number(self) -> int | None:
        """Its value, if that is known now."""
        return None if self.operands else self.constant

    @property
    def constant(self) -> int:
        terms = self.terms
        return terms[0][1] if terms and not terms[0][0] else 0

    @property
    def factor(self) -> Expr | None:
        """What it is, if it is just one factor."""
        is_bare = len(self.operands) == 1 and self.terms == ((self.operands, 1),)
        return self.operands[0] if is_bare else None

    @property
    def estimate(self) -> int:
        """A size to base choices on. Being wrong costs only time."""
        return max(0, sum(n * _TYPICAL_SIZE ** len(monomial) for monomial, n in self.terms))

    def stride(self, axis: Expr) -> Index | None:
        """Return how much it grows with each step of an axis, or None if that varies."""
        found: dict[Monomial, int] = {}
        for monomial, coefficient in self.terms:
            varying = [factor for factor in monomial if axis in factor.free]
            if varying == [axis]:
                found[tuple(factor for factor in monomial if factor is not axis)] = coefficient
            elif varying:
                return None
        return Index.sum(found)

    @property
    def bounds(self) -> tuple[float, float]:
        if not hasattr(self, "_bounds"):
            low, high = 0.0, 0.0
            for monomial, coefficient in self.terms:
                ends: Sequence[float] = (coefficient,)
                for factor in monomial:
                    ends = [a * b if a and b else 0 for a in ends for b in factor.bounds]
                low, high = _plus(low, min(ends)), _plus(high, max(ends))
            self._bounds = low, high
        return self._bounds

    def is_below(self, size: Index) -> bool:
        """Tell whether it surely is a position in a dimension of this size."""
        if self.bounds[0] < 0:
            return False
        if self.bounds[1] < size.bounds[0]:
            return True
        greatest = ZERO
        for monomial, coefficient in self.terms:
            if any(factor.bounds[0] < 0 for factor in monomial):
                return False
            if coefficient > 0 or not any(factor.free for factor in monomial):
                greatest += product(map(_greatest, monomial)) * coefficient
        return (size - greatest).bounds[0] > 0

    def rebuilt(self, operands: tuple[Any, ...]) -> Index:
        values = dict(zip(self.operands, map(Index.of, operands), strict=True))
        total: dict[Monomial, int] = {}
        for monomial, coefficient in self.terms:
            for inner, n in product([values[factor] for factor in monomial]).terms:
                total[inner] = total.get(inner, 0) + n * coefficient
        return _rejoined(Index.sum(total))

    def __add__(self, other: Index | int) -> Index:
        total = dict(self.terms)
        for monomial, coefficient in Index.of(other).terms:
            total[monomial] = total.get(monomial, 0) + coefficient
        return Index.sum(total)

    def __sub__(self, other: Index | int) -> Index:
        return self + other * -1

    def __mul__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return self if other == 1 else Index.sum({m: n * other for m, n in self.terms})
        total: dict[Monomial, int] = {}
        for left, a in self.terms:
            for right, b in other.terms:
                monomial = tuple(sorted(left + right, key=lambda factor: factor.serial))
                total[monomial] = total.get(monomial, 0) + a * b
        return Index.sum(total)

    def __floordiv__(self, divisor: Index | int) -> Index:
        return _divide(self, Index.of(divisor))[0]

    def __mod__(self, divisor: Index | int) -> Index:
        return _divide(self, Index.of(divisor))[1]

    def ceildiv(self, divisor: Index | int) -> Index:
        return (self + divisor - 1) // divisor


ZERO, ONE = Index.of(0), Index.of(1)


class Axis(Variable):
    """A loop's counter, from zero up to its extent."""

    __slots__ = ()

    def __init__(self, extent: Index | int) -> None:
        super().__init__(INDEX, Index.of(extent))

    @property
    def extent(self) -> Index:
        return cast(Index, self.detail)

    @property
    def index(self) -> Index:
        return Index.of(self)

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, max(0, self.extent.bounds[1] - 1)


class Division(Expr):
    """By a positive divisor, rounding down."""

    __slots__ = ()
    operands: tuple[Index, Index]


class Quotient(Division):
    __slots__ = ()

    @property
    def bounds(self) -> tuple[float, float]:
        (low, high), least = self.operands[0].bounds, max(1, self.operands[1].bounds[0])
        return min(0, low), max(0, high if high == inf else high // least)

    def rebuilt(self, operands: tuple[Any, ...]) -> Index:
        return _divide(*operands)[0]


class Remainder(Division):
    __slots__ = ()

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, max(0, self.operands[1].bounds[1] - 1)

    def rebuilt(self, operands: tuple[Any, ...]) -> Index:
        return _divide(*operands)[1]


def product(factors: Iterable[Index]) -> Index:
    total = ONE
    for factor in factors:
        total = factor if total is ONE else total * factor
    return total


def points(axes: Iterable[Axis]) -> Index:
    return product(axis.extent for axis in axes)


def estimated_points(axes: Iterable[Any]) -> int:
    return prod(axis.extent.estimate for axis in axes if isinstance(axis, Axis))


def counters(shape: Iterable[Index]) -> tuple[Index, ...]:
    """Return new indices that run over a shape. A size of one needs no axis."""
    return tuple(ZERO if size is ONE else Axis(size).index for size in shape)


def axes_of(indices: Iterable[Index]) -> tuple[Axis, ...]:
    """Return the axes of what `counters` gave."""
    return tuple(cast(Axis, index.operands[0]) for index in indices if index.operands)


def flatten(indices: Sequence[Index], shape: Sequence[Index]) -> Index:
    """Return an element's position in row-major order."""
    total = ZERO
    for index, size in zip(indices, shape, strict=True):
        total = index if total is ZERO else total * size + index
    return _rejoined(total)


def unflatten(position: Index, shape: Sequence[Index]) -> tuple[Index, ...]:
    indices = []
    for size in reversed(shape[1:]):
        position, index = _divide(position, size)
        indices.append(index)
    return (position, *reversed(indices)) if shape else ()


def _plus(one: float, other: float) -> float:
    """Keep integers exact."""
    return one + other if one else other


def _greatest(factor: Expr) -> Index:
    if isinstance(factor, Axis):
        return factor.extent - 1
    return factor.operands[1] - 1 if isinstance(factor, Remainder) else Index.of(factor)


def _divide(value: Index, divisor: Index) -> tuple[Index, Index]:
    if divisor is ONE or divisor is ZERO:  # Nothing is ever read from an empty tensor.
        return value, ZERO
    whole, rest = _split(value, divisor)
    if rest.is_below(divisor):
        return whole, rest
    number = divisor.number
    if number is None or number < 0:
        return _undivided(value, divisor)
    quotient, remainder = _divide_by_number(rest, number)
    return whole + quotient, remainder


def _undivided(value: Index, divisor: Index) -> tuple[Index, Index]:
    operands = value, divisor
    return Index.of(Quotient.make(INDEX, operands)), Index.of(Remainder.make(INDEX, operands))


def _split(value: Index, divisor: Index) -> tuple[Index, Index]:
    """Return `whole` and `rest`, such that the value is `whole * divisor + rest`."""
    if len(divisor.terms) != 1:
        return (ONE, ZERO) if value is divisor else (ZERO, value)
    ((factors, number),) = divisor.terms
    whole: dict[Monomial, int] = {}
    rest: dict[Monomial, int] = {}
    for monomial, coefficient in value.terms:
        others = _without(monomial, factors)
        if not monomial and not factors:
            whole[()], rest[()] = divmod(coefficient, number)
        elif others is None or coefficient % number:
            rest[monomial] = coefficient
        else:
            whole[others] = coefficient // number
    return Index.sum(whole), Index.sum(rest)


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    others = list(monomial)
    for factor in factors:
        if factor not in others:
            return None
        others.remove(factor)
    return tuple(others)


def _divide_by_number(value: Index, number: int) -> tuple[Index, Index]:
    """Divide a value from which the multiples of the number have been taken."""
    low, high = value.bounds
    if low > -inf and high < inf and low // number == high // number:
        return Index.of(int(low // number)), value - int(low // number) * number
    for step in sorted({gcd(n, number) for _, n in value.terms} - {1, number}, reverse=True):
        coarse, fine = _split(value, Index.of(step))
        if fine.is_below(Index.of(step)):
            quotient, remainder = _divide(coarse, Index.of(number // step))
            return quotient, remainder * step + fine
    quotient, remainder = _undivided(value, Index.of(number))
    inner = value.factor
    if isinstance(inner, Division) and (first := inner.operands[1].number):
        dividend = inner.operands[0]
        if isinstance(inner, Quotient):
            return dividend // (first * number), remainder
        if first % number == 0:
            return dividend // number % (first // number), dividend % number
    return quotient, remainder


def _rejoined(index: Index) -> Index:
    """Turn each `x // d * d + x % d` back into `x`."""
    for monomial, coefficient in index.terms:
        for factor in monomial:
            if isinstance(factor, Remainder):
                dividend, divisor = factor.operands
                scale = Index.sum({cast(Monomial, _without(monomial, (factor,))): coefficient})
                rounded = dividend // divisor * divisor * scale
                if rounded.terms and set(rounded.terms) <= set(index.terms):
                    return _rejoined(index - rounded + (dividend - Index.of(factor)) * scale)
    return index
