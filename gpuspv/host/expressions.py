"""Short ways to make the types and expressions of `tree.py`. Index arithmetic folds as it goes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

from gpuspv.host.tree import (
    Call,
    Compound,
    Constant,
    Derived,
    Expression,
    Items,
    Member,
    Named,
    Node,
    Type,
    Unary,
)

INT64, DOUBLE, OPAQUE, MEMREF = Named("int64"), Named("double"), Named("opaque"), Named("memref")
NULL, OK = Constant("null"), Constant("ok")
ZEROS = Constant("nothing")
"""The initialiser that sets a whole struct to zero."""

CALL = "call"
"""The parameter through which every generated function reaches its `gpuspv_call`."""
CONTEXT = Member(CALL, "context")

_INT64_MIN = -(1 << 63)


def pointer(target: Type) -> Type:
    return Derived(target, "pointer")


def const_pointer(target: Type) -> Type:
    return pointer(Derived(target, "constant"))


def number(value: int) -> Expression:
    """Return an integer literal, wrapped to 64 bits."""
    value = (value - _INT64_MIN) % (1 << 64) + _INT64_MIN
    return Constant("int64_min") if value == _INT64_MIN else value


def boolean(value: bool) -> Constant:
    return Constant("true" if value else "false")


def listed(items: Iterable[Node]) -> Items:
    return Items(tuple(items))


def runtime(function: str, *arguments: Node) -> Call:
    return Call(function, Items(arguments), "runtime_call")


def array(type: Type, items: Sequence[Expression]) -> Expression:
    return Compound(type, listed(items), "array") if items else NULL


def temporary(type: Type, *members: Expression) -> Expression:
    """Return the address of an unnamed variable."""
    return Compound(type, Items(members), "temporary")


def address(variable: Expression) -> Expression:
    return Unary(variable, "address_of")


def pointee(variable: Expression) -> Expression:
    return Unary(variable, "pointee")


def add(left: Expression, right: Expression) -> Expression:
    if isinstance(left, int) and isinstance(right, int):
        return number(left + right)
    if 0 in (left, right):
        return right if left == 0 else left
    return runtime("addi", left, right)


def multiply(left: Expression, right: Expression) -> Expression:
    if isinstance(left, int) and isinstance(right, int):
        return number(left * right)
    if 0 in (left, right):
        return 0
    if 1 in (left, right):
        return right if left == 1 else left
    return runtime("muli", left, right)


def dot(
    lefts: Iterable[Expression], rights: Iterable[Expression], start: Expression = 0
) -> Expression:
    return reduce(add, map(multiply, lefts, rights), start)
