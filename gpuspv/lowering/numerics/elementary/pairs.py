"""Numbers of twice a float's precision, as the sum of two floats.

Nothing here uses a fused multiply-add, which a Vulkan driver is free to round twice.
"""

from __future__ import annotations

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary.steps import Table
from gpuspv.spirv.values import Type, Value


class Pair:
    """`high + low`, where `low` is far the smaller."""

    __slots__ = ("high", "low")

    def __init__(self, high: Value, low: Value) -> None:
        self.high = high
        self.low = low

    @classmethod
    def constant(cls, type_: Type, table: Table) -> Pair:
        return cls(*map(type_.constant, table[type_.bits]))

    @classmethod
    def sum(cls, a: Value, b: Value) -> Pair:
        return cls(*floats.exact_sum(a, b))

    @classmethod
    def product(cls, a: Value, b: Value) -> Pair:
        (a_head, a_tail), (b_head, b_tail) = halves(a), halves(b)
        high = a * b
        low = a_head * b_head - high + a_head * b_tail + a_tail * b_head + a_tail * b_tail
        return cls(high, low)

    def __add__(self, other: Pair | Value) -> Pair:
        if isinstance(other, Value):
            total = Pair.sum(self.high, other)
            return Pair(total.high, total.low + self.low)
        return Pair(self.high, self.low + other.low) + other.high

    def __mul__(self, other: Pair) -> Pair:
        product = Pair.product(self.high, other.high)
        return Pair(product.high, product.low + (self.high * other.low + self.low * other.high))

    def divide_into(self, dividend: Value) -> Pair:
        quotient = dividend / self.high
        back = Pair.product(quotient, self.high)
        remainder = dividend - back.high - back.low - quotient * self.low
        return Pair(quotient, remainder / self.high)

    def rounded(self) -> Value:
        return self.high + self.low


def halves(x: Value) -> tuple[Value, Value]:
    """Split a float's significant bits in two, so that products of the halves are exact."""
    if x.type.bits == 32:
        head = (floats.sign_word(x) & -(1 << 12)).bitcast(x.type)
    else:  # Veltkamp's split. With 53 bits, the halves are short enough only if the head rounds.
        spread = x * (2.0**27 + 1)
        head = spread - (spread - x)
    return head, x - head
