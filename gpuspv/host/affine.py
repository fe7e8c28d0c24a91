"""The `affine` dialect."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import cast

from xdsl.dialects.builtin import AffineSetAttr
from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)

from gpuspv.host import control, memory, scalars
from gpuspv.host.arithmetic import combine
from gpuspv.host.code import INT64, Tree, add, join, multiply, number
from gpuspv.host.function import Function, rule
from gpuspv.mlir.dialects.affine import bound_groups, reduction_kinds
from gpuspv.mlir.ir.combining import identity_bits
from gpuspv.mlir.ir.op import Op

_DIVISIONS = {
    AffineBinaryOpKind.Mod: "mod",
    AffineBinaryOpKind.FloorDiv: "floordivsi",
    AffineBinaryOpKind.CeilDiv: "ceildivsi",
}
_RELATIONS = {
    AffineConstraintKind.ge: "at_least",
    AffineConstraintKind.le: "at_most",
    AffineConstraintKind.eq: "equal",
}
_LEVELS_PER_STATEMENT = 6
"""A deeper expression is split, as C compilers limit how far parentheses nest."""


def _evaluate(
    function: Function,
    expression: AffineExpr,
    dims: Sequence[Tree],
    symbols: Sequence[Tree],
    level: int,
) -> Tree:
    if isinstance(expression, AffineConstantExpr):
        return number(expression.value)
    if isinstance(expression, AffineDimExpr):
        return dims[expression.position]
    if isinstance(expression, AffineSymExpr):
        return symbols[expression.position]
    binary = cast(AffineBinaryOpExpr, expression)
    left = _evaluate(function, binary.lhs, dims, symbols, level + 1)
    right = _evaluate(function, binary.rhs, dims, symbols, level + 1)
    if binary.kind in _DIVISIONS:
        value: Tree = [_DIVISIONS[binary.kind], left, right]
    else:
        value = (add if binary.kind is AffineBinaryOpKind.Add else multiply)(left, right)
    return value if level % _LEVELS_PER_STATEMENT else function.let(INT64, value, "term")


def _evaluate_all(
    function: Function, expressions: Sequence[AffineExpr], dims: int, operands: Sequence[SSAValue]
) -> list[Tree]:
    values = function.parts(*operands)
    return [_evaluate(function, each, values[:dims], values[dims:], 1) for each in expressions]


def _apply(function: Function, op: Op, name: str, operands: Sequence[SSAValue]) -> list[Tree]:
    map = op.affine_map(name)
    return _evaluate_all(function, map.results, map.num_dims, operands)


def _bound(function: Function, form: str, candidates: Sequence[Tree]) -> Tree:
    bound = join(form, candidates)
    return function.let(INT64, bound, "bound") if isinstance(bound, list) else bound


@rule("affine.apply", "affine.min", "affine.max")
def _scalar(function: Function, op: Op) -> None:
    form = "maxsi" if op.name == "affine.max" else "minsi"
    function.define(op.results[0], join(form, _apply(function, op, "map", op.inputs)))


@rule("affine.load", "affine.vector_load")
def _load(function: Function, op: Op) -> None:
    memref, *operands = op.inputs
    memory.load(function, op.results[0], memref, _apply(function, op, "map", operands))


@rule("affine.store", "affine.vector_store")
def _store(function: Function, op: Op) -> None:
    value, memref, *operands = op.inputs
    memory.store(function, value, memref, _apply(function, op, "map", operands))


@rule("affine.if")
def _if(function: Function, op: Op) -> None:
    region = cast(AffineSetAttr, op.get("condition")).data
    tests: list[Tree] = []
    for constraint in region.constraints:
        sides = constraint.lhs, constraint.rhs
        left, right = _evaluate_all(function, sides, region.num_dims, op.inputs)
        tests.append([_RELATIONS[constraint.kind], left, right])
    is_inside = function.let(["bool"], join("and", tests or [["true"]]), "inside")
    control.branch(function, op, is_inside)


@rule("affine.for")
def _for(function: Function, op: Op) -> None:
    lower, upper, initial = op.segments()
    first = _bound(function, "maxsi", _apply(function, op, "lowerBoundMap", lower))
    end = _bound(function, "minsi", _apply(function, op, "upperBoundMap", upper))
    function.define_all(op.results, initial)
    index = op.regions[0].block.args[0]
    with control.counting(function, index, first, end, op.integer("step") or 1):
        control.iterate(function, op)


def _grouped_bounds(
    function: Function, op: Op, side: str, form: str, operands: Sequence[SSAValue]
) -> list[Tree]:
    candidates = iter(_apply(function, op, f"{side}BoundsMap", operands))
    counts = bound_groups(op, side)
    return [_bound(function, form, list(islice(candidates, count))) for count in counts]


@rule("affine.parallel")
def _parallel(function: Function, op: Op) -> None:
    lower_map = op.affine_map("lowerBoundsMap")
    split = lower_map.num_dims + lower_map.num_symbols
    firsts = _grouped_bounds(function, op, "lower", "maxsi", op.inputs[:split])
    ends = _grouped_bounds(function, op, "upper", "minsi", op.inputs[split:])
    kinds = reduction_kinds(op)
    for kind, total in zip(kinds, op.results, strict=True):
        shape = function.shape(total)
        identity = identity_bits(kind, shape.scalar, scalars.width(shape.scalar))
        function.define(total, *[scalars.literal(identity, shape.scalar)] * len(shape.parts))
    with control.loop_nest(function, op, firsts, ends, op.integers("steps")) as terminator:
        for kind, total, value in zip(kinds, op.results, terminator.inputs, strict=True):
            for old, new in zip(function.parts(total), function.parts(value), strict=True):
                function.assign(old, combine(kind, function.shape(total).scalar, old, new))


@rule("affine.delinearize_index")
def _delinearize(function: Function, op: Op) -> None:
    linear, *dynamic = op.inputs
    outer, *inner = op.results
    rest = function[linear]
    basis = function.mixed(op, "static_basis", dynamic)
    for index, size in zip(reversed(inner), reversed(basis), strict=False):
        function.define(index, ["mod", rest, size])
        rest = function.let(INT64, ["floordivsi", rest, size], "rest")
    function.bind(outer, [rest])


@rule("affine.linearize_index")
def _linearize(function: Function, op: Op) -> None:
    (outer, *inner), dynamic = op.segments()
    basis = function.mixed(op, "static_basis", dynamic)
    linear = function[outer]
    for index, size in zip(inner, basis[len(basis) - len(inner) :], strict=True):
        linear = add(multiply(linear, size), function[index])
    function.define(op.results[0], linear)
