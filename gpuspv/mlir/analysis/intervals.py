"""What each integer op makes of the ranges of its operands."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import NamedTuple


class Range(NamedTuple):
    """The numbers from `low` to `high`, both included. A value's bits are read as signed."""

    low: int
    high: int

    def within(self, other: Range) -> bool:
        return other.low <= self.low and self.high <= other.high

    def unsigned(self, bits: int) -> Range:
        """Read the same bits without a sign."""
        if self.low >= 0:
            return self
        size = 1 << bits
        return Range(self.low + size, self.high + size) if self.high < 0 else Range(0, size - 1)

    def wrapped(self, bits: int) -> Range:
        """Return what these numbers become when they are cut to a width."""
        half = 1 << bits - 1
        excess = self.low + half >> bits << bits
        if self.high - excess >= half:
            return Range(-half, half - 1)
        return Range(self.low - excess, self.high - excess)


def full_range(bits: int) -> Range:
    return Range(-(1 << bits - 1), (1 << bits - 1) - 1)


def hull(ranges: Iterable[Range]) -> Range:
    """Where there is no range, the value is never made, and any will do."""
    lows, highs = zip(*(list(ranges) or [Range(0, 0)]), strict=True)
    return Range(min(lows), max(highs))


INT32 = full_range(32)
UINT32 = Range(0, 2**32 - 1)
NATURAL_INT32 = Range(0, INT32.high)

Transfer = Callable[[Range, Range, int], Range]
"""Takes the ranges of two operands and their width. Its result is yet to be wrapped."""
_Function = Callable[[int, int], int]


def _monotone(function: _Function) -> Transfer:
    def transfer(a: Range, b: Range, bits: int) -> Range:
        corners = [function(x, y) for x in a for y in b]
        return Range(min(corners), max(corners))

    return transfer


def _unsigned(transfer: Transfer) -> Transfer:
    return lambda a, b, bits: transfer(a.unsigned(bits), b.unsigned(bits), bits)


def _quotient(function: _Function) -> Transfer:
    def transfer(a: Range, b: Range, bits: int) -> Range:
        if b.low < 0:
            size = max(map(abs, a))
            return Range(-size, size)
        return _monotone(function)(a, Range(max(b.low, 1), max(b.high, 1)), bits)

    return transfer


def _ceiling_divide(a: int, b: int) -> int:
    return -(-a // b)


def _remainder(a: Range, b: Range, bits: int) -> Range:
    size = max(-b.low, b.high, 1) - 1
    return Range(max(min(a.low, 0), -size), min(max(a.high, 0), size))


def _shift(function: _Function) -> Transfer:
    def transfer(a: Range, b: Range, bits: int) -> Range:
        counts = Range(*(min(max(count, 0), bits - 1) for count in b))  # The others give poison.
        return _monotone(function)(a, counts, bits)

    return transfer


def _bitwise(a: Range, b: Range, bits: int) -> Range:
    size = 1 << max((~bound if bound < 0 else bound).bit_length() for bound in (*a, *b))
    return Range(0 if min(a.low, b.low) >= 0 else -size, size - 1)


def _conjunction(a: Range, b: Range, bits: int) -> Range:
    masks = [operand.high for operand in (a, b) if operand.low >= 0]
    return Range(0, min(masks)) if masks else _bitwise(a, b, bits)


def _unsigned_extreme(function: _Function) -> Transfer:
    def transfer(a: Range, b: Range, bits: int) -> Range:
        result = _unsigned(_monotone(function))(a, b, bits)
        return result if result.within(full_range(bits)) else hull([a, b])

    return transfer


def comparison(predicate: str, a: Range, b: Range, bits: int) -> Range:
    """Return the range of an `i1`, whose `true` reads as -1."""
    if predicate[0] == "u":
        a, b = a.unsigned(bits), b.unsigned(bits)
    low, high = a.low - b.high, a.high - b.low
    holds = getattr(operator, predicate[-2:])
    outcomes = [-holds(difference, 0) for difference in (low, high, min(max(low, 0), high))]
    return Range(min(outcomes), max(outcomes))


TRANSFERS: dict[str, Transfer] = {
    "arith.addi": lambda a, b, bits: Range(a.low + b.low, a.high + b.high),
    "arith.subi": lambda a, b, bits: Range(a.low - b.high, a.high - b.low),
    "arith.muli": _monotone(operator.mul),
    "arith.divsi": _quotient(lambda a, b: a // b if a >= 0 else _ceiling_divide(a, b)),
    "arith.floordivsi": _quotient(operator.floordiv),
    "arith.ceildivsi": _quotient(_ceiling_divide),
    "arith.divui": _unsigned(_quotient(operator.floordiv)),
    "arith.ceildivui": _unsigned(_quotient(_ceiling_divide)),
    "arith.remsi": _remainder,
    "arith.remui": _unsigned(_remainder),
    "arith.minsi": _monotone(min),
    "arith.maxsi": _monotone(max),
    "arith.minui": _unsigned_extreme(min),
    "arith.maxui": _unsigned_extreme(max),
    "arith.shli": _shift(operator.lshift),
    "arith.shrsi": _shift(operator.rshift),
    "arith.shrui": _unsigned(_shift(operator.rshift)),
    "arith.andi": _conjunction,
    "arith.ori": _bitwise,
    "arith.xori": _bitwise,
}

ARITH_NAMES = {f"index.{name[len('arith.') : -1]}": name for name in TRANSFERS} | {
    "index.casts": "arith.index_cast",
    "index.castu": "arith.index_castui",
    "index.cmp": "arith.cmpi",
    "index.constant": "arith.constant",
}
"""The op of `arith` that does what each op of `index` does."""
