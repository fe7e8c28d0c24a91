"""Chooses NaN itself as a math function's result for it, where the operand may be a constant.

The driver's library converts the operand to an integer. If LLVM finds a constant NaN there, it
takes the result for undefined and drops the store. It finds more constants than gpuspv does.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, cast

from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Block, SSAValue

from gpuspv.lowering.quirks import Quirk
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.folding import constant_of
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.values import Value

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context
    from gpuspv.lowering.core.kinds import Kind

QUIRK = Quirk("opencl", "PoCL 7.1", "Loses the result of a math function of a constant NaN")


class _Varying(dict[SSAValue, bool]):
    """Whether a value comes from a kernel's arguments, by arithmetic with no NaN in it."""

    def holds(self, value: SSAValue) -> bool:
        waiting = [value]
        while waiting:
            current = waiting[-1]
            sources = _sources(current)
            if unknown := [each for each in sources if each not in self]:
                self[current] = False  # In unreachable blocks, ops may form a circle.
                waiting += unknown
            elif sources:
                self[waiting.pop()] = all(map(self.get, sources))
            else:
                self[waiting.pop()] = _is_kernel_argument(current)
        return self[value]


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
    varying = context.backend.state(_Varying)
    op = context.op
    if not all(varying.get(each) or _is_number(each) or varying.holds(each) for each in op.inputs):
        return True
    varying[op.results[0]] = any(map(varying.get, op.inputs))  # It may be the next one's operand.
    return False


def _is_number(value: SSAValue) -> bool:
    constant = constant_of(value)
    if type(constant) is FloatAttr:
        return not math.isnan(constant.value.data)
    return type(constant) is IntegerAttr


def _is_kernel_argument(value: SSAValue) -> bool:
    block = value.owner
    is_first = type(block) is Block and block.prev_block is None
    return is_first and cast(Op, block.parent_op()).name == "gpu.func"


def _sources(value: SSAValue) -> Sequence[SSAValue]:
    op = value.owner
    if type(op) is not Op:
        return ()
    if op.name in ("memref.load", "vector.load"):
        return op.inputs[:1]
    is_arithmetic = op.effect in (Effect.PURE, Effect.GUARDED)
    return [each for each in op.inputs if not _is_number(each)] if is_arithmetic else ()
