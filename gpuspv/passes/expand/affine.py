"""The `affine` dialect, as `arith`, `scf`, `memref` and `vector` ops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, cast

from xdsl.dialects.builtin import AffineMapAttr, AffineSetAttr, ArrayAttr, MemRefType
from xdsl.ir import Region, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)

from gpuspv.mlir.builder import Operand, Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.affine import projection
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.syntax.attributes import TRUE
from gpuspv.passes.expand.builder import Expander, Index, add, multiply, terminator_of

_RELATIONS = {
    AffineConstraintKind.eq: Value.eq,
    AffineConstraintKind.ge: Value.ge,
    AffineConstraintKind.le: Value.le,
}


def _is_power_of_two(divisor: Index) -> bool:
    return isinstance(divisor, int) and divisor > 0 and divisor.bit_count() == 1


def _floor_divide(b: Expander, left: Index, right: Index) -> Index:
    if _is_power_of_two(right):
        return b.wrap(left) >> cast(int, right).bit_length() - 1
    return b.wrap(left) // right


def _modulo(b: Expander, left: Index, right: Index) -> Index:
    """The divisor is positive, and the result is never negative."""
    if _is_power_of_two(right):
        return b.wrap(left) & right - 1
    rest = b.wrap(left).remsi(right)
    return rest.lt(0).select(rest + right, rest)


def _evaluate(b: Expander, expr: AffineExpr, operands: Sequence[Index], dims: int) -> Index:
    if type(expr) is AffineDimExpr:
        return operands[expr.position]
    if type(expr) is AffineSymExpr:
        return operands[dims + expr.position]
    if type(expr) is AffineConstantExpr:
        return expr.value
    binary = cast(AffineBinaryOpExpr, expr)
    left = _evaluate(b, binary.lhs, operands, dims)
    right = _evaluate(b, binary.rhs, operands, dims)
    match binary.kind:
        case AffineBinaryOpKind.Add:
            return add(left, right)
        case AffineBinaryOpKind.Mul:
            return multiply(left, right)
        case AffineBinaryOpKind.FloorDiv:
            return _floor_divide(b, left, right)
        case AffineBinaryOpKind.CeilDiv:
            return b.value("arith.ceildivsi", left, right)
    return _modulo(b, left, right)


def results_of(b: Expander, op: Op, map_name: str, operands: Sequence[SSAValue]) -> list[Index]:
    map, values = op.affine_map(map_name), b.indices(operands)
    return [_evaluate(b, expr, values, map.num_dims) for expr in map.results]


def greatest(b: Expander, candidates: Iterable[Index]) -> Value:
    return reduce(Value.max, b.values(candidates))


def least(b: Expander, candidates: Iterable[Index]) -> Value:
    return reduce(Value.min, b.values(candidates))


def apply(b: Expander, op: Op) -> Sequence[Operand]:
    extreme = greatest if op.name == "affine.max" else least
    return [extreme(b, results_of(b, op, "map", op.inputs))]


def load(b: Expander, op: Op) -> Sequence[Operand]:
    memref, *operands = op.inputs
    return [b.load(memref, results_of(b, op, "map", operands))]


def store(b: Expander, op: Op) -> Sequence[Operand]:
    value, memref, *operands = op.inputs
    b.store(b.wrap(value), memref, results_of(b, op, "map", operands))
    return []


def vector_load(b: Expander, op: Op) -> Sequence[Operand]:
    (memref, *operands), type = op.inputs, op.results[0].type
    indices, transfer = results_of(b, op, "map", operands), _as_transfer(op, memref, op.results[0])
    padding = b.value("ub.poison", type=types.element_of(type))
    return b.op("vector.transfer_read", memref, indices, padding, type=type, **transfer).results


def vector_store(b: Expander, op: Op) -> Sequence[Operand]:
    value, memref, *operands = op.inputs
    indices, transfer = results_of(b, op, "map", operands), _as_transfer(op, memref, value)
    return b.op("vector.transfer_write", value, memref, indices, **transfer).results


def _as_transfer(op: Op, memref: SSAValue, vector: SSAValue) -> dict[str, Any]:
    """Unlike `vector.load`, a transfer takes any strides."""
    rank, moved = len(cast("MemRefType[Any]", memref.type).shape), len(types.shape_of(vector.type))
    if moved > rank:
        raise op.error(f"'{op.name}' has a vector with more dimensions than its memref")
    minor = AffineMapAttr(projection(rank, range(rank - moved, rank)))
    return {"permutation_map": minor, "in_bounds": ArrayAttr([TRUE] * moved)}


def _inner_basis(b: Expander, op: Op, parts: int) -> list[Index]:
    """Return the sizes of all parts but the outermost, whose size is optional and not needed."""
    basis = b.mixed(op, "static_basis", op.group("basis"))
    return basis[len(basis) - parts + 1 :]


def delinearize(b: Expander, op: Op) -> Sequence[Operand]:
    rest: Index = b.wrap(op.inputs[0])
    parts = []
    for size in reversed(_inner_basis(b, op, len(op.results))):
        outer = _floor_divide(b, rest, size)
        is_mask = _is_power_of_two(size)
        parts.append(_modulo(b, rest, size) if is_mask else rest - multiply(outer, size))
        rest = outer
    return [rest, *reversed(parts)]


def linearize(b: Expander, op: Op) -> Sequence[Operand]:
    total, *inner = b.indices(op.group("indices"))
    for part, size in zip(inner, _inner_basis(b, op, len(inner) + 1), strict=True):
        total = add(multiply(total, size), part)
    return [total]


def _scf_regions(b: Expander, op: Op) -> list[Region]:
    """Take an op's regions from it, and end them with `scf.yield`."""
    for block in (block for region in op.regions for block in region.blocks):
        ending = terminator_of(block)
        with b.inside(block):
            b.op("scf.yield", ending.inputs)
        ending.replace_by(())
    return [op.detach_region(0) for _ in op.regions]


def for_loop(b: Expander, op: Op) -> Sequence[Operand]:
    lower, upper, initial = op.segments()
    first = greatest(b, results_of(b, op, "lowerBoundMap", lower))
    end = least(b, results_of(b, op, "upperBoundMap", upper))
    step, regions = op.integer("step"), _scf_regions(b, op)
    made = b.op("scf.for", first, end, step, initial, regions=regions, attributes=op.attributes)
    return made.results


def if_in_set(b: Expander, op: Op) -> Sequence[Operand]:
    integer_set, operands = cast(AffineSetAttr, op.get("condition")).data, b.indices(op.inputs)
    holds = b.constant(1, types.I1)
    for constraint in integer_set.constraints:
        sides = constraint.lhs, constraint.rhs
        left, right = (_evaluate(b, side, operands, integer_set.num_dims) for side in sides)
        holds = _RELATIONS[constraint.kind](b.wrap(left), right) & holds
    return b.op("scf.if", holds, type=op.result_types, regions=_scf_regions(b, op)).results
