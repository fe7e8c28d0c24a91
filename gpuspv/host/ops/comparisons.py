"""Comparisons of floats and of integers, lane by lane."""

from __future__ import annotations

from gpuspv.host.expressions import boolean
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.ops.arithmetic import lanes_of
from gpuspv.host.scalars import unsigned
from gpuspv.host.tree import (
    Binary,
    BinaryOperator,
    Expression,
    Unary,
)
from gpuspv.mlir.ir.op import Op

_FLOAT_PREDICATES: dict[str, BinaryOperator] = {
    "oeq": "equal",
    "ogt": "greater",
    "oge": "at_least",
    "olt": "less",
    "ole": "at_most",
    "one": "less_or_greater",
    "uno": "unordered",
}
_OPPOSITES = {
    "une": "oeq",
    "ule": "ogt",
    "ult": "oge",
    "uge": "olt",
    "ugt": "ole",
    "ueq": "one",
    "ord": "uno",
}
_RELATIONS: dict[str, BinaryOperator] = {
    "eq": "equal",
    "ne": "unequal",
    "lt": "less",
    "le": "at_most",
    "gt": "greater",
    "ge": "at_least",
}


def _compare_floats(predicate: str, left: Expression, right: Expression) -> Expression:
    if predicate in ("true", "false"):
        return boolean(predicate == "true")
    if predicate in _OPPOSITES:
        return Unary(_compare_floats(_OPPOSITES[predicate], left, right), "not")
    return Binary(left, right, _FLOAT_PREDICATES[predicate])


def _compare_integers(
    predicate: str, scalar: str, left: Expression, right: Expression
) -> Expression:
    relation = predicate[-2:]
    if left == right:  # Compilers warn of comparing a variable with itself.
        return boolean(relation in ("eq", "le", "ge"))
    if predicate[0] == "u":
        left, right = unsigned(left, scalar), unsigned(right, scalar)
    elif predicate[0] == "s" and scalar == "i1":  # True is -1.
        left, right = right, left
    return Binary(left, right, _RELATIONS[relation])


@rule("arith.cmpf")
def _cmpf(function: HostFunction, op: Op) -> None:
    (predicate,) = op.words("predicate")
    compared = (_compare_floats(predicate, *lane) for lane in lanes_of(function, op))
    function.define(op.results[0], *compared)


@rule("arith.cmpi", "index.cmp")
def _cmpi(function: HostFunction, op: Op) -> None:
    (predicate,) = op.words("predicate") or op.words("pred")
    scalar = function.type_of(op.inputs[0]).scalar
    compared = (_compare_integers(predicate, scalar, *lane) for lane in lanes_of(function, op))
    function.define(op.results[0], *compared)
