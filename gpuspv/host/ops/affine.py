"""The `affine` dialect."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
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

from gpuspv.host import scalars
from gpuspv.host.expressions import INT64, add, all_of, multiply, number, runtime
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.ops import control, memory
from gpuspv.host.ops.arithmetic import combine
from gpuspv.host.tree import Binary, BinaryOperator, Expression, Named
from gpuspv.mlir.dialects.affine import bound_groups, reduction_kinds
from gpuspv.mlir.ir.combining import identity_bits
from gpuspv.mlir.ir.op import Op

_DIVISIONS = {
    AffineBinaryOpKind.Mod: "mod",
    AffineBinaryOpKind.FloorDiv: "floordivsi",
    AffineBinaryOpKind.CeilDiv: "ceildivsi",
}
_RELATIONS: dict[AffineConstraintKind, BinaryOperator] = {
    AffineConstraintKind.ge: "at_least",
    AffineConstraintKind.le: "at_most",
    AffineConstraintKind.eq: "equal",
}
_LEVELS_PER_STATEMENT = 6
"""A deeper expression is split, as C compilers limit how far parentheses nest."""


def _evaluate(
    function: HostFunction,
    expression: AffineExpr,
    dims: Sequence[Expression],
    symbols: Sequence[Expression],
    level: int,
) -> Expression:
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
        value: Expression = runtime(_DIVISIONS[binary.kind], left, right)
    else:
        value = (add if binary.kind is AffineBinaryOpKind.Add else multiply)(left, right)
    return value if level % _LEVELS_PER_STATEMENT else function.let(INT64, value, "term")


def _evaluate_all(
    function: HostFunction,
    expressions: Sequence[AffineExpr],
    dims: int,
    operands: Sequence[SSAValue],
) -> list[Expression]:
    values = function.parts(*operands)
    return [_evaluate(function, each, values[:dims], values[dims:], 1) for each in expressions]


def _apply(
    function: HostFunction, op: Op, name: str, operands: Sequence[SSAValue]
) -> list[Expression]:
    map = op.affine_map(name)
    return _evaluate_all(function, map.results, map.num_dims, operands)


def _join(function: str, operands: Sequence[Expression]) -> Expression:
    return reduce(lambda left, right: runtime(function, left, right), operands)


def _bound(function: HostFunction, form: str, candidates: Sequence[Expression]) -> Expression:
    bound = _join(form, candidates)
    return function.let(INT64, bound, "bound") if isinstance(bound, tuple) else bound


@rule("affine.apply", "affine.min", "affine.max")
def _scalar(function: HostFunction, op: Op) -> None:
    form = "maxsi" if op.name == "affine.max" else "minsi"
    function.define(op.results[0], _join(form, _apply(function, op, "map", op.inputs)))


@rule("affine.load", "affine.vector_load")
def _load(function: HostFunction, op: Op) -> None:
    memref, *operands = op.inputs
    memory.load(function, op.results[0], memref, _apply(function, op, "map", operands))


@rule("affine.store", "affine.vector_store")
def _store(function: HostFunction, op: Op) -> None:
    value, memref, *operands = op.inputs
    memory.store(function, value, memref, _apply(function, op, "map", operands))


@rule("affine.if")
def _if(function: HostFunction, op: Op) -> None:
    region = cast(AffineSetAttr, op.get("condition")).data
    tests: list[Expression] = []
    for constraint in region.constraints:
        sides = constraint.lhs, constraint.rhs
        left, right = _evaluate_all(function, sides, region.num_dims, op.inputs)
        tests.append(Binary(left, right, _RELATIONS[constraint.kind]))
    is_inside = function.let(Named("bool"), all_of(tests), "inside")
    control.branch(function, op, is_inside)


@rule("affine.for")
def _for(function: HostFunction, op: Op) -> None:
    lower, upper, initial = op.segments()
    first = _bound(function, "maxsi", _apply(function, op, "lowerBoundMap", lower))
    end = _bound(function, "minsi", _apply(function, op, "upperBoundMap", upper))
    function.define_all(op.results, initial)
    index = op.regions[0].block.args[0]
    with control.counting(function, index, first, end, op.integer("step") or 1):
        control.iterate(function, op)


def _grouped_bounds(
    function: HostFunction, op: Op, side: str, form: str, operands: Sequence[SSAValue]
) -> list[Expression]:
    candidates = iter(_apply(function, op, f"{side}BoundsMap", operands))
    counts = bound_groups(op, side)
    return [_bound(function, form, list(islice(candidates, count))) for count in counts]


@rule("affine.parallel")
def _parallel(function: HostFunction, op: Op) -> None:
    lower_map = op.affine_map("lowerBoundsMap")
    split = lower_map.num_dims + lower_map.num_symbols
    firsts = _grouped_bounds(function, op, "lower", "maxsi", op.inputs[:split])
    ends = _grouped_bounds(function, op, "upper", "minsi", op.inputs[split:])
    kinds = reduction_kinds(op)
    for kind, total in zip(kinds, op.results, strict=True):
        shape = function.type_of(total)
        identity = identity_bits(kind, shape.scalar, scalars.width(shape.scalar))
        function.define(total, *[scalars.literal(identity, shape.scalar)] * len(shape.parts))
    with control.loop_nest(function, op, firsts, ends, op.integers("steps")) as terminator:
        for kind, total, value in zip(kinds, op.results, terminator.inputs, strict=True):
            for old, new in zip(function.parts(total), function.parts(value), strict=True):
                function.assign(old, combine(kind, function.type_of(total).scalar, old, new))


@rule("affine.delinearize_index")
def _delinearize(function: HostFunction, op: Op) -> None:
    linear, *dynamic = op.inputs
    outer, *inner = op.results
    rest = function[linear]
    basis = function.mixed(op, "static_basis", dynamic)
    for index, size in zip(reversed(inner), reversed(basis), strict=False):
        function.define(index, runtime("mod", rest, size))
        rest = function.let(INT64, runtime("floordivsi", rest, size), "rest")
    function.bind(outer, [rest])


@rule("affine.linearize_index")
def _linearize(function: HostFunction, op: Op) -> None:
    (outer, *inner), dynamic = op.segments()
    basis = function.mixed(op, "static_basis", dynamic)
    linear = function[outer]
    for index, size in zip(inner, basis[len(basis) - len(inner) :], strict=True):
        linear = add(multiply(linear, size), function[index])
    function.define(op.results[0], linear)
