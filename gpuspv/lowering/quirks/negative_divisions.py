"""Divides negative floats, and sets the sign afterwards, if an operand may be a constant zero.

The driver finds more constants than gpuspv does, as it inlines calls and unrolls loops.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from xdsl.ir import BlockArgument, SSAValue

from gpuspv.lowering.quirks import Quirk
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.values import Value

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context

QUIRK = Quirk("vulkan", "lavapipe 26", "Takes `+0 / x` for 0, and `x / +0` for undefined")

_DEEPEST = 6
_ARITHMETIC = (Effect.PURE, Effect.GUARDED)


def is_needed(context: Context, *operands: Value) -> bool:
    """Take the lowered operands of the current op."""
    if not QUIRK.applies(context.spirv) or context.fast_math >= {"nnan", "ninf", "nsz"}:
        return False
    for source, operand in zip(context.op.inputs, operands, strict=True):
        lanes = [lane.known for lane in operand.parts or (operand,)]
        if 0 in lanes or (None in lanes and _may_be_constant(context, source, _DEEPEST)):
            return True
    return False


def _may_be_constant(context: Context, value: SSAValue, depth: int) -> bool:
    if depth == 0:
        return False
    op = value.owner
    if type(op) is not Op:
        firsts = _first_values(context, cast(BlockArgument, value))
        return any(_may_be_constant(context, first, depth - 1) for first in firsts)
    if not op.inputs or op.effect not in _ARITHMETIC:
        return op.name.endswith(".constant")
    for each in reversed(op.inputs):  # noqa: SIM110 - a generator would double the cost
        if not _may_be_constant(context, each, depth - 1):
            return False
    return True


def _first_values(context: Context, argument: BlockArgument) -> list[SSAValue]:
    """Return what a loop starts with, or what a function's callers pass."""
    owner, position = cast(Op, argument.block.parent_op()), argument.index
    if owner.name == "scf.for":
        start, _, _, *carried = owner.inputs
        return [(start, *carried)[position]]
    if owner.name == "func.func" and argument.block.prev_block is None:
        return [call.inputs[position] for call in context.backend.survey.calls_of(owner)]
    return []
