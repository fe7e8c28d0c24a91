"""Applies a scalar op to expressions."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue

from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import integer_attribute
from gpuspv.mlir.ir.folding import RULES, fold
from gpuspv.passes.tensors.expressions import Expr
from gpuspv.passes.tensors.indices import Index
from gpuspv.passes.tensors.scalars import Constant, Operator, Pick, constant, number

_SHIFTS = ("arith.shli", "arith.shrui", "arith.shrsi")
_TO_INTEGER = ("arith.fptosi", "arith.fptoui")
_UNSIGNED_LESS = {"predicate": integer_attribute(6, types.I64)}


def results_of(operator: Operator, operands: Sequence[Expr]) -> list[Expr]:
    """Return an op's results, or just the op if it has none.

    Constants fold, since front ends write those of an `f32` model as `f64`.
    """
    if operator.name in RULES and (folded := _folded(operator, operands)) is not None:
        return [folded]
    if operator.name in _SHIFTS and types.is_scalar(operands[0].type):
        return [_shifted(operator, *operands)]
    if operator.name in _TO_INTEGER and operator.results[0] in (types.I8, types.I16):
        # Front ends count on a number wrapping, as on a CPU: they write `fptosi` for `uint8` too.
        wide = Operator("arith.fptosi", [types.I32], {}, operator.written)(*operands)
        return [Operator.named("arith.trunci", operator.results[0])(wide)]
    applied = operator(*operands)
    others = enumerate(operator.results[1:], 1)
    return [applied, *(Pick.make(type, (applied,), position) for position, type in others)]


def _attribute(expr: Expr) -> Attribute | None:
    if isinstance(expr, Index) and expr.number is not None:
        return integer_attribute(expr.number, types.INDEX)
    return expr.detail.attribute if isinstance(expr, Constant) else None


def _folded(operator: Operator, operands: Sequence[Expr]) -> Expr | None:
    inputs: list[SSAValue] = []
    for operand in operands:
        if (value := _attribute(operand)) is None:
            return None
        inputs += create("arith.constant", (), [operand.type], {"value": value}).results
    folded = fold(create(operator.name, inputs, operator.results, operator.properties))
    if isinstance(folded, SSAValue):
        return operands[inputs.index(folded)]
    return None if folded is None else constant(folded)


def _shifted(shift: Operator, value: Expr, distance: Expr) -> Expr:
    """A shift by the width or more shifts everything out, as in ONNX, NumPy and host code.

    MLIR leaves that open, and front ends add no test.
    """
    type, known = value.type, _attribute(distance)
    width = types.bit_width(type)
    if width == 1 or (known is not None and 0 <= known.value.data < width):  # type: ignore[attr-defined]
        return shift(value, distance)
    shifted = shift(value, Operator.named("arith.minui", type)(distance, number(width - 1, type)))
    if shift.name == "arith.shrsi":
        return shifted
    fits = Operator("arith.cmpi", [types.I1], _UNSIGNED_LESS)(distance, number(width, type))
    return Operator.named("arith.select", type)(fits, shifted, number(0, type))
