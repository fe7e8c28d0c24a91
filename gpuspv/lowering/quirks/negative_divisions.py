"""Divides negative floats, and sets the sign afterwards, if an operand may be a constant zero.

The driver finds more constants than gpuspv does, as it inlines calls, unrolls loops and hands a
stored value to later loads.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from xdsl.ir import SSAValue

from gpuspv.lowering.quirks import Quirk
from gpuspv.mlir.analysis.value_flow import ValueFlow
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import element_of
from gpuspv.spirv.values import Value

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context

QUIRK = Quirk("vulkan", "lavapipe 26", "Takes `+0 / x` for 0, and `x / +0` for undefined")

_DEEPEST = 100
"""Past this many steps back, a value counts as constant."""
_LOADS, _STORES = ("memref.load", "vector.load"), ("memref.store", "vector.store")
_ARITHMETIC = (Effect.PURE, Effect.GUARDED)


class _Constants:
    """What has been found out about a module."""

    def __init__(self) -> None:
        self.known: dict[SSAValue | int, bool] = {}
        """Of a value, and by the id of a scalar type, of all that is stored with that type."""
        self.flow: ValueFlow | None = None


def is_needed(context: Context, *operands: Value) -> bool:
    """Take the lowered operands of the current op."""
    if not QUIRK.applies(context.spirv) or context.fast_math >= {"nnan", "ninf", "nsz"}:
        return False
    for source, operand in zip(context.op.inputs, operands, strict=True):
        lanes = [lane.known for lane in operand.parts or (operand,)]
        if 0 in lanes or (None in lanes and _may_be_constant(context, source)):
            return True
    return False


def _may_be_constant(context: Context, value: SSAValue, depth: int = 0) -> bool:
    known = context.backend.state(_Constants).known
    if value not in known:
        known[value] = False  # A value that goes round a loop adds nothing to itself.
        known[value] = depth == _DEEPEST or _follow(context, value, depth + 1)
    return known[value]


def _follow(context: Context, value: SSAValue, depth: int) -> bool:
    op = value.owner
    if type(op) is Op and op.effect in _ARITHMETIC and op.inputs:
        return all(_may_be_constant(context, each, depth) for each in reversed(op.inputs))
    if type(op) is Op and op.name in _LOADS:
        return _may_be_constant(context, op.inputs[0], depth) or _is_stored(context, value, depth)
    if type(op) is Op and not op.inputs and not op.regions and op.name != "func.call":
        return op.name.endswith(".constant") or op.name == "memref.get_global"
    return any(_may_be_constant(context, each, depth) for each in _sources(context, value))


def _is_stored(context: Context, loaded: SSAValue, depth: int) -> bool:
    """Tell whether any store of the module may put a constant where this load finds it."""
    known, scalar = context.backend.state(_Constants).known, element_of(loaded.type)
    if id(scalar) not in known:
        known[id(scalar)] = False
        stored = (op.inputs[0] for op in context.backend.survey.named(_STORES))
        alike = (each for each in stored if element_of(each.type) is scalar)
        known[id(scalar)] = any(_may_be_constant(context, each, depth) for each in alike)
    return known[id(scalar)]


def _sources(context: Context, value: SSAValue) -> Sequence[SSAValue]:
    """Return what control flow can hand on as a value. A loop's counter starts as its bound."""
    state, owner = context.backend.state(_Constants), value.owner
    state.flow = state.flow or ValueFlow(context.backend.module)
    sources = state.flow.sources(value)
    if sources is None and type(owner) is not Op:
        parent = cast(Op, owner.parent_op())
        return parent.inputs[:1] if parent.name == "scf.for" else ()
    return sources or ()
