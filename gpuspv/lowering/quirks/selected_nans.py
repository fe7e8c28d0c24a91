"""Chooses NaN itself as a math function's result for it, where the operand may be a constant.

The driver's library converts the operand to an integer. If LLVM finds a constant NaN there, it
takes the result for undefined and drops the store. It finds more constants than gpuspv does.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, cast

from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import BlockArgument, SSAValue

from gpuspv.lowering.quirks import Quirk
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.folding import constant_of
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.values import Value

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context
    from gpuspv.lowering.core.kinds import Kind

QUIRK = Quirk("opencl", "PoCL 7.1", "Loses the result of a math function of a constant NaN")

_DEEPEST = 6


def keeping_nan(compute: Callable[..., Value]) -> Callable[..., Value]:
    """Wrap the rule of a function that gives NaN if any operand is NaN."""

    @wraps(compute)
    def guarded(context: Context, kind: Kind, *operands: Value) -> Value:
        result = compute(context, kind, *operands)
        if is_needed(context):
            for operand in operands:
                result = operand.ne(operand).select(operand, result)
        return result

    return guarded


def is_needed(context: Context) -> bool:
    if not QUIRK.applies(context.spirv) or "nnan" in context.fast_math:
        return False
    return not all(_is_number(each) or _varies(each, _DEEPEST) for each in context.op.inputs)


def _is_number(value: SSAValue) -> bool:
    constant = constant_of(value)
    if type(constant) is FloatAttr:
        return not math.isnan(constant.value.data)
    return type(constant) is IntegerAttr


def _varies(value: SSAValue, depth: int) -> bool:
    """Tell whether a value comes from a kernel's arguments, by arithmetic with no NaN in it."""
    if isinstance(value, BlockArgument):
        is_first = value.block.prev_block is None
        return is_first and cast(Op, value.block.parent_op()).name == "gpu.func"
    op = cast(Op, value.owner)
    if op.name in ("memref.load", "vector.load"):
        return _varies(op.inputs[0], depth)
    if depth == 0 or op.effect not in (Effect.PURE, Effect.GUARDED):
        return False
    variables = [each for each in op.inputs if not _is_number(each)]
    return bool(variables) and all(_varies(each, depth - 1) for each in variables)
