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
from gpuspv.mlir.combining import identity_bits
from gpuspv.mlir.constants import element_bits
from gpuspv.mlir.dialects.properties import ATOMIC_KIND
from gpuspv.mlir.ir import Op

_DIVISIONS = {
    AffineBinaryOpKind.Mod: "mod",
    AffineBinaryOpKind.FloorDiv: "floordivsi",
    AffineBinaryOpKind.CeilDiv: "ceildivsi",
}
_LEVELS_PER_STATEMENT = 6


def _evaluate(
    f: Function, expression: AffineExpr, dims: Sequence[Tree], symbols: Sequence[Tree], level: int
) -> Tree:
    if isinstance(expression, AffineConstantExpr):
        return number(expression.value)
    if isinstance(expression, AffineDimExpr):
        return dims[expression.position]
    if isinstance(expression, AffineSymExpr):
        return symbols[expression.position]
    binary = cast(AffineBinaryOpExpr, expression)
    left = _evaluate(f, binary.lhs, dims, symbols, level + 1)
    right = _evaluate(f, binary.rhs, dims, symbols, level + 1)
    if binary.kind in _DIVISIONS:
        value: Tree = [_DIVISIONS[binary.kind], left, right]
    else:
        value = (add if binary.kind is AffineBinaryOpKind.Add else multiply)(left, right)
    return value if level % _LEVELS_PER_STATEMENT else f.let(INT64, value, "term")


def _evaluate_all(
    f: Function, expressions: Sequence[AffineExpr], dims: int, operands: Sequence[SSAValue]
) -> list[Tree]:
    values = f.parts(*operands)
    return [_evaluate(f, each, values[:dims], values[dims:], 1) for each in expressions]


def _apply(f: Function, op: Op, name: str, operands: Sequence[SSAValue]) -> list[Tree]:
    map = op.affine_map(name)
    return _evaluate_all(f, map.results, map.num_dims, operands)


def _bound(f: Function, form: str, candidates: Sequence[Tree]) -> Tree:
    bound = join(form, candidates)
    return f.let(INT64, bound, "bound") if isinstance(bound, list) else bound


@rule("affine.apply", "affine.min", "affine.max")
def _scalar(f: Function, op: Op) -> None:
    form = "maxsi" if op.name == "affine.max" else "minsi"
    f.define(op.results[0], join(form, _apply(f, op, "map", op.inputs)))


@rule("affine.load", "affine.vector_load")
def _load(f: Function, op: Op) -> None:
    memref, *operands = op.inputs
    memory.load(f, op.results[0], memref, _apply(f, op, "map", operands))


@rule("affine.store", "affine.vector_store")
def _store(f: Function, op: Op) -> None:
    value, memref, *operands = op.inputs
    memory.store(f, value, memref, _apply(f, op, "map", operands))


@rule("affine.if")
def _if(f: Function, op: Op) -> None:
    region = cast(AffineSetAttr, op.get("condition")).data
    tests: list[Tree] = [["true"]]
    for constraint in region.constraints:
        sides = _evaluate_all(f, [constraint.lhs, constraint.rhs], region.num_dims, op.inputs)
        tests.append([_RELATIONS[constraint.kind], *sides])
    control.branch(f, op, f.let(["bool"], join("and", tests[1:] or tests), "inside"))


_RELATIONS = {
    AffineConstraintKind.ge: "at_least",
    AffineConstraintKind.le: "at_most",
    AffineConstraintKind.eq: "equal",
}


@rule("affine.for")
def _for(f: Function, op: Op) -> None:
    lower, upper, initial = op.segments()
    first = _bound(f, "maxsi", _apply(f, op, "lowerBoundMap", lower))
    end = _bound(f, "minsi", _apply(f, op, "upperBoundMap", upper))
    f.define_all(op.results, initial)
    with control.counting(f, op.regions[0].block.args[0], first, end, op.integer("step") or 1):
        control.iterate(f, op)


def _grouped_bounds(
    f: Function, op: Op, side: str, form: str, operands: Sequence[SSAValue]
) -> list[Tree]:
    candidates = iter(_apply(f, op, f"{side}BoundsMap", operands))
    groups = element_bits(op.properties[f"{side}BoundsGroups"])
    loops = range(len(op.regions[0].block.args))
    return [_bound(f, form, list(islice(candidates, groups[i % len(groups)]))) for i in loops]


@rule("affine.parallel")
def _parallel(f: Function, op: Op) -> None:
    lower_map = op.affine_map("lowerBoundsMap")
    split = lower_map.num_dims + lower_map.num_symbols
    firsts = _grouped_bounds(f, op, "lower", "maxsi", op.inputs[:split])
    ends = _grouped_bounds(f, op, "upper", "minsi", op.inputs[split:])
    kinds = [ATOMIC_KIND.cases[code] for code in op.integers("reductions")]
    for kind, total in zip(kinds, op.results, strict=True):
        shape = f.shape(total)
        identity = identity_bits(kind, shape.scalar, scalars.width(shape.scalar))
        f.define(total, *[scalars.literal(identity, shape.scalar)] * len(shape.parts))
    with control.loop_nest(f, op, firsts, ends, op.integers("steps")) as terminator:
        for kind, total, value in zip(kinds, op.results, terminator.inputs, strict=True):
            for old, new in zip(f.parts(total), f.parts(value), strict=True):
                f.assign(old, combine(kind, f.shape(total).scalar, old, new))


@rule("affine.delinearize_index")
def _delinearize(f: Function, op: Op) -> None:
    linear, *dynamic = op.inputs
    outer, *inner = op.results
    rest = f[linear]
    for index, size in zip(inner[::-1], f.mixed(op, "static_basis", dynamic)[::-1], strict=False):
        f.define(index, ["mod", rest, size])
        rest = f.let(INT64, ["floordivsi", rest, size], "rest")
    f.bind(outer, [rest])


@rule("affine.linearize_index")
def _linearize(f: Function, op: Op) -> None:
    (outer, *inner), dynamic = op.segments()
    basis = f.mixed(op, "static_basis", dynamic)
    linear = f[outer]
    for index, size in zip(inner, basis[len(basis) - len(inner) :], strict=True):
        linear = add(multiply(linear, size), f[index])
    f.define(op.results[0], linear)
