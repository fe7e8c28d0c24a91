"""Scalar expressions as a graph in which equal expressions are one object.

Fusion inlines a producer by substituting its axes, and a schedule unrolls by doing the same. What
the copies have in common is then shared, with no further pass.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import count
from math import inf
from typing import Any, Self
from weakref import WeakValueDictionary

from xdsl.ir import Attribute

_NO_VARIABLES: frozenset[Any] = frozenset()
_made: WeakValueDictionary[Any, Any] = WeakValueDictionary()
_serials = count()


class Expr:
    __slots__ = ("__weakref__", "detail", "free", "operands", "serial", "type")

    type: Attribute
    operands: tuple[Expr, ...]
    detail: Any
    """What else tells it from its like."""
    free: frozenset[Expr]
    """The variables that it depends on, without those that it binds."""
    serial: int
    """Orders expressions by age, so that no output depends on addresses."""

    def _set(self, type: Attribute, operands: tuple[Expr, ...], detail: Any) -> None:
        self.type, self.operands, self.detail = type, operands, detail
        self.serial = next(_serials)
        free = _NO_VARIABLES
        for operand in operands:
            if not operand.free <= free:
                free = free | operand.free if free else operand.free
        self.free = free.difference(self.binds) if self.binds else free

    @classmethod
    def make(cls, type: Attribute, operands: tuple[Expr, ...] = (), detail: Any = None) -> Self:
        key = cls, id(type), detail, operands
        known: Self | None = _made.get(key)
        if known is None:
            known = _made[key] = cls.__new__(cls)
            known._set(type, operands, detail)
        return known

    @property
    def binds(self) -> Sequence[Expr]:
        """The variables that have a value only inside it."""
        return ()

    @property
    def needed(self) -> Sequence[Expr]:
        """The operands that are computed before it, whatever their values."""
        return self.operands

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value of an index."""
        return -inf, inf

    def rebuilt(self, operands: tuple[Any, ...]) -> Expr:
        """Return the same expression of other operands, simplified."""
        return self.make(self.type, operands, self.detail)


class Variable(Expr):
    """A value that a loop sets. It equals only itself."""

    __slots__ = ()

    def __init__(self, type: Attribute, detail: Any = None) -> None:
        self._set(type, (), detail)
        self.free = frozenset((self,))


def _all_operands(expr: Expr) -> Sequence[Expr]:
    return expr.operands


def walk(
    roots: Iterable[Expr],
    inside: Callable[[Expr], Sequence[Expr]] = _all_operands,
    skipped: Container[Expr] = (),
) -> Iterator[Expr]:
    """Yield each expression once, after what is `inside` it. Depth costs no stack."""
    seen: set[Expr] = set()
    waiting = [(root, False) for root in roots][::-1]
    while waiting:
        expr, is_ready = waiting.pop()
        if is_ready:
            yield expr
        elif expr not in seen and expr not in skipped:
            seen.add(expr)
            waiting.append((expr, True))
            waiting += [(operand, False) for operand in reversed(inside(expr))]


def rewrite(
    roots: Sequence[Expr],
    rule: Callable[[Expr, tuple[Expr, ...]], Expr | None],
    inside: Callable[[Expr], Sequence[Expr]] = _all_operands,
) -> list[Expr]:
    """Rebuild from the leaves up. `rule` sees each expression with what is now inside it."""
    done: dict[Expr, Expr] = {}
    for expr in walk(roots, inside):
        old = inside(expr)
        new = tuple([done[operand] for operand in old])
        result = rule(expr, new)
        if result is None:
            result = expr.rebuilt(new) if old and new != old else expr
        done[expr] = result
    return [done[root] for root in roots]


def substitute(roots: Sequence[Expr], values: Mapping[Any, Expr]) -> list[Expr]:
    """Give values to variables."""
    return rewrite(
        roots,
        lambda expr, _: values.get(expr),
        lambda expr: () if expr.free.isdisjoint(values) else expr.operands,
    )
